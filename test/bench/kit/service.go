//go:build linux

package main

import (
	"crypto/sha256"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/failsafe-go/failsafe-go/adaptivelimiter"

	"github.com/brunt-dev/brunt/internal/demo"
	"github.com/brunt-dev/brunt/kit/limiter"
)

const workers, eachTakes = 20, 20 * time.Millisecond

// calendar keeps each worker's finishing time, so that a late wake-up costs no capacity.
type calendar struct {
	mu     sync.Mutex
	freeAt []time.Time
	next   int
}

func (c *calendar) ServeHTTP(http.ResponseWriter, *http.Request) {
	c.mu.Lock()
	c.next = (c.next + 1) % len(c.freeAt)
	done := time.Now().Add(max(time.Until(c.freeAt[c.next]), 0) + eachTakes)
	c.freeAt[c.next] = done
	c.mu.Unlock()
	time.Sleep(time.Until(done))
}

func (c *calendar) resize(_ http.ResponseWriter, r *http.Request) {
	n, _ := strconv.Atoi(r.PathValue("n"))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.freeAt = c.freeAt[:n]
}

var hashed = make([]byte, 4<<20)

func compute(http.ResponseWriter, *http.Request) { sha256.Sum256(hashed) }

// serve ends with its standard input.
func serve(kind, guard string) error {
	pool := &calendar{freeAt: make([]time.Time, workers)}
	var work http.Handler = pool
	if kind == "cpu" {
		work = http.HandlerFunc(compute)
	}
	http.Handle("/bare", work)
	http.HandleFunc("/workers/{n}", pool.resize)
	switch guard {
	case "kit/limiter":
		http.Handle("/", limiter.New(limiter.Options{}).Middleware(work, nil))
	case "failsafe-go":
		l := adaptivelimiter.NewWithDefaults[struct{}]()
		http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
			permit, admitted := l.TryAcquirePermit()
			if !admitted {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			defer permit.Record()
			work.ServeHTTP(w, r)
		})
	default:
		http.Handle("/", work)
	}
	listener, err := demo.Listen()
	if err != nil {
		return err
	}
	return http.Serve(listener, nil)
}
