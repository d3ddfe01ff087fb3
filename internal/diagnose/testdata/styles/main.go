// Styles is a service with one fault, written in one of several styles. Its arguments are the address to listen at,
// the fault and the style. A line that ends in "// want FAULT" is where that fault's finding belongs.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"runtime/trace"
	"sync"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/h2c"
	"golang.org/x/sync/errgroup"
)

type work func(context.Context) error

func main() {
	address, fault, style := os.Args[1], os.Args[2], os.Args[3]
	db := openDatabase(style, fault == "pool-too-small" || fault == "long-transaction" || fault == "connection-kept")
	faults := map[string]work{
		"n-plus-one":       db.listItems,
		"pool-too-small":   db.report,
		"slow-dependency":  fetchQuotes,
		"io-under-lock":    refreshSession,
		"long-transaction": db.checkout,
	}
	if faults[fault] == nil {
		faults[fault] = db.shape(fault)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /orders/{id}", handler(styled(style, faults[fault])))
	server := &http.Server{Addr: address, Handler: mux, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	switch style {
	case "http2":
		server.Protocols.SetUnencryptedHTTP2(true)
	case "h2c":
		//lint:ignore SA1019 Services still use it.
		server.Handler = h2c.NewHandler(mux, new(http2.Server))
	case "timeout":
		server.Handler = http.TimeoutHandler(mux, time.Minute, "")
	}
	// Servers and background work often begin in an errgroup too.
	var group errgroup.Group
	group.Go(server.ListenAndServe)
	group.Go(func() error {
		for range time.Tick(time.Second) {
		}
		return nil
	})
	log.Fatal(group.Wait())
}

func handler(do work) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := do(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}
}

func styled(style string, do work) work {
	switch style {
	case "errgroup":
		return func(ctx context.Context) error {
			var group errgroup.Group
			group.Go(func() error { return do(ctx) })
			group.Go(func() error { return nil })
			return group.Wait()
		}
	case "waitgroup":
		return func(ctx context.Context) (err error) {
			var group sync.WaitGroup
			group.Go(func() { err = do(ctx) })
			group.Wait()
			return err
		}
	case "channel":
		return func(ctx context.Context) error {
			results := make(chan error, 1)
			go func() { results <- do(ctx) }()
			return <-results
		}
	case "region":
		return func(ctx context.Context) (err error) {
			trace.WithRegion(ctx, "work", func() { err = do(ctx) })
			return err
		}
	}
	return do
}

func (db database) listItems(ctx context.Context) error {
	for item := range 8 {
		if err := db.price(ctx, item); err != nil { // want n-plus-one
			return err
		}
	}
	return nil
}

func (db database) price(ctx context.Context, item int) error {
	return db.query(ctx, db.sleep, item, 0.004)
}

func (db database) report(ctx context.Context) error {
	return db.query(ctx, db.sleep, 1, 0.03) // want pool-too-small
}

func (db database) checkout(ctx context.Context) error {
	return db.inTransaction(ctx, func() error {
		return get(ctx, "/slow") // want long-transaction
	})
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

func fetchQuotes(ctx context.Context) error {
	if err := get(ctx, "/quick"); err != nil {
		return err
	}
	return get(ctx, "/slow") // want slow-dependency
}

func get(ctx context.Context, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, os.Getenv("UPSTREAM_URL")+path, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

var sessions sync.Mutex

func refreshSession(context.Context) error {
	sessions.Lock() // want io-under-lock
	defer sessions.Unlock()
	time.Sleep(20 * time.Millisecond)
	return nil
}
