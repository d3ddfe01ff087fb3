package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:      "gc-too-frequent",
	Meaning: "The garbage collector runs often, because GOGC is low or the heap is small.",
	Needs:   []*Need{needsCollectorCPU, needsCollector},
	Knob:    CollectorKnob,
	check:   checkGCTooFrequent,
})

func collectsOften(m *model.Model) bool {
	if !settingsMatter(m) || atMemoryLimit(m.Loaded.Memory) || heapIsBacklog(m) {
		return false
	}
	memory := m.Loaded.Memory
	if hasLowGOGC(memory) {
		return memory.CyclesPerSecond >= thresholds.SomeCycles
	}
	return memory.GoalBytes <= thresholds.SmallHeap && memory.CyclesPerSecond >= thresholds.ManyCycles
}

func checkGCTooFrequent(m *model.Model) []*cause {
	if !collectsOften(m) {
		return nil
	}
	memory := m.Loaded.Memory
	c := onCollector(m, model.Place{}, thresholds.MaxRemoved)
	reason := "the heap is small"
	if hasLowGOGC(memory) {
		reason = "GOGC or GOMEMLIMIT leaves the heap little room"
	}
	// Then the setting is what is out of the ordinary, and whatever allocates only pays for it.
	if hasLowGOGC(memory) || m.Loaded.Profile.Allocated < thresholds.HeavyAllocation {
		c.explains = allocators
	}
	c.Summary = fmt.Sprintf("Garbage collection %s. It runs %s times a second, because %s.",
		c.takes(), number(memory.CyclesPerSecond), reason)
	gogc := gogcFor(m)
	goal := max(memory.LiveBytes*(1+gogc/100), thresholds.DefaultMinGoal*gogc/100)
	c.Fix = fmt.Sprintf("Spend memory to save CPU: GOGC=%.0f lets the heap grow to about %s, or to %.0f times what is live if "+
		"that is more. Requests in flight are live, so also set GOMEMLIMIT to what the service may really use.",
		gogc, bytes(goal), 1+gogc/100)
	return []*cause{c}
}

// gogcFor leaves room for a quarter of a second's allocation, within reason.
func gogcFor(m *model.Model) float64 {
	const minRoom, maxRoom, maxGOGC = 32 << 20, 256 << 20, 1600
	live := m.Loaded.Memory.LiveBytes
	room := max(min(m.Loaded.Profile.Allocated*m.Loaded.Rate/4, maxRoom), 2*live, minRoom)
	return min(100*float64(int(room/max(live, thresholds.DefaultMinGoal))), maxGOGC)
}
