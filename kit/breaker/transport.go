package breaker

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

// Transport is an http.RoundTripper for one dependency. An error, or a 5xx other than 501, is a failure, and a call
// lasts until the response's headers. It is safe for concurrent use, once its fields are set.
//
// One path or one caller can fail while the others are served. So only a failure to connect counts towards the
// breaker's Ratio, and other failures open it only when MinCalls come in a row. It then refuses a request only if
// an identical one, with no body, failed within the last Cooldown. Other requests go through (three at a time
// after timeouts or broken connections), and the first that succeeds closes it.
//
// If the breaker's Options set Ratio, every failure counts towards it, and an open breaker refuses every request.
type Transport struct {
	Breaker *Breaker
	// Next does the sending; by default http.DefaultTransport.
	Next http.RoundTripper
	// Retries is the most for one request; by default none. Only an idempotent request whose body can be had again
	// is retried, after an error, or a 502, 503 or 504 with no Retry-After. Each retry waits a random time: up to
	// 25 ms at first, doubling to 800 ms.
	Retries int
	// Budget bounds the retries of all requests.
	Budget RetryBudget

	failures failureLog
}

// RoundTrip fails with ErrOpen if the first attempt is refused. If a retry is, it returns the last attempt's result.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	call, err := t.allow(r)
	if err != nil {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, err
	}
	t.Budget.Earn()
	for attempt := 0; ; attempt++ {
		response, err := t.send(call, r)
		if attempt >= t.Retries || !isRetryable(r, response) {
			return response, err
		}
		var ok bool
		call, r, ok = t.prepareRetry(r, attempt)
		if !ok {
			return response, err
		}
		if response != nil {
			response.Body.Close()
		}
	}
}

func (t *Transport) allow(r *http.Request) (Call, error) {
	// A caller that is already out of time must not count against the dependency.
	if err := r.Context().Err(); err != nil {
		return Call{}, err
	}
	b := t.Breaker
	if b.published.Load().phase == closed || t.failures.has(r, b.options.Cooldown) {
		return b.Allow()
	}
	return b.allowUnrelated()
}

func (t *Transport) send(call Call, r *http.Request) (*http.Response, error) {
	result := failed // if Next panics
	defer func() { call.end(result) }()
	response, err := cmp.Or(t.Next, http.DefaultTransport).RoundTrip(r)
	result = classify(r.Context(), response, err)
	if result == rejected || result == unanswered {
		if t.Breaker.ratioIsSet {
			result = failed
		} else {
			t.failures.add(r)
		}
	}
	return response, err
}

func classify(ctx context.Context, response *http.Response, err error) outcome {
	switch {
	case outcomeWithin(ctx, err) == canceled:
		return canceled
	case isConnectError(err):
		return failed
	case err != nil || response.StatusCode == http.StatusGatewayTimeout:
		return unanswered
	case response.StatusCode >= 500 && response.StatusCode != http.StatusNotImplemented:
		return rejected
	}
	return succeeded
}

func isConnectError(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && (failure.Op == "dial" || failure.Op == "proxyconnect")
}

// prepareRetry waits, and returns a copy of r with the call to send it in. It reports false if there is to be no retry.
func (t *Transport) prepareRetry(r *http.Request, attempt int) (Call, *http.Request, bool) {
	if !t.Budget.Spend() {
		return Call{}, nil, false
	}
	select {
	case <-time.After(rand.N(25 * time.Millisecond << min(attempt, 5))):
	case <-r.Context().Done():
	}
	call, err := t.allow(r)
	if err != nil {
		return Call{}, nil, false
	}
	again := r.Clone(r.Context())
	if r.GetBody != nil {
		again.Body, err = r.GetBody()
	}
	if err != nil {
		call.end(canceled)
		return Call{}, nil, false
	}
	return call, again, true
}

// isRetryable takes a nil response for an error.
func isRetryable(r *http.Request, response *http.Response) bool {
	canResend := !hasBody(r) || r.GetBody != nil
	if !canResend || !isIdempotent(r) || r.Context().Err() != nil {
		return false
	}
	if response == nil {
		return true
	}
	switch response.StatusCode {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return response.Header.Get("Retry-After") == ""
	}
	return false
}

func isIdempotent(r *http.Request) bool {
	switch r.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodPut, http.MethodDelete:
		return true
	}
	return r.Header.Get("Idempotency-Key") != ""
}

// CloseIdleConnections closes those of Next. An http.Client calls it.
func (t *Transport) CloseIdleConnections() {
	(&http.Client{Transport: t.Next}).CloseIdleConnections()
}
