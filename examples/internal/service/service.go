// Package service is what the examples share: flags with presets, serving until a signal, and JSON bodies.
package service

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Patience is the longest that a client may take to send a request or to read a response, and that a shutdown waits.
const Patience = 10 * time.Second

// Main calls run with a context that a signal ends, and exits with 2 for a UsageError or 1 for any other.
func Main(name string, run func(ctx context.Context, arguments []string) error) {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends it at once
	err := run(ctx, os.Args[1:])
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return
	}
	log.Printf("%s: %v", name, err)
	if _, misused := errors.AsType[UsageError](err); misused {
		os.Exit(2)
	}
	os.Exit(1)
}

// Serve speaks HTTP/1.1 and h2c until ctx ends, and then lets the requests under way finish.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadTimeout: Patience, WriteTimeout: Patience, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 32 << 10, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		log.Print("Some requests did not finish in time, and were cut off.")
	}
	return nil
}
