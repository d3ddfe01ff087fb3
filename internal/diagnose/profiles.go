package diagnose

import (
	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// Profiles is what an average request costs, by stack, without the cost of observing.
type Profiles struct {
	PerSecond bool              // requests could not be counted, so the figures are for a second
	CPU       []evidence.Sample // seconds
	Allocated []evidence.Sample // bytes
	Waiting   []evidence.Sample // seconds off the CPU, as the time budget has them
}

// ProfilesOf is for flame graphs.
func ProfilesOf(o *evidence.Observation) Profiles {
	m := model.New(Input{Loaded: o})
	p := Profiles{PerSecond: m.Rateless}
	for _, sample := range m.Loaded.CPU {
		if !golang.IsObserver(sample.Stack) && !golang.IdleMarking.In(sample.Stack) {
			p.CPU = append(p.CPU, evidence.Sample{Stack: sample.Stack, Value: sample.Value / m.Loaded.Rate})
		}
	}
	for _, sample := range m.Loaded.Allocated {
		if !golang.IsObserver(sample.Stack) {
			p.Allocated = append(p.Allocated, sample)
		}
	}
	for _, t := range m.Loaded.Request {
		if len(t.Stack) > 0 {
			p.Waiting = append(p.Waiting, evidence.Sample{Stack: t.Stack, Value: t.Amount})
		}
	}
	return p
}
