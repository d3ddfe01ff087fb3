// Package recorder is a proxy that keeps what passes through it, for the importer to make a scenario of.
//
// A client may ask it for paths, as if it were the site. It then makes the site's own addresses in responses its own,
// so that the client stays on it. A client may also use it as an HTTP proxy, for the site and for other hosts that the
// user named. It connects to no other host.
package recorder

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/brunt-dev/brunt/internal/scenario/importer"
)

const (
	// MaxRequests and MaxBytes bound a recording. Past either, requests are still passed on.
	MaxRequests = 10_000
	MaxBytes    = 256 << 20
	// MaxBody bounds a request's body, and a page whose addresses are rewritten.
	MaxBody = 8 << 20
	// responseWithin bounds the wait for a response's head.
	responseWithin = 5 * time.Minute
)

// Config says where requests may go.
type Config struct {
	To *url.URL
	// Hosts may be reached too, by a client that uses the recorder as its proxy.
	Hosts []string
	TLS   *tls.Config // or nil
	// Say is told of each request, in a line that has no query.
	Say func(string)
}

// Recorder is an http.Handler.
type Recorder struct {
	config Config
	proxy  *httputil.ReverseProxy

	mu        sync.Mutex // guards the rest
	exchanges []importer.Exchange
	size      int
	leftOut   map[string]int // by reason
}

// New returns one that has recorded nothing.
func New(config Config) *Recorder {
	r := &Recorder{config: config, leftOut: map[string]int{}}
	r.proxy = &httputil.ReverseProxy{
		Rewrite:        rewriteRequest,
		ModifyResponse: r.takeResponse,
		ErrorHandler:   r.fail,
		Transport: &http.Transport{
			DialContext:           (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
			TLSClientConfig:       config.TLS,
			TLSHandshakeTimeout:   30 * time.Second,
			ResponseHeaderTimeout: responseWithin,
			MaxIdleConnsPerHost:   16,
			IdleConnTimeout:       30 * time.Second,
		},
	}
	return r
}

// proxiedRequest is one request on its way through.
type proxiedRequest struct {
	exchange importer.Exchange
	target   *url.URL
	// own is the recorder's origin as the client knows it, and site the one that it stands for. own is empty for a
	// client that uses the recorder as its proxy.
	own, site string
	// isStream says that the response has no end that a step could wait for.
	isStream bool
}

type proxiedRequestKey struct{}

func proxiedRequestOf(request *http.Request) *proxiedRequest {
	return request.Context().Value(proxiedRequestKey{}).(*proxiedRequest)
}

func (r *Recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	p, refusal := r.route(request)
	if refusal != "" {
		http.Error(w, "brunt record: "+refusal, http.StatusForbidden)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, MaxBody))
	if err != nil {
		r.leaveOut(fmt.Sprintf("having a body of over %d MiB, or one that was cut short", MaxBody>>20))
		http.Error(w, "brunt record: the body is too large, or was cut short", http.StatusRequestEntityTooLarge)
		return
	}
	if p.own != "" && utf8.Valid(body) {
		body = []byte(p.toSite(string(body)))
		p.target.RawQuery = p.toSite(p.target.RawQuery)
	}
	request = request.Clone(context.WithValue(request.Context(), proxiedRequestKey{}, p))
	request.Body = io.NopCloser(bytes.NewReader(body))
	request.ContentLength, request.TransferEncoding = int64(len(body)), nil
	for _, name := range []string{"Origin", "Referer"} {
		if rest, isOwn := strings.CutPrefix(request.Header.Get(name), p.own); isOwn && p.own != "" {
			request.Header.Set(name, p.site+rest)
		}
	}
	p.exchange = importer.Exchange{
		Method: request.Method, URL: p.target.String(), Header: request.Header.Clone(), Body: body, Began: time.Now(),
	}
	// The proxy panics, by design, if a response is cut short.
	defer r.keep(p)
	r.proxy.ServeHTTP(w, request)
}

// route says where a request goes, or why it is refused.
func (r *Recorder) route(request *http.Request) (p *proxiedRequest, refusal string) {
	to := r.config.To
	switch u := request.URL; {
	case request.Method == http.MethodConnect:
		return nil, "what is in a tunnel can't be recorded; ask this address for the site's paths instead"
	case u.IsAbs() && u.Scheme == "http" && r.isNamed(u):
		return &proxiedRequest{target: u}, ""
	case u.IsAbs():
		return nil, "this host was not named with --to or --host"
	case !isLoopback(request.Host):
		// A page on any site could otherwise reach the target, by pointing its own name here.
		return nil, "ask for this page at localhost or 127.0.0.1"
	}
	target := *request.URL
	target.Scheme, target.Host = to.Scheme, to.Host
	return &proxiedRequest{target: &target, own: "http://" + request.Host, site: to.Scheme + "://" + to.Host}, ""
}

func (r *Recorder) isNamed(u *url.URL) bool {
	isTarget := r.config.To.Scheme == "http" && strings.EqualFold(u.Host, r.config.To.Host)
	return isTarget || slices.ContainsFunc(r.config.Hosts, func(host string) bool {
		return strings.EqualFold(strings.TrimPrefix(host, "http://"), u.Host) || strings.EqualFold(host, u.Hostname())
	})
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	isLocalName := name == "localhost" || strings.HasSuffix(name, ".localhost")
	return isLocalName || err == nil && address.IsLoopback()
}

func rewriteRequest(r *httputil.ProxyRequest) {
	target := *proxiedRequestOf(r.In).target
	r.Out.URL, r.Out.Host = &target, ""
	// Without these, the transport asks for gzip and undoes it, and the site sends each body whole.
	for _, name := range []string{"Accept-Encoding", "If-None-Match", "If-Modified-Since"} {
		r.Out.Header.Del(name)
	}
}

func (r *Recorder) fail(w http.ResponseWriter, request *http.Request, err error) {
	proxiedRequestOf(request).exchange.Status = 0
	if request.Context().Err() == nil {
		r.config.Say(fmt.Sprintf("%s %s failed: %v", request.Method, shownPath(request.URL), err))
	}
	http.Error(w, "brunt record: the site did not answer", http.StatusBadGateway)
}

func (r *Recorder) keep(p *proxiedRequest) {
	e := p.exchange
	e.Ended = time.Now()
	switch {
	case e.Status == 0:
		r.leaveOut("unanswered")
	case p.isStream:
		r.leaveOut("WebSockets or event streams")
	case !r.add(e):
		r.leaveOut(fmt.Sprintf("past the limit of %d requests or %d MiB", MaxRequests, MaxBytes>>20))
	default:
		r.config.Say(fmt.Sprintf("%s %s %d", e.Method, shownPath(p.target), e.Status))
	}
}

// add reports whether there was room.
func (r *Recorder) add(e importer.Exchange) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	size := r.size + len(e.Body) + len(e.ResponseBody)
	if len(r.exchanges) == MaxRequests || size > MaxBytes {
		return false
	}
	r.exchanges, r.size = append(r.exchanges, e), size
	return true
}

func (r *Recorder) leaveOut(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leftOut[reason]++
}

// Exchanges returns those that have ended, and a sentence for each kind that was left out.
func (r *Recorder) Exchanges() (all []importer.Exchange, notes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for reason, count := range r.leftOut {
		notes = append(notes, fmt.Sprintf("Left out, as %s: %d.", reason, count))
	}
	slices.Sort(notes)
	return slices.Clone(r.exchanges), notes
}
