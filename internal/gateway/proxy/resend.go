package proxy

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/upstream"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// A healthy HTTP/2 server refuses the streams that cross its GOAWAY, as nginx does after every 1,000 requests. It has
// done nothing with them, so they may be sent again. For that, the start of a streamed upload is kept.

const (
	// A server takes no more of a refused stream than its initial window, which is seldom over maxResent.
	maxResent = 1 << 20
	// maxResentInAll bounds what all uploads keep together.
	maxResentInAll = 32 << 20
	// A refusal comes within a round trip, so an upload that has gone on for resendWithin keeps nothing.
	resendWithin = 2 * time.Second
)

// uploadTarget is where an upload goes.
type uploadTarget interface {
	Upload(piece []byte) error
	EndUpload(trailer message.Header) error
}

// resendable is an uploadTarget whose call can be replaced once.
type resendable struct {
	keptInAll *atomic.Int64
	expiry    *time.Timer
	// settled is closed once the call has been replaced, or never will be.
	settled  chan struct{}
	isResent bool // it may be read once that is closed

	mu        sync.Mutex // guards the rest, and is held during each write
	call      upstream.Call
	kept      []byte
	isKeeping bool // kept has all that was uploaded
	hasEnded  bool
	trailer   message.Header
}

func newResendable(call upstream.Call, keptInAll *atomic.Int64) *resendable {
	r := &resendable{keptInAll: keptInAll, settled: make(chan struct{}), call: call, isKeeping: true}
	r.expiry = time.AfterFunc(resendWithin, r.expire)
	return r
}

// settle says that the call will not be replaced from now on.
func (r *resendable) settle() {
	close(r.settled)
	// A write may hold the lock until the server reads, so the timer's goroutine waits for it.
	r.expiry.Reset(0)
}

func (r *resendable) expire() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.discard()
}

// Upload implements uploadTarget.
func (r *resendable) Upload(piece []byte) error {
	return r.write(func() error {
		r.keep(piece)
		return r.call.Upload(piece)
	})
}

// EndUpload implements uploadTarget.
func (r *resendable) EndUpload(trailer message.Header) error {
	return r.write(func() error {
		r.hasEnded = true
		r.trailer = trailer
		return r.call.EndUpload(trailer)
	})
}

// write waits after a refusal, and succeeds if a new call has taken over what was kept.
func (r *resendable) write(send func() error) error {
	r.mu.Lock()
	err := upstream.ErrUnprocessed
	if r.call != nil {
		err = send()
	}
	mayBeResent := err == upstream.ErrUnprocessed && r.isKeeping
	r.mu.Unlock()
	if !mayBeResent {
		return err
	}
	<-r.settled
	if !r.isResent {
		return err
	}
	return nil
}

// keep needs mu.
func (r *resendable) keep(piece []byte) {
	if !r.isKeeping {
		return
	}
	if len(r.kept) > maxResent || r.keptInAll.Load() >= maxResentInAll {
		r.discard()
		return
	}
	r.kept = append(r.kept, piece...)
	r.keptInAll.Add(int64(len(piece)))
}

// discard needs mu.
func (r *resendable) discard() {
	r.keptInAll.Add(-int64(len(r.kept)))
	r.kept = nil
	r.isKeeping = false
}

// resendUpload takes an upload that the server has refused, and sends it on a new connection if all of it was kept.
func (x *exchange) resendUpload(r *resendable) error {
	// The refusal has ended any write that held this.
	r.mu.Lock()
	if !r.isKeeping || x.cause.Load() != nil {
		r.mu.Unlock()
		return upstream.ErrUnprocessed
	}
	x.setCall(nil)
	r.call.Finish()
	x.touch()
	var err error
	r.call, err = x.send(true)
	if err != nil {
		r.call = nil
		r.discard()
		r.mu.Unlock()
		return err
	}
	r.isResent = true
	// The response is read meanwhile, since a server may not take more until it has been.
	uploaded, resent := x.uploaded, make(chan struct{})
	x.uploaded = resent
	go func() {
		defer close(resent)
		if r.call.Upload(r.kept) == nil && r.hasEnded {
			r.call.EndUpload(r.trailer)
		}
		r.discard()
		r.mu.Unlock()
		<-uploaded
	}()
	return nil
}
