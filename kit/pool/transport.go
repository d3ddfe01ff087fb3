package pool

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

// TransportOptions configures a Transport. A zero field takes its default.
type TransportOptions struct {
	// Name reports it to the probe, until Close. Without one it is not reported.
	Name string
	// PerHost is the most connections to one host, all of which may stay idle. By default any number may be open,
	// so that long polls hold up no other request, and 256 may stay idle.
	PerHost int
	// Connect bounds dialling, and the TLS handshake likewise; by default 5 s.
	Connect time.Duration
	// Reply bounds the wait for a response's headers. By default it is 30 s for a request with no deadline, and one
	// with a deadline waits until then. A body is bounded only by its request's context.
	Reply time.Duration
	// Idle is how long a connection is kept; by default 50 s, which is less than load balancers usually allow.
	Idle time.Duration
	// TLS is nil for the usual.
	TLS *tls.Config
}

// Transport is an http.RoundTripper that keeps its connections, where
// http.DefaultTransport keeps two for each host. It speaks HTTP/2 where that is
// offered, and obeys the proxy variables. It is safe for concurrent use.
type Transport struct {
	inner           *http.Transport
	requests, dials atomic.Uint64
	unregister      func()
}

// NewTransport returns one to share among all of a service's requests.
func NewTransport(o TransportOptions) *Transport {
	maxIdle := cmp.Or(o.PerHost, 256)
	dialer := &net.Dialer{Timeout: cmp.Or(o.Connect, 5*time.Second)}
	t := &Transport{unregister: func() {}}
	t.inner = &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		TLSClientConfig:       o.TLS.Clone(),
		ForceAttemptHTTP2:     true,
		MaxConnsPerHost:       o.PerHost,
		MaxIdleConnsPerHost:   maxIdle,
		MaxIdleConns:          16 * maxIdle,
		IdleConnTimeout:       cmp.Or(o.Idle, 50*time.Second),
		TLSHandshakeTimeout:   dialer.Timeout,
		ResponseHeaderTimeout: o.Reply,
		ExpectContinueTimeout: time.Second,
		// Without pings, every request would go on to a dead HTTP/2 connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: dialer.Timeout},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			t.dials.Add(1)
			return dialer.DialContext(ctx, network, address)
		},
	}
	if o.Name != "" {
		t.unregister = probe.RegisterGuard("transport "+o.Name, func() probe.Guard {
			figures := map[string]float64{"reuse": t.Reuse(), "dials": float64(t.dials.Load())}
			return probe.Guard{State: "in use", Calls: t.requests.Load(), Figures: figures}
		})
	}
	return t
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	t.requests.Add(1)
	_, hasDeadline := r.Context().Deadline()
	if hasDeadline || t.inner.ResponseHeaderTimeout != 0 {
		return t.inner.RoundTrip(r)
	}
	return roundTripWithin(t.inner, r, defaultHeaderTimeout)
}

// Reuse is the share of requests so far that needed no new connection; zero before the first.
// If it is low, bodies are probably not being read to their ends.
func (t *Transport) Reuse() float64 {
	requests := float64(t.requests.Load())
	return max(requests-float64(t.dials.Load()), 0) / max(requests, 1)
}

// CloseIdleConnections is for http.Client's.
func (t *Transport) CloseIdleConnections() { t.inner.CloseIdleConnections() }

// Close also ends the reporting to the probe.
func (t *Transport) Close() {
	t.unregister()
	t.CloseIdleConnections()
}
