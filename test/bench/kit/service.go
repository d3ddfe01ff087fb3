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

const workers, serviceTime = 20, 20 * time.Millisecond

// workerPool simulates a fixed number of workers. It records when each becomes free, so that a goroutine that wakes
// late costs no capacity.
type workerPool struct {
	mu     sync.Mutex
	freeAt []time.Time
	next   int
}

func (p *workerPool) ServeHTTP(http.ResponseWriter, *http.Request) {
	p.mu.Lock()
	p.next = (p.next + 1) % len(p.freeAt)
	done := time.Now().Add(max(time.Until(p.freeAt[p.next]), 0) + serviceTime)
	p.freeAt[p.next] = done
	p.mu.Unlock()
	time.Sleep(time.Until(done))
}

func (p *workerPool) resize(_ http.ResponseWriter, r *http.Request) {
	size, _ := strconv.Atoi(r.PathValue("n"))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.freeAt = p.freeAt[:size]
}

var hashInput = make([]byte, 4<<20)

func compute(http.ResponseWriter, *http.Request) { sha256.Sum256(hashInput) }

// serve runs a service of the given kind behind the named limiter, until its standard input is closed.
func serve(kind, guard string) error {
	pool := &workerPool{freeAt: make([]time.Time, workers)}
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
		adaptive := adaptivelimiter.NewWithDefaults[struct{}]()
		http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
			permit, admitted := adaptive.TryAcquirePermit()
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
