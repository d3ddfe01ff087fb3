package breaker

import (
	"cmp"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"
)

// Transport is an http.RoundTripper for one dependency. An error, or a 5xx other than 501,
// is a failure, and a call lasts until the reply's headers. It is safe for concurrent use,
// once its fields are set.
type Transport struct {
	Breaker *Breaker
	// Next does the sending; by default http.DefaultTransport.
	Next http.RoundTripper
	// Retries is the most for one request; by default none. Only an idempotent request
	// whose body can be had again is retried, after an error, or a 502, 503 or 504 with
	// no Retry-After. Each waits a random time: up to 25 ms at first, doubling to 800 ms.
	Retries int
	// Budget bounds the retries of all requests.
	Budget RetryBudget
}

var errStatus = errors.New("the status was a failure")

// RoundTrip fails with ErrOpen if the first try is refused. If a retry is, it returns the last try's result.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	call, err := t.Breaker.allowWithin(r.Context())
	if err != nil {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, err
	}
	t.Budget.Earn()
	for try := 0; ; try++ {
		reply, err := t.send(call, r)
		if try >= t.Retries || !worthRetrying(r, reply) || !t.Budget.Spend() {
			return reply, err
		}
		select {
		case <-time.After(rand.N(25 * time.Millisecond << min(try, 5))):
		case <-r.Context().Done():
			return reply, err
		}
		again, refused := r.Clone(r.Context()), error(nil)
		if r.GetBody != nil {
			again.Body, refused = r.GetBody()
		}
		if refused != nil {
			return reply, err
		} else if call, refused = t.Breaker.Allow(); refused != nil {
			cmp.Or[io.ReadCloser](again.Body, http.NoBody).Close()
			return reply, err
		}
		if r = again; reply != nil {
			reply.Body.Close()
		}
	}
}

func (t *Transport) send(call Call, r *http.Request) (*http.Response, error) {
	outcome := errPanicked
	defer func() { call.Done(outcome) }()
	reply, err := cmp.Or(t.Next, http.DefaultTransport).RoundTrip(r)
	if outcome = unlessCancelled(r.Context(), err); err == nil && reply.StatusCode >= 500 && reply.StatusCode != http.StatusNotImplemented {
		outcome = errStatus
	}
	return reply, err
}

// worthRetrying takes a nil reply for an error.
func worthRetrying(r *http.Request, reply *http.Response) bool {
	idempotent := slices.Contains([]string{"", "GET", "HEAD", "OPTIONS", "PUT", "DELETE"}, r.Method) || r.Header.Get("Idempotency-Key") != ""
	return idempotent && r.Context().Err() == nil && (r.Body == nil || r.Body == http.NoBody || r.GetBody != nil) &&
		(reply == nil || reply.StatusCode >= http.StatusBadGateway && reply.StatusCode <= http.StatusGatewayTimeout && reply.Header.Get("Retry-After") == "")
}

// CloseIdleConnections passes that on, for http.Client's.
func (t *Transport) CloseIdleConnections() {
	(&http.Client{Transport: t.Next}).CloseIdleConnections()
}
