package diagnose

import (
	"github.com/brunt-dev/brunt/internal/observe"
)

// Vitals is what a service is doing, whether or not anything is wrong. Each list
// has the largest first.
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
func VitalsOf(o *observe.Observation) *Vitals {
	const most = 5
	u := newCPUUse(o, knownServers)
	v := &Vitals{Cores: u.total, Goroutines: observe.Sum(o.Goroutines), CPU: []Amount{}}
	if u.total > 0 {
		v.GCShare = u.collector / u.total
	}
	var functions ranking[string]
	busiest := map[string]*cpuCause{}
	for _, cause := range u.causes {
		cores := cause.computing.total + cause.malloc.total
		if functions.add(cause.function, cores); busiest[cause.function] == nil || cause.computing.total > busiest[cause.function].computing.total {
			busiest[cause.function] = cause
		}
	}
	for _, e := range functions.sorted() {
		if len(v.CPU) < most && e.amount > 0 && e.key != "" {
			site := busiest[e.key].site()
			site.Function = e.key
			v.CPU = append(v.CPU, Amount{site, e.amount / u.total})
		}
	}
	bySite := func(samples []observe.Sample, least float64) []Amount {
		var sites ranking[Site]
		for _, s := range samples {
			site := siteOf(s.Stack)
			if site == (Site{}) && len(s.Stack) > 0 {
				site.Function = s.Stack[len(s.Stack)-1].Func
			}
			// Each request has one of those readers beside it, which says nothing of its own.
			if site.Function != "" && !isObserving(s.Stack) && !has(s.Stack, "(*connReader).backgroundRead") {
				sites.add(site, s.Value)
			}
		}
		amounts := []Amount{}
		for _, e := range sites.sorted()[:min(len(sites.entries), most)] {
			if e.amount >= least {
				amounts = append(amounts, Amount{e.key, e.amount})
			}
		}
		return amounts
	}
	const fewSamples = 2 << 20 // bytes
	v.Waiting, v.Live = bySite(o.Goroutines, 2), bySite(o.Live, fewSamples)
	return v
}
