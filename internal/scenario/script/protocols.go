package script

import (
	"net/http"
	"slices"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h1"
	"github.com/brunt-dev/brunt/internal/load/h2"
	"github.com/brunt-dev/brunt/internal/load/held"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// protocol is an index into protocols. Its zero value is plain HTTP.
type protocol uint8

const (
	plainHTTP protocol = iota
	webSocket
	eventStream
	grpcCall
)

// protocolSpec is what differs from one protocol to another.
type protocolSpec struct {
	// step is the key that selects the protocol in a scenario, and schemes select it in a URL.
	step    string
	schemes []string
	// stepKeys are the other keys that such a step may have, and streamSteps are the steps that its open stream takes.
	stepKeys, streamSteps []string

	// method and emptyBody are sent where the user gives none.
	method, emptyBody string
	// headers are always sent, in place of any of the user's that have the same names.
	headers []http1.Field
	// configure, if not nil, tells the engine how to judge the response.
	configure func(*load.Request)
	// alwaysStreams says that every request opens a stream. alwaysTunnels says that an HTTP proxy can't forward it.
	alwaysStreams, alwaysTunnels bool

	// These carry the protocol over each version of HTTP. Either may be nil.
	overHTTP1, overHTTP2 *driver
}

var streamKeys = []string{"name", "headers", "query", "http2", "slo", "steps"}

// protocols has every protocol that a target can use.
var protocols = [...]protocolSpec{
	plainHTTP: {
		overHTTP1: http1Driver,
		overHTTP2: http2Driver,
	},
	webSocket: {
		step:        "websocket",
		schemes:     []string{"ws", "wss"},
		stepKeys:    streamKeys,
		streamSteps: []string{"send", "binary", "receive"},
		method:      http.MethodGet,
		headers: []http1.Field{
			{Name: "Connection", Value: "Upgrade"},
			{Name: "Upgrade", Value: "websocket"},
			{Name: "Sec-WebSocket-Version", Value: "13"},
		},
		configure:     func(r *load.Request) { r.Expect = &load.StatusSet{http.StatusSwitchingProtocols: true} },
		alwaysStreams: true,
		alwaysTunnels: true,
		overHTTP1:     webSocketDriver,
	},
	eventStream: {
		step:        "events",
		stepKeys:    streamKeys,
		streamSteps: []string{"receive"},
		method:      http.MethodGet,
		headers: []http1.Field{
			{Name: "Accept", Value: "text/event-stream"},
			{Name: "Accept-Encoding", Value: "identity"},
		},
		configure:     func(r *load.Request) { r.Expect = nil },
		alwaysStreams: true,
		overHTTP1:     eventsDriver,
		overHTTP2:     http2Driver,
	},
	grpcCall: {
		step:        "grpc",
		schemes:     []string{"grpc", "grpcs"},
		stepKeys:    []string{"name", "headers", "expect", "save", "optional", "slo", "json", "messages", "steps"},
		streamSteps: []string{"send", "receive"},
		method:      http.MethodPost,
		emptyBody:   "{}",
		headers: []http1.Field{
			{Name: "Content-Type", Value: "application/grpc"},
			{Name: "TE", Value: "trailers"},
		},
		configure: func(r *load.Request) { r.GRPC, r.Idempotent, r.Expect = true, false, nil },
		overHTTP2: http2Driver,
	},
}

func (p protocol) spec() *protocolSpec { return &protocols[p] }

// protocolOfStep returns plainHTTP for a key that selects no other protocol.
func protocolOfStep(key string) protocol {
	i := slices.IndexFunc(protocols[:], func(p protocolSpec) bool { return p.step == key })
	return protocol(max(i, 0))
}

// protocolOfScheme returns plainHTTP for a scheme that selects no other protocol.
func protocolOfScheme(scheme string) protocol {
	i := slices.IndexFunc(protocols[:], func(p protocolSpec) bool { return slices.Contains(p.schemes, scheme) })
	return protocol(max(i, 0))
}

// usesHTTP2 reports whether the protocol goes over HTTP/2. The user's wish counts only where there is a choice.
func (p *protocolSpec) usesHTTP2(isAsked bool) bool {
	return p.overHTTP1 == nil || isAsked && p.overHTTP2 != nil
}

// driverFor returns the driver that carries the protocol to an origin.
func (p protocol) driverFor(origin scenario.Request) *driver {
	spec := p.spec()
	if spec.usesHTTP2(origin.HTTP2) {
		return spec.overHTTP2
	}
	return spec.overHTTP1
}

// driver is a kind of load.Driver. Two routes can share connections if they point to the same one.
type driver struct {
	factory func(transport.Endpoint, h2.Options) func(load.Host) load.Driver
}

var (
	http1Driver = &driver{func(endpoint transport.Endpoint, _ h2.Options) func(load.Host) load.Driver {
		return h1.Drivers(endpoint)
	}}
	http2Driver     = &driver{h2.Drivers}
	webSocketDriver = heldDriver(held.WebSocket)
	eventsDriver    = heldDriver(held.Events)
	// keepAliveDriver replaces http1Driver in a search by connections.
	keepAliveDriver = heldDriver(held.KeepAlive)
)

func heldDriver(kind held.Kind) *driver {
	return &driver{func(endpoint transport.Endpoint, _ h2.Options) func(load.Host) load.Driver {
		return held.Drivers(kind, endpoint)
	}}
}
