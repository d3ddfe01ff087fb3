package proxy

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/upstream"
)

// watch ends an exchange in which nothing has moved for too long, or whose client has gone.
// How long is too long depends on whom it is waiting for. Its one timer is moved only to
// earlier times, so a run of quick requests never touches it.
type watch struct {
	moved            atomic.Int64 // by clock
	reading, writing atomic.Bool  // the client is being waited for
	stopped          atomic.Bool  // the upload is no longer wanted
	isUploaded       atomic.Bool  // all of a streamed body has been read
	cause            atomic.Pointer[problem]

	expected expectation // the exchange's own, until it is applied

	mu       sync.Mutex // guards the rest
	watching bool
	expectation
	clientPatience time.Duration
	timer          *time.Timer
	ringsAt        time.Duration // zero while it is not set
	call           upstream.Call // set by the exchange's own goroutine, which may read it freely
	ctx            context.Context
	cancel         context.CancelFunc
}

func (x *exchange) startWatch() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.moved.Store(int64(x.began))
	if x.cause.Load() != nil {
		x.cause.Store(nil)
	}
	x.watching, x.clientPatience = true, x.table.Limits.ClientTimeout
	x.expected = expectation{patience: x.clientPatience}
	x.applyExpected()
}

// stopWatch also ends the call, whose upload must have stopped.
func (x *exchange) stopWatch() {
	x.mu.Lock()
	call := x.call
	x.watching, x.call = false, nil
	if x.cancel != nil {
		defer x.cancel() // after the call has finished
		x.ctx, x.cancel = nil, nil
	}
	x.writing.Store(false)
	x.mu.Unlock()
	if call != nil {
		call.Finish()
	}
}

func (x *exchange) touch() time.Duration {
	now := clock()
	x.moved.Store(int64(now))
	return now
}

// expectation gives the upstream so long, from the last move and from each later one. In a stream a silent client has
// as long.
type expectation struct {
	patience  time.Duration
	streaming bool
}

// applyExpected is for when mu is held. Whatever waits on the upstream is preceded by Context or setCall, which do
// this.
func (x *exchange) applyExpected() {
	x.expectation = x.expected
	x.ringBy(time.Duration(x.moved.Load()) + x.patience)
}

func (x *exchange) ringBy(at time.Duration) {
	if x.ringsAt != 0 && x.ringsAt <= at {
		return
	}
	x.ringsAt = at
	if x.timer == nil {
		x.timer = time.AfterFunc(at-clock(), x.ring)
	} else {
		x.timer.Reset(at - clock())
	}
}

func (x *exchange) ring() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.ringsAt = 0
	if !x.watching {
		return
	}
	// A flag changes only after a touch, so the time that is read after it is never too old.
	allowed, cause, writing := x.patience, upstreamSlow, x.writing.Load()
	if writing || x.reading.Load() && !x.streaming {
		allowed, cause = x.clientPatience, slowClient
	}
	due, now := time.Duration(x.moved.Load())+allowed, clock()
	if now >= due {
		x.abortLocked(cause)
		if writing {
			x.client.cut()
		}
		due = now + allowed
	}
	x.ringBy(min(due, now+min(x.patience, x.clientPatience)))
}

// HungUp is for socket.Watcher.
func (x *exchange) HungUp() { x.abort(clientGone) }

// abort makes whatever waits on the upstream fail. The first cause stands.
func (x *exchange) abort(cause *problem) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.abortLocked(cause)
}

func (x *exchange) abortLocked(cause *problem) {
	x.cause.CompareAndSwap(nil, cause)
	if x.call != nil {
		x.call.Abort()
	}
	if x.cancel != nil {
		x.cancel()
	}
}

// setCall takes nil once it is over.
func (x *exchange) setCall(call upstream.Call) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.applyExpected()
	x.call = call
	if call != nil && x.cause.Load() != nil {
		call.Abort()
	}
}

// Context ends with the exchange, or when that is aborted. Most exchanges never need one.
func (x *exchange) Context() context.Context {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.applyExpected()
	if x.ctx == nil {
		x.ctx, x.cancel = context.WithCancel(context.Background())
		if x.cause.Load() != nil {
			x.cancel()
		}
	}
	return x.ctx
}

// borrowed is the exchange's context for a function that keeps nothing of it, and seldom waits.
type borrowed struct{ x *exchange }

func (borrowed) Deadline() (time.Time, bool) { return time.Time{}, false }
func (borrowed) Value(any) any               { return nil }

func (b borrowed) Done() <-chan struct{} {
	b.x.queued = true
	return b.x.Context().Done()
}

func (b borrowed) Err() error {
	if b.x.cause.Load() != nil {
		return context.Canceled
	}
	return nil
}
