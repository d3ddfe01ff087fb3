package diagnose

import (
	"math"

	"github.com/brunt-dev/brunt/internal/observe"
)

// Whatever a fix removes, each request still needs the rest of its CPU time. So
// the service can't go faster than its cores allow for that rest.

// maxGain returns zero where there is no such bound.
func (c *evidenceCase) maxGain(f Finding) float64 {
	cores := c.cores()
	if p := c.Loaded.Process; f.ID == "cpu-throttled" && p.CoresAllowed > p.QuotaCores {
		return math.Ceil(10*p.CoresAllowed/p.QuotaCores) / 10
	}
	if f.weight >= leaks || f.weight < usesCPU || cores == 0 || len(c.cpu.samples) == 0 || c.Loaded.Rate < 1 {
		return 0
	}
	// A service with time to spare spends much of its CPU falling asleep and waking.
	needed := c.cpu.total - f.frees - c.cpu.sum(func(s observe.Stack) bool {
		return has(s, "runtime.schedule", "runtime.sysmon", "runtime.wakep")
	})
	// Below some ten samples, the profile can't say what is left.
	const resolution = 0.03
	if needed < resolution {
		return 0
	}
	if gain := cores / needed; gain >= 5 {
		return math.Ceil(gain)
	}
	return math.Ceil(10*max(cores/needed, 1)) / 10
}

// procs is GOMAXPROCS, or zero if that is unknown.
func (c *evidenceCase) procs() float64 {
	if a := c.Loaded.Activity; a != nil && a.Procs > 0 {
		return float64(a.Procs)
	}
	return float64(c.Loaded.Procs)
}

// cores is how many the service can use at once, or zero if that is unknown.
func (c *evidenceCase) cores() float64 {
	cores := c.procs()
	if p := c.Loaded.Process; p != nil {
		for _, limit := range []float64{p.CoresAllowed, p.QuotaCores} {
			if limit > 0 && (cores == 0 || limit < cores) {
				cores = limit
			}
		}
	}
	return cores
}
