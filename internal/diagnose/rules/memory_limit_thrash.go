package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:       "memory-limit-thrash",
	Meaning:  "The garbage collector is busy because the live heap leaves no room under GOMEMLIMIT.",
	Needs:    []*Need{needsCollectorCPU, needsCollector},
	Explains: allocators,
	Knob:     CollectorKnob,
	check:    checkMemoryLimitThrash,
})

func checkMemoryLimitThrash(m *model.Model) []*cause {
	if !settingsMatter(m) || !atMemoryLimit(m.Loaded.Memory) {
		return nil
	}
	const room = 1.5
	live := m.Loaded.Memory.LiveBytes
	c := onCollector(m, model.Place{}, thresholds.MaxRemoved)
	c.Summary = fmt.Sprintf("Garbage collection %s, because the %s that is live leaves no room under the memory limit.",
		c.takes(), bytes(live))
	c.Evidence = append(c.Evidence, connectionEvidence(m)...)
	c.Fix = fmt.Sprintf("Raise GOMEMLIMIT, and the container's memory with it, to at least %s, or keep less in memory.",
		bytes(room*live))
	return []*cause{c}
}
