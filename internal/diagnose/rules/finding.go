package rules

import (
	"cmp"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
)

// Finding is one cause.
type Finding struct {
	ID         string `json:"id"`
	Confidence string `json:"confidence"`
	// Share is of a request's time for a wait, and of the service's CPU for CPU and memory.
	Share float64 `json:"share"`
	// Site is the line to change, and Via is the program's frames from there down.
	model.Site
	Via []model.Site `json:"via,omitempty"`
	// Holder is the work that is done under a lock, or by a queue's workers.
	Holder *model.Site `json:"holder,omitempty"`
	// Route and Statement are set where they are known. Route is empty if no one route has most of the cost.
	Route     string `json:"route,omitempty"`
	Statement string `json:"statement,omitempty"`
	// Join says how sure it is that the line sent the statement, for a finding that comes from a database's own
	// figures.
	Join model.Join `json:"join,omitempty"`
	// Indexes has the statements that create the indexes which it advises.
	Indexes []string `json:"indexes,omitempty"`
	// Resource is the id of what it exhausts, and ResourceShare is its part of the demand on that.
	Resource      string  `json:"resource,omitempty"`
	ResourceShare float64 `json:"resource_share,omitempty"`

	Summary  string    `json:"summary"`
	Evidence []string  `json:"evidence"`
	Symptoms []Symptom `json:"symptoms,omitempty"`
	Fix      string    `json:"fix"`
	// Gain is how many times more capacity the fix would give, and MaxGain repeats its High. Next names the resource
	// that would be full then. All are empty where they can't be predicted.
	Gain    *model.Gain `json:"gain,omitempty"`
	MaxGain float64     `json:"max_gain,omitempty"`
	Next    string      `json:"next,omitempty"`

	Processes []string `json:"processes,omitempty"` // where it was seen, if several were observed
	Phases    []string `json:"phases,omitempty"`    // when it was seen, in a run with faults
	Source    *Excerpt `json:"source,omitempty"`    // for whoever has the files to fill in

	rank rank
}

// Symptom is a finding that another one explains.
type Symptom struct {
	ID      string `json:"id"`
	Summary string `json:"summary"`
}

// Excerpt is some lines of a source file.
type Excerpt struct {
	FirstLine int      `json:"first_line"`
	Lines     []string `json:"lines"`
}

type rank struct {
	tier        tier
	gain, share float64
}

// SameCause reports whether two findings have the same id, at the same line.
func (f Finding) SameCause(other Finding) bool {
	if f.ID != other.ID || f.Site != other.Site {
		return false
	}
	hasSite := f.Site != model.Site{}
	return hasSite || f.Resource == other.Resource
}

// Compare orders findings with the worst first.
func Compare(a, b Finding) int {
	return cmp.Or(
		cmp.Compare(b.rank.tier, a.rank.tier), cmp.Compare(b.rank.gain, a.rank.gain), cmp.Compare(b.rank.share, a.rank.share),
	)
}

// at starts a cause at a place.
func at(m *model.Model, place model.Place) *cause {
	return &cause{Finding: Finding{Site: m.Site(place), Via: m.Via(place)}}
}

// describeDemands gives a cause the route and the statement that have most of some demands.
func (c *cause) describeDemands(r *model.Resource, demands []*model.Demand) {
	var routes, statements model.Ranking[string]
	for _, d := range demands {
		routes.Add(d.Route, r.Weight(d))
		if d.Call != nil {
			statements.Add(d.Call.Statement, r.Weight(d))
		} else {
			statements.Add(d.Statement, r.Weight(d))
		}
	}
	c.Route, c.Statement = routes.Majority(), statements.Majority()
}

// on ties a cause to its demands on a resource, and to a fix that removes a fraction of them on every resource.
func (c *cause) on(r *model.Resource, has func(*model.Demand) bool, fraction float64) {
	c.resource, c.has, c.relief = r, has, &model.Relief{Removes: model.Fraction(fraction, has)}
	if r != nil {
		c.describeDemands(r, r.Select(has))
	}
}
