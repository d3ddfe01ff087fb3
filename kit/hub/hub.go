// Package hub serves WebSockets (RFC 6455) in great numbers, with rooms and broadcast.
//
// A [Hub] is an http.Handler. On Linux a connection that is idle has no goroutine,
// buffer or timer, beyond what crypto/tls keeps. On other systems it has one goroutine that reads.
// The package natsrelay lets rooms span machines.
package hub

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

// Locks are taken in this order: Hub.relieving, a room's, a Conn's, and then any one of
// the rest. None is held during a callback.

// Hub holds connections that each carry a T. Its methods may be called at
// once from any goroutines, and all but Shutdown from callbacks.
type Hub[T any] struct {
	options   Options[T]
	poller    *poller[T] // nil if every connection takes the portable path
	callbacks *workerPool[*Conn[T]]
	writers   *workerPool[*Conn[T]]
	wheel     *wheel[*Conn[T]]
	everyone  room[T]
	rooms     directory[T]
	counts    counts
	stop      func()

	buffered  budget
	relieving sync.Mutex

	mu       sync.Mutex
	admitted int           // guarded by mu; from the handshake until OnClose has returned
	draining atomic.Bool   // set under mu
	drained  chan struct{} // closed once it is draining and none is admitted
}

// New starts a hub, which runs until Shutdown.
func New[T any](options Options[T]) *Hub[T] {
	h := &Hub[T]{options: options.withDefaults(), drained: make(chan struct{})}
	h.callbacks = newWorkerPool(h.options.MaxCallbacks, (*Conn[T]).dispatch)
	h.writers = newWorkerPool(math.MaxInt, (*Conn[T]).writeQueued) // one at most for each connection
	h.wheel = startWheel(h.options.tick(), (*Conn[T]).expire)
	if !options.Portable {
		h.poller = startPoller[T]()
	}
	unregister := probe.RegisterGuard(h.options.Name, h.report)
	h.stop = sync.OnceFunc(func() {
		unregister()
		h.wheel.stop()
		if h.poller != nil {
			h.poller.stop()
		}
		close(h.drained)
	})
	return h
}

func (h *Hub[T]) admit() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.draining.Load() || h.admitted >= h.options.MaxConns {
		return false
	}
	h.admitted++
	return true
}

func (h *Hub[T]) releaseAdmission() {
	h.mu.Lock()
	h.admitted--
	h.mu.Unlock()
	h.stopIfDrained()
}

func (h *Hub[T]) stopIfDrained() {
	if !h.draining.Load() {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.admitted == 0 {
		h.stop()
	}
}

// Shutdown refuses new connections, and closes the others with GoingAway, evenly over
// spread so that they don't all come back at once. Until its turn, each is served as
// before. If ctx has a deadline, spread is cut to half the time left.
//
// It returns nil once the last OnClose has returned. If ctx ends first, it cuts off
// those that remain and returns ctx's error; their OnClose is still called.
// An http.Server's own Shutdown does not wait for WebSockets, so call both.
func (h *Hub[T]) Shutdown(ctx context.Context, spread time.Duration) error {
	h.mu.Lock()
	h.draining.Store(true)
	h.mu.Unlock()
	h.stopIfDrained()
	if deadline, ok := ctx.Deadline(); ok {
		spread = min(spread, time.Until(deadline)/2)
	}
	conns, began := h.everyone.snapshot(), time.Now()
	for i, c := range conns {
		if early := spread/time.Duration(len(conns))*time.Duration(i) - time.Since(began); early > 0 {
			select {
			case <-time.After(early):
			case <-h.drained:
			case <-ctx.Done():
			}
		}
		c.Close(GoingAway, "")
	}
	select {
	case <-h.drained:
		return nil
	case <-ctx.Done():
	}
	for _, c := range h.everyone.snapshot() {
		c.mu.Lock()
		c.end(ctx.Err())
		c.mu.Unlock()
	}
	return ctx.Err()
}
