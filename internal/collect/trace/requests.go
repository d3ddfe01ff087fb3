package trace

import (
	"cmp"
	"slices"

	"golang.org/x/exp/trace"
)

// A request's ends are logged by the hooks or by the probe's middleware. Without either, a request is what a known
// server's goroutine does between two reads of its idle connection.

const (
	maxRoutes     = 1000
	maxRouteName  = 200
	otherRoutes   = "(other routes)"
	slowestKept   = 5
	traceIDLength = 32
	// maxTail bounds the slow requests that are kept whole. It is a hundredth of the longest trace's requests.
	maxTail = 600
)

type requestTotals struct {
	routes  map[string]*routeTotal
	ended   int
	tail    []*request // the slowest, in no order
	slowest []*request // requests that have a trace id, the slowest first
}

type routeTotal struct {
	name         string
	begun, ended int
	took         trace.Time
	// firstName is what its requests began under, and betterName the first other name that one of them was given.
	firstName, betterName string
	mixed                 bool // whether they were given several
}

// rename gives the route a better name. If its requests turn out to be of several routes, the first name stands for
// all.
func (r *routeTotal) rename(name string) {
	name = name[:min(len(name), maxRouteName)]
	if name == "" {
		return
	}
	r.betterName = cmp.Or(r.betterName, name)
	r.mixed = r.mixed || name != r.betterName
	r.name = name
	if r.mixed {
		r.name = r.firstName
	}
}

type request struct {
	owner       *goroutine
	route       *routeTotal // nil if it has no name
	hooked      bool
	traceID     string
	began, took trace.Time
	ended       bool
	// spent is the owner's time. Where only a goroutine that it started has been, that is zero.
	spent map[*spanTotal]trace.Time
	// failed has each call that it made, and whether the latest of those failed.
	failed map[*callTotal]bool
	// borrowed is the connections that it has taken.
	borrowed []*borrowing
}

func (r *request) charge(g *goroutine, total *spanTotal, spent trace.Time) {
	if _, seen := r.spent[total]; !seen {
		total.requests++
	}
	if g != r.owner {
		spent = 0
	}
	r.spent[total] += spent
}

// inferRequest begins or ends a request when a server's goroutine is seen at the stack.
func (t *totals) inferRequest(g *goroutine, stack stackID) {
	if g.server == nil || g.labelled || stack == 0 {
		return
	}
	idle := t.stacks[stack].isIdle(g.server)
	switch {
	case idle && g.request != nil:
		t.flushCPU(g)
		t.endRequest(g)
	case !idle && g.request == nil:
		t.beginRequest(g, nil)
		// The time since the read that brought the request is its own.
		for _, spent := range g.onCPU {
			g.request.began -= spent
		}
	}
}

func (t *totals) beginRequest(g *goroutine, route *routeTotal) {
	g.request = &request{owner: g, route: route, began: t.now, spent: map[*spanTotal]trace.Time{}}
	clear(g.calls[:])
	if route != nil {
		route.begun++
	}
}

// beginLabelled starts a request with a name, in place of any that was inferred.
func (t *totals) beginLabelled(g *goroutine, name string) {
	t.leave(g)
	t.flushCPU(g)
	g.labelled = true
	t.beginRequest(g, t.requests.route(name))
}

func (t *totals) endLabelled(g *goroutine) {
	t.leave(g)
	t.flushCPU(g)
	t.endRequest(g)
}

func (t *totals) endRequest(g *goroutine) {
	r := g.request
	g.request = nil
	if r == nil || r.owner != g {
		return
	}
	r.ended, r.took = true, t.now-r.began
	for _, b := range r.borrowed {
		b.abandonedAt = t.now
	}
	t.requests.end(r)
}

func (t *requestTotals) route(name string) *routeTotal {
	name = name[:min(len(name), maxRouteName)]
	if t.routes[name] == nil && len(t.routes) >= maxRoutes {
		name = otherRoutes
	}
	if t.routes[name] == nil {
		t.routes[name] = &routeTotal{name: name, firstName: name}
	}
	return t.routes[name]
}

func slowestFirst(a, b *request) int { return cmp.Compare(b.took, a.took) }

func (t *requestTotals) end(r *request) {
	t.ended++
	if r.route != nil {
		r.route.ended++
		r.route.took += r.took
	}
	if r.took <= 0 {
		return
	}
	t.tail = append(t.tail, r)
	if len(t.tail) == 2*maxTail {
		slices.SortStableFunc(t.tail, slowestFirst)
		t.tail = t.tail[:maxTail]
	}
	if r.traceID != "" {
		t.slowest = append(t.slowest, r)
		slices.SortStableFunc(t.slowest, slowestFirst)
		t.slowest = t.slowest[:min(len(t.slowest), slowestKept)]
	}
}

// takeMiddlewareLog reads the probe's middleware, which logs "route" as a request begins, then any "trace_id", and
// "served" as it ends. Within a request that the hooks began, it only gives a better name.
func (t *totals) takeMiddlewareLog(g *goroutine, log trace.Log) {
	r := g.request
	switch {
	case log.Category == "route" && r != nil && r.hooked:
		r.route.rename(log.Message)
	case log.Category == "route":
		t.beginLabelled(g, log.Message)
	case r == nil || r.route == nil:
	case log.Category == "trace_id" && len(log.Message) == traceIDLength:
		r.traceID = log.Message
	case log.Category == "served" && !r.hooked:
		t.endLabelled(g)
	}
}
