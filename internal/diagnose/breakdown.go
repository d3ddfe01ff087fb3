package diagnose

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// Route is the part of the budget that goes to one route, or where routes have no names, to one handler function.
type Route struct {
	Name  string  `json:"name"`
	Share float64 `json:"share"`
	// Rate and MS are a named route's requests a second, and the mean time of one.
	Rate float64 `json:"rate,omitempty"`
	MS   float64 `json:"ms,omitempty"`
	Rows []Row   `json:"rows"` // the largest, with shares of this route's time
}

// Call is one line that calls a dependency.
type Call struct {
	Dependency string `json:"dependency"`
	Address    string `json:"address,omitempty"`
	Site
	// Statement is the one with the most time, if the line sends several.
	Statement string  `json:"statement,omitempty"`
	Route     string  `json:"route,omitempty"`
	Share     float64 `json:"share"` // the call's share of a request's time, with the wait for a connection
	// PerRequest counts calls as the dependency would: one for each query, command or HTTP request.
	PerRequest float64 `json:"per_request,omitempty"`
	EachMS     float64 `json:"each_ms,omitempty"` // one round trip
	PoolMS     float64 `json:"pool_ms"`           // a request's wait for a connection there
}

// SlowRequest is one of the slowest that carried a W3C trace id.
type SlowRequest struct {
	TraceID string  `json:"trace_id"`
	Route   string  `json:"route"`
	MS      float64 `json:"ms"`
	Rows    []Row   `json:"rows"`
}

// The limits on the tables of a budget.
const (
	maxRoutes     = 20
	maxCalls      = 100
	rowsOfAPart   = 3
	minRouteShare = 0.001
	// A call is left out if both its count for each request and its share of the time are below this.
	negligibleCall = 0.002
)

// largestRows gives the leading rows of something that takes so many seconds.
func largestRows(rows model.Ranking[rowKey], seconds float64) []Row {
	var top []Row
	for _, entry := range rows.Sorted() {
		if share := entry.Amount / rows.Total; len(top) < rowsOfAPart && share >= minRow {
			top = append(top, Row{Kind: entry.Key.kind, Site: entry.Key.site, Share: share, MS: share * seconds * 1e3})
		}
	}
	return top
}

func routesOf(m *model.Model) []Route {
	var names model.Ranking[string]
	rows := map[string]*model.Ranking[rowKey]{}
	add := func(name string, key rowKey, seconds float64) {
		if name == "" {
			return
		}
		if rows[name] == nil {
			rows[name] = new(model.Ranking[rowKey])
		}
		names.Add(name, seconds)
		rows[name].Add(key, seconds)
	}
	for _, t := range m.Loaded.Request {
		add(t.Route, rowOf(m, t), t.Amount)
	}
	// Without labels, only the CPU profile knows which handler ran.
	for _, sample := range m.Loaded.Profile.Samples {
		if !m.Loaded.Labelled() && runsForRequest(sample) {
			add(sample.Route, runningRow(m, sample), sample.Cores/m.Loaded.Rate)
		}
	}
	var routes []Route
	for _, entry := range names.Sorted() {
		route := Route{Name: entry.Key, Share: entry.Amount / names.Total}
		if len(routes) == maxRoutes || !(route.Share >= minRouteShare) {
			break
		}
		labelled := m.Loaded.Activity.Routes
		if i := slices.IndexFunc(labelled, func(r evidence.Route) bool { return r.Name == entry.Key }); i >= 0 {
			route.Rate, route.MS = labelled[i].PerSecond, labelled[i].Seconds*1e3
		}
		route.Rows = largestRows(*rows[entry.Key], route.MS/1e3)
		routes = append(routes, route)
	}
	return routes
}

// callLine sums the calls from one line to one dependency.
type callLine struct {
	statements, routes     model.Ranking[string]
	perRequest, roundTrips float64
	busy, queueSeconds     float64
}

func callsOf(m *model.Model) []Call {
	type key struct {
		dependency model.Dependency
		site       Site
	}
	keyOf := func(call *model.Call) key { return key{call.Dependency, m.Site(m.CallPlace(call.Path))} }
	var order model.Ranking[key]
	lines := map[key]*callLine{}
	for _, call := range m.Loaded.Calls {
		if call.Background {
			continue
		}
		k := keyOf(call)
		if lines[k] == nil {
			lines[k] = new(callLine)
		}
		line := lines[k]
		order.Add(k, 0)
		line.statements.Add(call.Statement, call.Busy)
		for _, route := range call.Routes.Entries {
			line.routes.Add(route.Key, route.Amount)
		}
		line.perRequest += m.PerRequest(call)
		line.roundTrips += call.RoundTrips
		line.busy += call.Busy
	}
	for _, t := range m.Loaded.Request {
		if t.Call == nil || t.Call.Background {
			continue
		}
		k := keyOf(t.Call)
		order.Add(k, t.Amount)
		if t.Kind == golang.Pool {
			lines[k].queueSeconds += t.Amount
		}
	}
	var calls []Call
	for _, entry := range order.Sorted()[:min(len(lines), maxCalls)] {
		line := lines[entry.Key]
		call := Call{
			Dependency: entry.Key.dependency.Name(), Address: entry.Key.dependency.Address, Site: entry.Key.site,
			Statement: line.statements.Top().Key, Route: line.routes.Majority(), Share: entry.Amount / m.Loaded.Seconds,
		}
		if line.perRequest < negligibleCall && call.Share < negligibleCall {
			continue
		}
		if !m.Rateless {
			call.PerRequest, call.PoolMS = line.perRequest, line.queueSeconds*1e3
			call.EachMS = model.Ratio(line.busy, line.roundTrips) * 1e3
		}
		calls = append(calls, call)
	}
	return calls
}

func slowestOf(m *model.Model) []SlowRequest {
	var slowest []SlowRequest
	for _, request := range m.Loaded.Activity.Slowest {
		var rows model.Ranking[rowKey]
		for _, span := range request.Spans {
			p := m.Loaded.Classify(span)
			rows.Add(rowOf(m, model.Time{ClassifiedSpan: p, Path: p.Path}), span.Goroutines)
		}
		slowest = append(slowest, SlowRequest{
			TraceID: request.TraceID, Route: request.Route, MS: request.Seconds * 1e3, Rows: largestRows(rows, request.Seconds),
		})
	}
	return slowest
}
