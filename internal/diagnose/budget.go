package diagnose

import (
	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
)

// minRow is the least share of a request's time, under either load, that gets a row.
const minRow = 0.01

// Budget is where an average request's time goes inside the service.
type Budget struct {
	Process string `json:"process,omitempty"` // if several were observed
	// Rate is zero, as all times are, if requests could not be counted or the times were withheld.
	Rate        float64 `json:"rate"`
	MS          float64 `json:"ms"`
	HealthyRate float64 `json:"healthy_rate,omitempty"` // zero without a healthy step
	HealthyMS   float64 `json:"healthy_ms,omitempty"`
	Rows        []Row   `json:"rows"` // the largest first

	Routes  []Route       `json:"routes,omitempty"`
	Calls   []Call        `json:"calls,omitempty"`
	Slowest []SlowRequest `json:"slowest,omitempty"`
}

// Row is one kind of time at one line.
type Row struct {
	Kind Kind `json:"kind"`
	Site
	Share     float64 `json:"share"`
	MS        float64 `json:"ms"`
	HealthyMS float64 `json:"healthy_ms"`
}

// Place puts the row in words: "waiting for a lock at store.go:41".
func (r Row) Place() string {
	if r.Site == (Site{}) {
		return r.Kind.Describe()
	}
	return r.Kind.Describe() + " at " + r.Site.String()
}

type rowKey struct {
	kind Kind
	site Site
}

// rowOf puts a call's time at the line that a finding would name, and not in the helper that all calls go through.
func rowOf(m *model.Model, t model.Time) rowKey {
	switch {
	case t.Kind.OnCPU() && len(t.Stack) == 0:
		return rowKey{kind: t.Kind}
	case t.Call != nil && len(t.ClassifiedSpan.Path) > 0:
		return rowKey{t.Kind, m.Site(m.CallPlace(t.Call.Path))}
	case t.Outbound || t.Kind == golang.Pool:
		return rowKey{t.Kind, m.Site(m.CallPlace(t.Path))}
	}
	return rowKey{t.Kind, m.Site(model.Deepest(t.Path))}
}

// runsForRequest reports whether a sample is time that the trace has as running. It has system calls apart.
func runsForRequest(sample *model.Sample) bool {
	return sample.OnRequest && !sample.IsCollection() && !golang.SystemCall.In(sample.Stack)
}

func runningRow(m *model.Model, sample *model.Sample) rowKey {
	place := model.Deepest(sample.Path)
	if sample.Call != nil {
		place = m.CallPlace(sample.Call.Path)
	}
	site := m.Site(place)
	site.Function = golang.Enclosing(site.Function) // A one-line closure is on its caller's line.
	return rowKey{golang.Running, site}
}

// rowsOf splits running time among lines by the CPU profile: a trace knows that a goroutine ran, but not where.
func rowsOf(m *model.Model, s *model.Step) model.Ranking[rowKey] {
	var rows, running model.Ranking[rowKey]
	for _, sample := range s.Profile.Samples {
		if runsForRequest(sample) {
			running.Add(runningRow(m, sample), sample.Cores)
		}
	}
	var ran float64
	for _, t := range s.Request {
		if t.Kind == golang.Running && running.Total > 0 {
			ran += t.Amount
		} else {
			rows.Add(rowOf(m, t), t.Amount)
		}
	}
	for _, entry := range running.Entries {
		rows.Add(entry.Key, ran*entry.Amount/running.Total)
	}
	return rows
}

func budgetOf(m *model.Model) *Budget {
	if m.Loaded.Seconds == 0 {
		return nil
	}
	b := &Budget{Routes: routesOf(m), Calls: callsOf(m), Slowest: slowestOf(m)}
	if !m.Rateless {
		b.Rate, b.MS = m.Loaded.Observation.Rate, m.Loaded.Seconds*1e3
	}
	loaded := rowsOf(m, m.Loaded)
	var healthy model.Ranking[rowKey]
	if m.HasHealthyTimes() {
		healthy = rowsOf(m, m.Healthy)
		b.HealthyRate, b.HealthyMS = m.Healthy.Rate, m.Healthy.Seconds*1e3
	}
	for i, entry := range loaded.Sorted() {
		share, before := entry.Amount/loaded.Total, healthy.Of(entry.Key)
		if i == 0 || share >= minRow || before > minRow*healthy.Total {
			row := Row{
				Kind:      entry.Key.kind,
				Site:      entry.Key.site,
				Share:     share,
				MS:        b.MS * share,
				HealthyMS: before * 1e3,
			}
			b.Rows = append(b.Rows, row)
		}
	}
	return b
}

// withholdTimes leaves the shares, and removes what was divided by the request rate.
func (b *Budget) withholdTimes() {
	b.Rate = 0
	b.MS = 0
	b.HealthyRate = 0
	b.HealthyMS = 0
	for i := range b.Rows {
		b.Rows[i].MS, b.Rows[i].HealthyMS = 0, 0
	}
	for i := range b.Calls {
		b.Calls[i].PoolMS = 0
	}
}
