package proxy

import (
	"net/netip"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/brunt-dev/brunt/internal/gateway/auth"
	"github.com/brunt-dev/brunt/internal/gateway/lastgood"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
	"github.com/brunt-dev/brunt/internal/wire/message"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

// client is the side that asked. One goroutine may read the body while another writes the response.
type client interface {
	// readBody is as message.Reader's Next. Unless until is zero, it then fails with
	// os.ErrDeadlineExceeded, and may be called again.
	readBody(until time.Time) ([]byte, error)
	trailer() message.Header
	// stopReading makes readBody fail.
	stopReading()

	// inform sends an interim response.
	inform(*message.Head)
	// begin may change how the head is framed. It and write may hold back until flush or end.
	begin(*message.Head)
	write([]byte) error
	flush() error
	end(trailer message.Header) error
	// plainSocket returns the connection, if the body of a response that has a length is written to that unchanged.
	plainSocket() *socket.Conn
	// cut ends the response so that the client knows it is not whole. It may be called from any goroutine.
	cut()
}

// peer is the other end of a connection.
type peer struct {
	address     netip.Addr
	text        string
	secure      bool
	certificate string // the value of Client-Cert, if it showed one
	pins        upstream.Pins
}

// exchange is used for one request after another.
type exchange struct {
	proxy             *Proxy
	client            client
	request, response message.Head
	slot              upstream.Slot
	gathered, line    []byte
	watch
	facts
}

// facts is what has been learned of the present request.
type facts struct {
	table    *table
	route    *route
	guards   *route // the route whose token and rate limits apply: route, unless the method is overridden
	peer     *peer
	protocol string
	began    time.Duration
	target   string // as it was sent, like host
	host     string

	from       netip.Addr // the client, who may be behind trusted proxies
	fromText   string
	id         string
	caller     *auth.Caller
	proxied    bool   // the connection may carry the requests of many users
	prefix     string // the prefix that was stripped from the path
	lookup     *lastgood.Lookup
	span       trace.Span
	body       upstream.Body
	bodyCheck  *bodyCheck    // nil unless the body may name a method with other guards
	uploaded   chan struct{} // is closed when an upload ends; nil without one
	queued     bool          // in the limiter
	server     *upstream.Server
	lease      *upstream.Lease // the lease on the client's own upstream connection, or nil
	sent       bool            // some server may have received the request
	deadline   bool            // the wait for the response is bounded by the client's grpc-timeout
	deadlineAt time.Time       // when that ends
	pass       upstream.Pass
	judged     bool
	passMu     *sync.Mutex // guards those two once there is an upload

	status            int
	waited            time.Duration
	problem           *problem
	advice            message.Field // a header for the answer to that
	degraded          string
	failed            bool
	bytesIn, bytesOut int64
}

var epoch = time.Now()

// clock costs half of what time.Now does.
func clock() time.Duration { return time.Since(epoch) }

// start takes the head that is in request.
func (x *exchange) start(t *table, from *peer, protocol string) {
	x.facts = facts{
		table:    t,
		route:    &t.unrouted,
		peer:     from,
		protocol: protocol,
		began:    clock(),
		target:   x.request.Target,
		host:     x.request.Host,
	}
	x.startWatch()
}

// serve follows start. refused is what was wrong with the head, or nil.
func (x *exchange) serve(refused *problem) {
	defer x.finish()
	x.identify()
	if refused == nil && x.target == "*" {
		x.answer(200, nil, nil)
		return
	}
	if refused == nil {
		refused = x.admit()
	}
	if refused == nil {
		refused = x.forward()
	}
	if refused != nil {
		x.refuse(refused)
	}
}

// endPass is final once the response has begun, or never will.
func (x *exchange) endPass(o upstream.Outcome, final bool) {
	if x.passMu != nil {
		x.passMu.Lock()
		defer x.passMu.Unlock()
	}
	x.pass.End(o)
	x.judged = x.judged || final
}

func (x *exchange) finish() {
	x.stopUpload()
	x.endPass(upstream.Unknown, true)
	x.stopWatch()
	x.lease.Release()
	x.record()
	if x.isPlain() {
		x.request.Recycle()
		x.response.Recycle()
	}
	x.facts = facts{}
	if cap(x.gathered) > 4<<10 {
		x.gathered = nil
	}
}

// isPlain reports whether a request met no feature that may keep a string of its heads, or have another goroutine read
// one, after it has ended. A new feature that does so must be added here, or must clone what it keeps.
func (x *exchange) isPlain() bool {
	isRelayed := x.server != nil && x.problem == nil && x.uploaded == nil
	isIdentified := x.caller != nil || x.identifiedByConnection()
	isObserved := x.span != nil || x.route.shadow != nil
	// A write may withdraw stale responses, even on a route that has none.
	usesCache := x.lookup != nil || !message.IsSafe(x.request.Method) && x.proxy.table.Load().parts.Cache != nil
	return isRelayed && !isIdentified && !isObserved && !usesCache
}
