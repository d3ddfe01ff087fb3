// Package proxy is the gateway's request path: it accepts client connections, forwards their requests to upstreams,
// and relays the responses.
//
// An idle client connection (conn) is parked in the socket poller, and holds no goroutine or buffer. When it has
// something to read, it borrows a worker, which is a goroutine with its buffers, from the pool of its shard. Each new
// HTTP/2 stream borrows a worker too. The worker runs an exchange, which is the state of one request, in blocking code.
// The exchange reads and writes through the client interface, so HTTP/1.1 and HTTP/2 share one pipeline. [Proxy.Use]
// compiles a config into a table and swaps it in atomically; a request keeps the table that it began with.
//
// exchange.serve takes a request through these phases. identify works out who the client is. admit finds the route and
// applies its body limit, rate limits and token check. forward asks the circuit breaker and the limiter for admission,
// and then tries the upstream's servers, with retries. relay streams the response back, while a second goroutine may
// still be uploading the request body. A phase that fails returns a problem, and the client gets an error response, or
// a stale or static response if the route allows one (degrade.go). Finally, the request is recorded in the metrics, the
// access log and the trace (record.go). Throughout, a watch ends the exchange if it stalls or its client leaves.
package proxy

import (
	"cmp"
	"log/slog"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/brunt-dev/brunt/internal/gateway/accesslog"
	"github.com/brunt-dev/brunt/internal/gateway/auth"
	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/lastgood"
	"github.com/brunt-dev/brunt/internal/gateway/meter"
	"github.com/brunt-dev/brunt/internal/gateway/ratelimit"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
	"github.com/brunt-dev/brunt/internal/wire/mux"
	"github.com/brunt-dev/brunt/internal/wire/socket"
	"github.com/brunt-dev/brunt/kit/breaker"
)

// Proxy is safe for concurrent use.
type Proxy struct {
	meter        *meter.Meter
	log          *slog.Logger
	table        atomic.Pointer[table]
	draining     atomic.Bool
	shadows      atomic.Int64
	workers      []workers    // by shard
	conns        []connSet    // by shard
	burst        burst        // for Tidy alone
	keptUploads  atomic.Int64 // the bytes that are kept for sending again
	shortageNote rate.Sometimes
}

// New returns a Proxy, which must be given a config before it serves.
func New(m *meter.Meter, log *slog.Logger) *Proxy {
	return &Proxy{
		meter: m, log: log, shortageNote: rate.Sometimes{Interval: 10 * time.Second},
		workers: newWorkerPools(), conns: make([]connSet, socket.Shards()),
	}
}

// Components is what a config's names stand for. The last three may be nil.
type Components struct {
	Upstreams  map[string]*upstream.Upstream
	Checkers   map[string]*auth.Checker
	RateLimits map[string]*ratelimit.Limit
	Cache      *lastgood.Cache
	AccessLog  *accesslog.Log
	Tracer     trace.Tracer
}

// table is a config made ready for requests. A request keeps the table that it began with.
type table struct {
	*config.Config
	parts          Components
	routes         []route
	unrouted       route
	guarded        bool     // some route has a JWT or a rate limit
	methods        []string // the methods that a POST could name to reach other guards, or nil
	claimHeaders   []string
	maxConnections int64
	http2          *mux.Options
}

type route struct {
	*config.Route
	upstream, shadow *upstream.Upstream
	checker          *auth.Checker
	limits           []*ratelimit.Limit
	breaker          *breaker.Breaker // its own, or nil
	counts           *meter.Route
}

// Use takes effect from the next request.
func (p *Proxy) Use(c *config.Config, parts Components) {
	const none = "none"
	// The rest of the descriptors are for upstreams.
	t := &table{
		Config:         c,
		parts:          parts,
		maxConnections: int64(cmp.Or(c.Limits.MaxConnections, socket.Descriptors()/5*4)),
	}
	t.http2 = http2Options(c.Limits)
	patterns := []string{none}
	for _, r := range c.Routes {
		patterns = append(patterns, r.Match)
	}
	counts := p.meter.SetRoutes(patterns)
	t.unrouted = route{Route: new(config.Route), counts: counts[none]}
	for i := range c.Routes {
		r := &c.Routes[i]
		ready := route{
			Route:    r,
			upstream: parts.Upstreams[r.Upstream],
			shadow:   parts.Upstreams[r.Shadow.Upstream],
			checker:  parts.Checkers[r.JWT],
			counts:   counts[r.Match],
		}
		if r.Breaker {
			ready.breaker = p.routeBreaker(r)
		}
		for _, name := range r.RateLimits {
			ready.limits = append(ready.limits, parts.RateLimits[name])
		}
		t.routes, t.guarded = append(t.routes, ready), t.guarded || ready.checker != nil || ready.limits != nil
	}
	if t.guarded {
		t.methods = overridableMethods(t.routes)
	}
	for _, j := range c.JWT {
		for _, claim := range j.Claims {
			t.claimHeaders = append(t.claimHeaders, claim.Header)
		}
	}
	p.table.Store(t)
}

// routeBreaker returns the breaker that the route had before a reload, or a new one.
func (p *Proxy) routeBreaker(r *config.Route) *breaker.Breaker {
	if before := p.table.Load(); before != nil {
		for _, old := range before.routes {
			if old.breaker != nil && old.Match == r.Match && old.Upstream == r.Upstream {
				return old.breaker
			}
		}
	}
	return upstream.NewRouteBreaker(r.Match, p.log)
}
