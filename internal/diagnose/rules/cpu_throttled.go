package rules

import (
	"fmt"
	"math"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:      "cpu-throttled",
	Meaning: "The service uses up its cgroup's CPU quota, and is frozen for the rest of each period.",
	Needs:   []*Need{needsProcess, needsKernel},
	// A frozen process waits everywhere.
	Explains: []string{"slow-dependency", "lock-contention", "pool-too-small", "cache-stampede"},
	Knob:     ProcsKnob,
	check:    checkCPUThrottled,
})

func checkCPUThrottled(m *model.Model) []*cause {
	p := m.Loaded.Process
	if p == nil || p.QuotaCores == 0 {
		return nil
	}
	if p.Throttled < thresholds.ThrottledOften && !(m.Overloaded && p.Throttled >= thresholds.ThrottledSometimes) {
		return nil
	}
	c := &cause{tier: hostLimit, explainsAll: true, resource: m.CPU}
	c.Share = min(p.Throttled, 1)
	c.Summary = fmt.Sprintf("The service used up its CPU quota of %s cores, and was frozen, in %s of scheduling periods.",
		number(p.QuotaCores), percent(c.Share))
	c.Evidence = []string{fmt.Sprintf("the service used %.2f cores", p.Cores)}
	c.Fix = "Raise the container's CPU limit."
	const minProcs = 2 // Go itself never goes lower.
	if procs, fitting := m.Loaded.Procs(), max(math.Ceil(p.QuotaCores), minProcs); procs > fitting {
		c.Fix += fmt.Sprintf(" GOMAXPROCS is %.0f, so bursts spend the quota early in each period: set it to %.0f.",
			procs, fitting)
	}
	if m.Machine != nil {
		c.relief = &model.Relief{Lifts: m.CPU}
	}
	return []*cause{c}
}
