package pool

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// pipeListener connects a Transport to a server in memory, so that both can run on a simulated clock.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	conn, open := <-l
	if !open {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return new(net.TCPAddr) }

func withServer(t *testing.T, handler http.HandlerFunc, test func(*testing.T, *http.Client)) {
	synctest.Test(t, func(t *testing.T) {
		listener, server := make(pipeListener), &http.Server{Handler: handler}
		go server.Serve(listener)
		transport := NewTransport(TransportOptions{})
		transport.inner.Proxy = nil
		transport.inner.DialContext = func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			listener <- far
			return near, nil
		}
		test(t, &http.Client{Transport: transport})
		transport.Close()
		server.Close()
		time.Sleep(time.Hour) // for the handlers to end
	})
}

const origin = "http://dependency.invalid"

func answerSlowly(w http.ResponseWriter, r *http.Request) {
	io.Copy(io.Discard, r.Body)
	switch r.URL.Path {
	case "/late-headers":
		time.Sleep(time.Minute)
	case "/late-body":
		http.NewResponseController(w).Flush()
		time.Sleep(time.Minute)
	}
	io.WriteString(w, "whole")
}

func fetch(client *http.Client, path string, body io.Reader) error {
	response, err := client.Post(origin+path, "text/plain", body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.ReadAll(response.Body)
	return err
}

func TestTheDefaultTimeoutIsOnlyForHeadersWithNoDeadline(t *testing.T) {
	withServer(t, answerSlowly, func(t *testing.T, client *http.Client) {
		began := time.Now()
		err := fetch(client, "/late-headers", nil)
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != defaultHeaderTimeout {
			t.Errorf("with no deadline: %v after %s", err, time.Since(began))
		}
		if err := fetch(client, "/late-body", nil); err != nil {
			t.Error("a slow body:", err)
		}
		upload, writer := io.Pipe()
		time.AfterFunc(time.Minute, func() { writer.Close() })
		if err := fetch(client, "/", upload); err != nil {
			t.Error("a slow upload:", err)
		}
		client.Timeout = 2 * time.Minute
		if err := fetch(client, "/late-headers", nil); err != nil {
			t.Error("within its own deadline:", err)
		}
	})
}

func TestLongPollsHoldUpNoOtherRequest(t *testing.T) {
	withServer(t, answerSlowly, func(t *testing.T, client *http.Client) {
		var polls sync.WaitGroup
		for range 300 {
			polls.Go(func() { fetch(client, "/late-body", nil) })
		}
		synctest.Wait()
		began := time.Now()
		if err := fetch(client, "/", nil); err != nil || time.Since(began) > 0 {
			t.Errorf("%v after %s", err, time.Since(began))
		}
		polls.Wait()
	})
}

func TestAnUpgradedConnectionWorks(t *testing.T) {
	echo := func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		io.CopyN(conn, conn, 5)
	}
	withServer(t, echo, func(t *testing.T, client *http.Client) {
		response, err := client.Get(origin)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		time.Sleep(time.Minute)
		io.Copy(response.Body.(io.Writer), strings.NewReader("hello"))
		if got, err := io.ReadAll(response.Body); string(got) != "hello" {
			t.Errorf("%q, %v", got, err)
		}
	})
}
