package target_test

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/target"
	"github.com/brunt-dev/brunt/kit/probe"
)

// running is a service that a test built and started. It listens at $ADDRESS.
type running struct {
	*target.Built
	address string
	probe   *http.Client
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func buildAndStart(t *testing.T, name string, environment ...string) *running {
	t.Helper()
	built, err := target.Build(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(built.Remove)
	r := &running{Built: built, address: must(backend.FreeAddress())}
	command := built.Command(nil)
	command.Env = append(command.Env, "ADDRESS="+r.address)
	command.Env = append(command.Env, environment...)
	command.Unpinned = true
	service := must(target.Start(command))
	t.Cleanup(func() {
		service.Stop()
		if t.Failed() {
			t.Log(service.Output())
		}
	})
	err = service.Await(t.Context(), time.Minute, func(context.Context) bool {
		conn, err := net.Dial("tcp", r.address)
		if err == nil {
			conn.Close()
		}
		return err == nil
	})
	if err != nil {
		t.Fatal(err)
	}
	r.probe = &http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", built.Socket) },
	}}
	t.Cleanup(r.probe.CloseIdleConnections)
	return r
}

func (r *running) requireHooks(t *testing.T) {
	t.Helper()
	if r.Warnings != nil {
		t.Fatal(r.Warnings)
	}
}

func (r *running) state() (state probe.State) {
	response := must(r.probe.Get("http://probe/debug/brunt/state"))
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&state); err != nil {
		panic(err)
	}
	return state
}

// knob sets a knob with PUT, or restores it with DELETE.
func (r *running) knob(t *testing.T, method, nameAndQuery string) {
	t.Helper()
	response := must(r.probe.Do(must(http.NewRequest(method, "http://probe/debug/brunt/knobs/"+nameAndQuery, nil))))
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("%s %s: %s", method, nameAndQuery, must(io.ReadAll(response.Body)))
	}
}
