// Package script turns a target into flows for the engine. A target is a URL, a scenario file or an access log.
//
// A scenario is compiled to a list of operations, and whatever never changes in a request is rendered once. A runner
// takes one user through those operations. It is a state machine that an event loop asks for its next step, so a flow
// has no goroutine. protocols.go has what differs between protocols.
//
// A Player runs a script on an engine. Every file and variable is read through inputs.go, so that a script can be
// packed into a bundle and compiled again on a worker.
package script

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/chaos"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h2"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/rpc"
	"github.com/brunt-dev/brunt/internal/stats"
)

// Options is what the command line adds to a target.
type Options struct {
	// Request has the method and body for a URL, and for any target the headers,
	// the expected statuses and how to connect.
	Request scenario.Request
	// TemplateBody says that the body was typed, and may have {{values}}.
	TemplateBody bool
	To           *url.URL // in place of a scenario's base; where a log's requests go
	Seed         uint64
	Events       bool // an http URL is of server-sent events
	Protos       []string
	ProtoRoots   []string
	Methods      []string // the methods to replay from a log
	Speed        float64  // the speed at which to replay a log
	// Timeout is the request timeout, which a gRPC call tells its server. It is zero for none.
	Timeout time.Duration
	// Travels keeps what the script reads, for Pack. Authorities is then Request's, as PEM.
	Travels     bool
	Authorities []byte

	given *inputs // to a worker
	share load.Share
}

func newScript(target, unit string, options Options) *Script {
	s := &Script{
		Request:  options.Request,
		Unit:     unit,
		Groups:   []StatsGroup{{}},
		target:   target,
		madeWith: options,
		inputs:   options.given,
		share:    options.share,
	}
	s.endpoints = map[string]transport.Endpoint{}
	if options.Travels {
		s.inputs = &inputs{files: map[string][]byte{}, env: map[string]string{}}
	}
	return s
}

// What a script's starts are.
const (
	Requests    = "requests"
	Flows       = "flows"
	Connections = "connections"
)

// Script is what to send. Its flows may run on all of one engine's loops at once.
type Script struct {
	// Request stands for the script where one is needed: its origin is the one to
	// start, wait for and observe, and it knows the secrets.
	Request scenario.Request
	Shown   string // the URL without its secrets
	File    string // empty for a URL
	Digest  string // the digest of a scenario's text
	Unit    string
	Seed    uint64       // zero if nothing is left to chance
	Groups  []StatsGroup // by load.Request.Group; the first is none
	SLO     stats.SLO
	Stages  []load.Stage
	Poisson bool
	// Unlisted says that it has more steps and flows than Groups can.
	Unlisted bool
	// Span is about the longest that a flow pauses in all.
	Span time.Duration
	// Replay is set for an access log.
	Replay *Replay
	Chaos  chaos.Timeline

	target      string
	madeWith    Options
	inputs      *inputs
	share       load.Share
	secretsTold int

	hold      *connectionHold // nil unless every flow takes a connection
	routes    []route
	sites     []*site
	hasLinks  bool                          // some step goes to a saved link
	endpoints map[string]transport.Endpoint // by origin
	single    *load.Single                  // for a script that is one fixed request
	requests  []*request
	setup     *flow
	flows     []*flow
	feeds     []*source
	weight    float64 // the total weight of all flows
	renewal   renewal
	slots     slots
	catalog   *rpc.Catalog
	cookies   bool

	// recentSecrets is by loop.
	recentSecrets [load.MaxLoops]recentSecrets

	users     userPool
	sides     []*branchSide // the branch sides that a dry run forces
	starts    atomic.Int64
	setups    atomic.Uint64
	newcomers atomic.Int64
	ranOut    atomic.Pointer[string]
}

// StatsGroup is a step or a flow, with results of its own.
type StatsGroup struct {
	Flow, Step string // Step is empty for the flow itself
	SLO        stats.SLO
}

// route is one driver's work.
type route struct {
	to     scenario.Request
	driver *driver
}

// maxRoutes bounds the origins and protocols of a scenario.
const maxRoutes = 64

// via returns the number of a route, which it adds if need be.
func (s *Script) via(to scenario.Request, p protocol) int {
	driver := p.driverFor(to)
	for i, r := range s.routes {
		isSameOrigin := r.to.URL.Host == to.URL.Host && r.to.Secure() == to.Secure() && r.to.Host() == to.Host()
		if isSameOrigin && r.driver == driver {
			return i
		}
	}
	s.routes = append(s.routes, route{to, driver})
	return len(s.routes) - 1
}

// Drivers is for load.Config.
func (s *Script) Drivers(ctx context.Context, options h2.Options) (drivers []func(load.Host) load.Driver) {
	for _, r := range s.routes {
		drivers = append(drivers, r.driver.factory(s.Endpoint(ctx, r.to), options))
	}
	return drivers
}

// Endpoint is to's, with each origin looked up only once. It is not for concurrent use.
func (s *Script) Endpoint(ctx context.Context, to scenario.Request) transport.Endpoint {
	origin := fmt.Sprint(to.Origin(), to.Dialing.Proxy != nil, to.Tunnels())
	e, known := s.endpoints[origin]
	if !known {
		e = to.Endpoint(ctx)
		s.endpoints[origin] = e
	}
	e.TLS = to.TLS()
	return e
}

// Plain reports whether the script is its Request, sent as it is.
func (s *Script) Plain() bool {
	return s.single != nil && s.requests[0].protocol == plainHTTP && s.requests[0].target == nil
}

// Multiplexed reports whether it is all HTTP/2.
func (s *Script) Multiplexed() bool {
	for _, r := range s.routes {
		if r.driver != http2Driver {
			return false
		}
	}
	return true
}

// OtherHosts is those that get load, besides Request's.
func (s *Script) OtherHosts() (hosts []string) {
	for _, r := range s.routes {
		if host := r.to.URL.Host; host != s.Request.URL.Host && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// HoldsStreams reports whether any step opens one.
func (s *Script) HoldsStreams() bool { return s.slots.streams > 0 }

// NewFlow is for load.Plan.
func (s *Script) NewFlow(loop int) load.Flow {
	switch {
	case s.single != nil:
		return s.single
	case s.Replay != nil:
		return s.Replay
	}
	return s.newRunner(loop, nil)
}

// RanOut names the feed that ended the run, or is empty.
func (s *Script) RanOut() string {
	if name := s.ranOut.Load(); name != nil {
		return *name
	}
	return ""
}

// Ask sends one request with the script's drivers.
type Ask func(load.Request) load.Completion

// Prepare does what needs the service: it finds gRPC methods by reflection. Call
// it before the first flow.
func (s *Script) Prepare(ask Ask) error {
	reflected := map[string]rpc.Catalog{}
	for _, r := range s.requests {
		if r.rpc == nil || r.rpc.Method != nil {
			continue
		}
		key := r.origin.URL.Host + "/" + r.rpc.service()
		catalog, known := reflected[key]
		var err error
		if !known {
			catalog, err = rpc.Reflect(r.reflectionCall(ask), r.rpc.service())
		}
		reflected[key] = catalog
		if err == nil {
			r.rpc.Method, err = catalog.Method(r.rpc.name)
		}
		if err != nil {
			return err
		}
	}
	return s.fix()
}

// fix renders at once the requests that never change, as far as their methods are known.
func (s *Script) fix() error {
	for _, r := range s.requests {
		if err := r.fix(); err != nil {
			return err
		}
	}
	if len(s.requests) == 1 && s.Unit == Requests && s.requests[0].fixed != nil && s.Replay == nil {
		s.single = s.requests[0].singleFlow()
	}
	return nil
}
