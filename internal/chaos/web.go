package chaos

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"sync/atomic"
	"time"
)

// Limits of a slowdown.
const (
	maxHeld     = 20_000 // requests; more get 503 at once
	longestHold = time.Minute
)

// web injects the HTTP faults. It is a server in memory that links connect to, so the TCP faults apply as well.
type web struct {
	proxy        *Proxy
	server       http.Server
	relay        httputil.ReverseProxy
	http1, http2 *http.Transport
	arrivals     chan net.Conn
	closed       chan struct{}
	held         atomic.Int64
}

func startWeb(p *Proxy) *web {
	w, quiet := &web{proxy: p, arrivals: make(chan net.Conn), closed: make(chan struct{})}, log.New(io.Discard, "", 0)
	w.http1 = &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return p.dial(ctx) },
		MaxIdleConnsPerHost: MaxConnections, IdleConnTimeout: time.Minute, DisableCompression: true,
	}
	w.http2 = w.http1.Clone()
	w.http2.Protocols = new(http.Protocols)
	w.http2.Protocols.SetUnencryptedHTTP2(true)
	w.relay = httputil.ReverseProxy{
		Rewrite: w.rewrite, Transport: w, ModifyResponse: w.truncate, FlushInterval: -1, ErrorLog: quiet,
		// An error page of ours would pass for the backend's.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	w.server = http.Server{
		Handler:                      w,
		ErrorLog:                     quiet,
		Protocols:                    new(http.Protocols),
		DisableGeneralOptionsHandler: true,
	}
	w.server.Protocols.SetHTTP1(true)
	w.server.Protocols.SetUnencryptedHTTP2(true)
	p.running.Go(func() { w.server.Serve(w) })
	return w
}

func (w *web) connect(ctx context.Context) (net.Conn, error) {
	ours, theirs := net.Pipe()
	select {
	case w.arrivals <- theirs:
		return ours, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Accept implements net.Listener.
func (w *web) Accept() (net.Conn, error) {
	select {
	case conn := <-w.arrivals:
		return conn, nil
	case <-w.closed:
		return nil, net.ErrClosed
	}
}

// Addr implements net.Listener.
func (w *web) Addr() net.Addr { return w.proxy.listener.Addr() }

// Close implements net.Listener. The server calls it once.
func (w *web) Close() error {
	close(w.closed)
	return nil
}

func (w *web) close() {
	w.server.Close()
	w.http1.CloseIdleConnections()
	w.http2.CloseIdleConnections()
}

// ServeHTTP implements http.Handler.
func (w *web) ServeHTTP(response http.ResponseWriter, r *http.Request) {
	p, now := w.proxy, w.proxy.state.Load()
	if r.ProtoMajor == 2 {
		p.calls.Add(1)
	}
	switch {
	case now.Slowdown > 0 && !w.hold(now):
		p.refused.Add(1)
		http.Error(response, "brunt chaos holds too many requests", http.StatusServiceUnavailable)
	case p.strikes(erring, now.Errors):
		http.Error(response, "a fault injected by brunt chaos", cmp.Or(now.Status, http.StatusServiceUnavailable))
	default:
		response.Header()["Content-Type"] = nil // or net/http would guess one
		http.NewResponseController(response).EnableFullDuplex()
		w.relay.ServeHTTP(response, r)
	}
}

// hold goes on though the client has left, as a backend's work does. That is what lets retries keep one down.
func (w *web) hold(now *state) bool {
	crowd := w.held.Add(1)
	defer w.held.Add(-1)
	if crowd > maxHeld {
		return false
	}
	w.proxy.struck[slowing].Add(1)
	sleep(min(time.Duration(crowd)*now.Slowdown, max(longestHold, now.Slowdown)), nil, now.over)
	return true
}

// rewrite puts back what ReverseProxy takes out.
func (w *web) rewrite(r *httputil.ProxyRequest) {
	r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", w.proxy.route.To, r.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values := r.In.Header[name]; values != nil {
			r.Out.Header[name] = values
		}
	}
}

// RoundTrip speaks the client's version to the backend.
func (w *web) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.ProtoMajor == 2 {
		return w.http2.RoundTrip(r)
	}
	return w.http1.RoundTrip(r)
}

func (w *web) truncate(response *http.Response) error {
	hasBody := response.ContentLength != 0 && response.StatusCode != http.StatusSwitchingProtocols &&
		response.Request.Method != http.MethodHead
	if hasBody && w.proxy.strikes(truncating, w.proxy.state.Load().Truncations) {
		response.Body = &halved{response.Body, response.ContentLength}
	}
	return nil
}

var errCutShort = errors.New("cut short")

// halved breaks off in the middle of a body, or if its length is unknown, of its first piece.
type halved struct {
	io.ReadCloser
	// room is twice what may still be read, or negative if that is unknown.
	room int64
}

func (h *halved) Read(p []byte) (int, error) {
	if h.room == 0 || h.room == 1 {
		return 0, errCutShort
	}
	n, err := h.ReadCloser.Read(p)
	if h.room < 0 {
		h.room = int64(n)
	}
	n = int(min(int64(n), h.room/2))
	h.room -= 2 * int64(n)
	if err == io.EOF {
		err = errCutShort
	}
	return n, err
}
