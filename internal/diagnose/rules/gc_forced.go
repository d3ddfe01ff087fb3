package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:       "gc-forced",
	Meaning:  "The service calls runtime.GC at least once a second, at a cost.",
	Needs:    []*Need{needsCollectorCPU, needsCollector},
	Explains: append([]string{"heap-scan", "background-load"}, allocators...),
	check:    checkGCForced,
})

func checkGCForced(m *model.Model) []*cause {
	memory := m.Loaded.Memory
	isRarelyForced := memory == nil || m.CPU == nil || memory.ForcedPerSecond < 1
	if isRarelyForced || !m.Overloaded && !m.OutOfCPU() {
		return nil
	}
	wait := collectorWait(m)
	if !m.Matters(wait) && collectorShare(m) < thresholds.BusyCollector {
		return nil
	}
	var callers []model.Weighted
	for _, p := range m.Loaded.Spans {
		if golang.ForcedCollection.In(p.Stack) {
			callers = append(callers, model.Weighted{Path: p.Path, Amount: p.Goroutines})
		}
	}
	place, _ := m.CostPlace(callers)
	c := onCollector(m, place, min(memory.ForcedPerSecond/memory.CyclesPerSecond, 1))
	c.Share = max(c.Share, wait.Share)
	c.Summary = fmt.Sprintf("The service forces a garbage collection %s times a second, at %s.",
		number(memory.ForcedPerSecond), c.Site)
	c.Fix = "Remove the call. If it is there to bound memory, set GOMEMLIMIT instead."
	return []*cause{c}
}
