package diagnose

import (
	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// maxVitals is the length of each list of Vitals.
const maxVitals = 5

// Vitals is what a service is doing, whether or not anything is wrong. Each list has the largest first.
type Vitals struct {
	Cores      float64  `json:"cores"` // in use
	GCShare    float64  `json:"gc_share"`
	Goroutines float64  `json:"goroutines"`
	CPU        []Amount `json:"cpu"`     // shares of it, by the user's function, with its busiest line
	Waiting    []Amount `json:"waiting"` // goroutines, by line
	Live       []Amount `json:"live"`    // bytes, by the line that allocated them
}

// Amount is how much of something is at one place.
type Amount struct {
	Site
	Value float64 `json:"value"`
}

// VitalsOf needs no trace, so it suits a quick look.
func VitalsOf(o *evidence.Observation) *Vitals {
	const minGoroutines = 2
	m := model.New(Input{Loaded: o})
	profile := m.Loaded.Profile
	return &Vitals{
		Cores:      profile.Total,
		GCShare:    model.Ratio(profile.Collector, profile.Total),
		Goroutines: evidence.Sum(o.Goroutines),
		CPU:        busiestFunctions(m),
		Waiting:    largestLines(m, o.Goroutines, minGoroutines),
		Live:       largestLines(m, o.Live, thresholds.MinLeakedExact),
	}
}

func busiestFunctions(m *model.Model) []Amount {
	var functions model.Ranking[string]
	lines := map[string]*model.Ranking[Site]{}
	for _, sample := range m.Loaded.Profile.Samples {
		if len(sample.Path) == 0 || sample.IsCollection() || sample.Activity.Kind == model.Overhead {
			continue
		}
		site := m.SiteOf(sample.Path[0])
		site.Function = golang.Enclosing(site.Function)
		if lines[site.Function] == nil {
			lines[site.Function] = new(model.Ranking[Site])
		}
		functions.Add(site.Function, sample.Cores)
		lines[site.Function].Add(site, sample.Cores)
	}
	amounts := []Amount{}
	for _, entry := range functions.Sorted()[:min(len(lines), maxVitals)] {
		amounts = append(amounts, Amount{lines[entry.Key].Top().Key, entry.Amount / m.Loaded.Profile.Total})
	}
	return amounts
}

func largestLines(m *model.Model, samples []evidence.Sample, minAmount float64) []Amount {
	var sites model.Ranking[Site]
	for _, sample := range samples {
		// Each request has a background reader beside it, which says nothing of its own.
		if len(sample.Stack) == 0 || golang.IsObserver(sample.Stack) || golang.BackgroundRead.In(sample.Stack) {
			continue
		}
		site := m.Site(model.Deepest(model.PathOf(sample.Stack)))
		if site == (Site{}) {
			site.Function = sample.Stack[len(sample.Stack)-1].Func
		}
		sites.Add(site, sample.Value)
	}
	amounts := []Amount{}
	for _, entry := range sites.Sorted() {
		if len(amounts) < maxVitals && entry.Amount >= minAmount {
			amounts = append(amounts, Amount{entry.Key, entry.Amount})
		}
	}
	return amounts
}
