// Package proxy takes requests from clients to upstreams.
//
// An exchange is one request's way through the phases, in blocking code on one goroutine:
// identify, admit (route, limits, token), forward (guards, attempts), relay or degrade, and record.
// It reads from and writes to a client, of which there is one for HTTP/1.1 and one for HTTP/2.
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

// New returns one that must be given a config before it serves.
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

// table is a config made ready for requests. One that has begun keeps its table.
type table struct {
	*config.Config
	parts          Components
	routes         []route
	unrouted       route
	guarded        bool     // some route has a JWT or a rate limit
	methods        []string // that a POST could name to reach other guards, or nil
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
