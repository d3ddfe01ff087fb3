package diagnose

import (
	"cmp"
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/rules"
)

// The limits on the table of resources.
const (
	maxResources = 16
	maxHolders   = 8
	minHolder    = 0.01
)

// Resource is something that requests hold, and of which there is only so much.
type Resource struct {
	ID   string             `json:"id"`
	Name string             `json:"name"`
	Kind model.ResourceKind `json:"kind"`
	// Full says that it is a bottleneck at this load.
	Full bool `json:"full,omitempty"`
	// Servers is how many can hold it at once, if that is known, and Busy is how many did on average.
	Servers float64 `json:"servers,omitempty"`
	Busy    float64 `json:"busy"`
	// FullAt is the rate, in requests a second, at which it would be full, if that can be predicted.
	FullAt float64 `json:"full_at,omitempty"`
	// DemandMS is how long a request holds one of its servers, without any queue.
	DemandMS float64 `json:"demand_ms,omitempty"`
	// Database is the address of the server that it is within, or that a pool's connections go to.
	Database string   `json:"database,omitempty"`
	Holders  []Holder `json:"holders"` // the largest first
}

// Holder is one line's share of the demand on a resource.
type Holder struct {
	// What is set in place of a Site for work that has no line, and Finding if this row is a finding's whole cause.
	What    string `json:"what,omitempty"`
	Finding string `json:"finding,omitempty"`
	Site
	// Spread says that the share is of several lines, and that Site is only the largest.
	Spread    bool    `json:"spread,omitempty"`
	Route     string  `json:"route,omitempty"`
	Statement string  `json:"statement,omitempty"`
	Share     float64 `json:"share"`
}

func resourcesOf(m *model.Model, found rules.Result) []Resource {
	all := slices.Clone(m.Resources)
	for _, r := range m.Bottlenecks {
		if !slices.Contains(all, r) {
			all = append(all, r)
		}
	}
	order := func(r *model.Resource) float64 {
		switch {
		case r == found.Resource:
			return 0
		case r.Full:
			return 0.5
		}
		return m.Headroom(r)
	}
	slices.SortStableFunc(all, func(a, b *model.Resource) int { return cmp.Compare(order(a), order(b)) })
	var resources []Resource
	for _, r := range all[:min(len(all), maxResources)] {
		resource := Resource{
			ID: r.ID, Name: r.Name, Kind: r.Kind, Full: r.Full &&
				r.Kind != model.Latency, Servers: r.Servers, Busy: r.Busy,
			Holders: holdersOf(m, r, found),
		}
		if headroom := m.Headroom(r); !math.IsInf(headroom, 1) && !m.Rateless && r.Kind != model.Latency {
			// Requests often get cheaper as the rate rises, but a plan must not count on that.
			if r.IsCPU() && r.Busy > 0 {
				headroom = min(headroom, max(r.Servers/r.Busy, 1))
			}
			resource.FullAt = math.Round(headroom * m.Loaded.Observation.Rate)
		}
		if !m.Rateless && r.Kind != model.Latency {
			resource.DemandMS = 1e3 * m.DemandOf(r)
		}
		for _, s := range m.Servers {
			if r.Server == s || slices.Contains(m.PoolsOf(s), r) && s.IsReachedDirectly(r) {
				resource.Database = s.Address
			}
		}
		resources = append(resources, resource)
	}
	return resources
}

// holdersOf sums a resource's demands by line. The first finding's demands make one row, so that its figure is in the
// table even if they are on several lines.
func holdersOf(m *model.Model, r *model.Resource, found rules.Result) []Holder {
	var shares model.Ranking[Holder]
	routes, statements := map[Holder]*model.Ranking[string]{}, map[Holder]*model.Ranking[string]{}
	for _, d := range r.Demands {
		key := holderOf(m, r, d)
		if r == found.Resource && found.IsCause != nil && found.IsCause(d) {
			first := found.Findings[0]
			key = Holder{Finding: first.ID, Site: *cmp.Or(first.Holder, &first.Site), Spread: found.Spread}
		}
		if routes[key] == nil {
			routes[key], statements[key] = new(model.Ranking[string]), new(model.Ranking[string])
		}
		shares.Add(key, r.Weight(d))
		route := d.Route
		if d.Background { // It may share a function with a route, but is no part of that.
			route = ""
		}
		routes[key].Add(route, r.Weight(d))
		if d.Query != nil && (d.Call == nil || d.Call.Statement == "") {
			statements[key].Add(d.Query.Text, r.Weight(d))
		} else if d.Call != nil {
			statements[key].Add(d.Call.Statement, r.Weight(d))
		}
	}
	holders := []Holder{}
	for _, entry := range shares.Sorted() {
		holder := entry.Key
		holder.Share = model.Ratio(entry.Amount, shares.Total)
		if holder.What == "" {
			holder.Route, holder.Statement = routes[entry.Key].Majority(), statements[entry.Key].Majority()
		}
		if holder.Finding != "" || len(holders) < maxHolders && holder.Share >= minHolder {
			holders = append(holders, holder)
		}
	}
	return holders
}

func holderOf(m *model.Model, r *model.Resource, d *model.Demand) Holder {
	switch {
	case d.Unprofiled:
		return Holder{What: "the service"}
	case d.Connects:
		return Holder{What: "opening connections"}
	case len(d.Place.Path) > 0:
		return Holder{Site: m.Site(d.Place)}
	case d.Call != nil:
		return Holder{Site: m.Site(m.CallPlace(d.Call.Path))}
	case d.Query != nil:
		return Holder{Statement: d.Query.Text}
	case r.Kind == model.DatabaseCPU:
		return Holder{What: "other work on its cores"}
	case d.Sample != nil && d.Sample.Activity.Kind == model.Collecting:
		return Holder{What: "garbage collection"}
	case d.Sample != nil && (len(d.Path) == 0 || d.Sample.Activity.Kind == model.Overhead):
		return Holder{What: "the server, the runtime and the kernel"}
	case len(d.Path) > 0:
		return Holder{Site: m.Site(model.Deepest(d.Path))}
	case d.Span != nil:
		return Holder{What: d.Span.Kind.Describe()}
	case r.Kind == model.MachineCPU:
		return Holder{What: "other processes, brunt included"}
	}
	return Holder{What: "unknown"}
}
