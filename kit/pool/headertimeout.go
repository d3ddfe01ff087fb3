package pool

import (
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"
)

const defaultHeaderTimeout = 30 * time.Second

// headerTimeoutError is a net.Error and a context.DeadlineExceeded, like that of net/http.
type headerTimeoutError struct{}

func (headerTimeoutError) Error() string        { return "pool: timeout awaiting response headers" }
func (headerTimeoutError) Timeout() bool        { return true }
func (headerTimeoutError) Temporary() bool      { return true }
func (headerTimeoutError) Is(target error) bool { return target == context.DeadlineExceeded }

// roundTripWithin does for one request what http.Transport's ResponseHeaderTimeout does for all: it bounds the time
// from the end of the request to the response's headers.
func roundTripWithin(next http.RoundTripper, r *http.Request, limit time.Duration) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(r.Context())
	timer := &headerTimer{limit: limit, expire: func() { cancel(headerTimeoutError{}) }}
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: timer.start})
	response, err := next.RoundTrip(r.WithContext(traced))
	timer.stop()
	if err != nil {
		if cause := context.Cause(ctx); cause == (headerTimeoutError{}) {
			err = cause
		}
		cancel(nil)
		return nil, err
	}
	response.Request = r
	// A protocol upgrade's body must stay writable, and like an empty one it no longer depends on the context.
	if _, isUpgrade := response.Body.(io.Writer); isUpgrade || response.Body == http.NoBody {
		cancel(nil)
	} else {
		response.Body = cancelOnClose{response.Body, cancel}
	}
	return response, nil
}

// headerTimer may be started after it was stopped, since a server can answer before the request is written.
type headerTimer struct {
	limit  time.Duration
	expire func()

	mu      sync.Mutex // guards the rest
	timer   *time.Timer
	stopped bool
}

func (t *headerTimer) start(httptrace.WroteRequestInfo) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.stopped:
	case t.timer == nil:
		t.timer = time.AfterFunc(t.limit, t.expire)
	default: // net/http has sent the request again
		t.timer.Reset(t.limit)
	}
}

func (t *headerTimer) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	if t.timer != nil {
		t.timer.Stop()
	}
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (b cancelOnClose) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
