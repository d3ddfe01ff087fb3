package diagnose

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/observe"
)

// Profiles is what an average request costs, by stack, without the cost of our looking.
type Profiles struct {
	PerSecond bool             // requests could not be counted, so the figures are for a second
	CPU       []observe.Sample // seconds
	Allocated []observe.Sample // bytes
	Waiting   []observe.Sample // seconds off the CPU, as the time budget has them
}

// ProfilesOf is for flame graphs.
func ProfilesOf(o *observe.Observation) Profiles {
	c := newCase(Input{Loaded: o})
	p := Profiles{PerSecond: c.rateless}
	for _, s := range c.cpu.samples {
		p.CPU = append(p.CPU, observe.Sample{Stack: s.Stack, Value: s.Value / c.loaded.rate})
	}
	p.Allocated = slices.DeleteFunc(slices.Clone(c.Loaded.Allocated), func(s observe.Sample) bool { return isObserving(s.Stack) })
	for _, part := range c.loaded.parts {
		if len(part.Stack) > 0 {
			p.Waiting = append(p.Waiting, observe.Sample{Stack: part.Stack, Value: part.seconds})
		}
	}
	return p
}
