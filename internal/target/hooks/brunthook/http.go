package brunthook

import (
	"strconv"
	"strings"
	"sync/atomic"
)

// Request is a request that a server is handling. Copies of the http.Request share it.
type Request struct {
	method string
	route  string                 // from the vocabulary
	depth  int                    // the number of segments in the path
	better atomic.Pointer[string] // from a ServeMux, which may run on another goroutine
}

// BeginRequest logs that a handler is about to be called. It returns nil for a request that is not the
// service's own work: one for the probe, or the preface of HTTP/2.
func BeginRequest(method, path string) *Request {
	if method == "PRI" || strings.HasPrefix(path, "/debug/pprof/") || strings.HasPrefix(path, "/debug/brunt/") {
		return nil
	}
	r := &Request{method: knownMethod(method), depth: len(splitPath(path))}
	r.route = routes.Load().inbound(method, path)
	log("brunt.request", r.method+" "+r.route)
	return r
}

// Matched records the pattern that a ServeMux chose for path. That is the end of the request's own path,
// if a prefix was stripped on the way.
func (r *Request) Matched(pattern, path string) {
	start := strings.IndexByte(pattern, '/') // after any method and host
	isSubtree := strings.HasSuffix(pattern, "/") || strings.HasSuffix(pattern, "...}")
	if start < 0 || isSubtree {
		return
	}
	// Most often the vocabulary had the name already.
	if pattern[start:] == r.route {
		return
	}
	known := splitPath(r.route)
	stripped := r.depth - len(splitPath(path))
	if stripped < 0 || stripped > len(known) {
		return
	}
	segments := known[:stripped]
	for _, segment := range splitPath(strings.TrimSuffix(pattern[start:], "{$}")) {
		// A pattern that is put together at run time may hold a secret, as a webhook's does.
		if !isParameter(segment) && !routes.Load().knows(segment) {
			segment = unknownSegment
		}
		segments = append(segments, segment)
	}
	name := r.method + " /" + strings.Map(controlToSpace, strings.Join(segments, "/"))
	r.better.Store(&name)
}

// End logs that the handler returned or panicked. status returns zero if it is unknown. r may be nil.
func (r *Request) End(status func() int) {
	if r == nil {
		return
	}
	message := "\t"
	if code := status(); code != 0 {
		message = strconv.Itoa(code) + message
	}
	if better := r.better.Load(); better != nil {
		message += *better
	}
	log("brunt.response", message)
}

// BeginRoundTrip logs an outbound request. host may lack a port.
func BeginRoundTrip(method, scheme, host, path string) {
	hasPort := strings.LastIndexByte(host, ':') > strings.LastIndexByte(host, ']')
	switch {
	case hasPort:
	case scheme == "https":
		host += ":443"
	default:
		host += ":80"
	}
	if method == "" {
		method = "GET"
	}
	statement := knownMethod(method) + " " + routes.Load().outbound(path)
	call{kind: "http", address: cleanAddress(host), count: 1, statement: statement}.log()
}

// EndRoundTrip logs the result of an outbound request. status returns zero if there was no response.
func EndRoundTrip(status func() int) {
	message := "error"
	if code := status(); code != 0 {
		message = strconv.Itoa(code)
	}
	log("brunt.return", message)
}

// knownMethod hides a method that a client made up.
func knownMethod(method string) string {
	switch method {
	case "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "TRACE", "QUERY":
		return method
	}
	return "OTHER"
}
