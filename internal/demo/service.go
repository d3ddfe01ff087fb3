// Package demo is the service that `brunt demo` measures: an ordinary first
// draft, which encodes its response while it holds a lock.
package demo

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

// Path is the route to put under load.
const Path = "/matches"

// Knob names the probe's flag that switches the fix on.
const Knob = "encode_once"

// Serve listens on a free loopback port, writes the address to announce as one
// line, and serves until ctx ends. token allows changing its knobs.
func Serve(ctx context.Context, token string, announce io.Writer) error {
	store := NewStore(300)
	var fixed atomic.Int64
	defer probe.RegisterKnob(Knob, probe.Knob{Get: fixed.Load, Set: func(on int64) error {
		fixed.Store(on)
		return nil
	}})()
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+Path, func(w http.ResponseWriter, _ *http.Request) {
		matches := store.Matches
		if fixed.Load() != 0 {
			matches = store.MatchesEncodedOnce
		}
		body, err := matches()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Write(body)
	})
	mux.Handle("/debug/", probe.Handler(probe.Options{Token: token}))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { server.Close() })
	fmt.Fprintln(announce, listener.Addr())
	if err := server.Serve(listener); err != http.ErrServerClosed {
		return err
	}
	return nil
}
