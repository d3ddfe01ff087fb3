package observe

import (
	"cmp"
	"maps"
	"slices"

	"golang.org/x/exp/trace"
)

// The probe's middleware logs "route" as a request begins, then any "trace_id",
// and "served" as it ends.

const (
	maxRoutes      = 1000
	maxRouteName   = 200
	slowestKept    = 5
	traceIDLength  = 32
	routesLeftOver = "(other routes)"
)

// requests is what the labels in a trace add up to.
type requests struct {
	routes  map[string]*route
	slowest []*request // slowest first
}

type route struct {
	name         string
	begun, ended int
	took         trace.Time
}

type request struct {
	route       *route
	traceID     string
	began, took trace.Time
	spent       map[spanKey]trace.Time // nil without a trace id
}

func (r *request) charge(key spanKey, spent trace.Time) {
	if r.spent != nil {
		r.spent[key] += spent
	}
}

func (t *traceTotals) takeLabel(g *goroutine, e trace.Event) {
	switch label := e.Log(); {
	case label.Category == "route":
		t.learnRoot(g, t.intern(e.Stack()))
		t.leave(g)
		t.retire(g)
		g.request = &request{route: t.route(label.Message), began: t.last}
		g.request.route.begun++
	case g.request == nil:
	case label.Category == "trace_id" && len(label.Message) == traceIDLength:
		g.request.traceID, g.request.spent = label.Message, map[spanKey]trace.Time{}
	case label.Category == "served":
		t.leave(g)
		t.retire(g)
		g.request.took = t.last - g.request.began
		t.end(g.request)
		g.request = nil
	}
}

func (t *requests) route(name string) *route {
	if name = name[:min(len(name), maxRouteName)]; t.routes[name] == nil && len(t.routes) >= maxRoutes {
		name = routesLeftOver
	}
	if t.routes[name] == nil {
		t.routes[name] = &route{name: name}
	}
	return t.routes[name]
}

func (t *requests) end(r *request) {
	r.route.ended++
	r.route.took += r.took
	if r.traceID != "" && r.took > 0 {
		t.slowest = append(t.slowest, r)
		slices.SortStableFunc(t.slowest, func(a, b *request) int { return cmp.Compare(b.took, a.took) })
		t.slowest = t.slowest[:min(len(t.slowest), slowestKept)]
	}
}

// routesOver leaves out requests that had no pattern. length is in nanoseconds.
func (t *requests) routesOver(length float64) (routes []Route) {
	for _, name := range slices.Sorted(maps.Keys(t.routes)) {
		if r := t.routes[name]; name != "" {
			routes = append(routes, Route{Name: name, PerSecond: float64(r.begun) / length * 1e9, Seconds: float64(r.took) / float64(max(r.ended, 1)) / 1e9})
		}
	}
	return routes
}

func (t *traceTotals) slowestRequests() (slowest []Request) {
	for _, r := range t.slowest {
		request := Request{TraceID: r.traceID, Route: r.route.name, Seconds: float64(r.took) / 1e9}
		for _, key := range slices.SortedFunc(maps.Keys(r.spent), compareSpanKeys) {
			request.Spans = append(request.Spans, t.span(key, float64(r.spent[key])/float64(r.took)))
		}
		slowest = append(slowest, request)
	}
	return slowest
}
