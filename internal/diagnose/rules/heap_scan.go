package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:      "heap-scan",
	Meaning: "The garbage collector is busy following the pointers in a large live heap.",
	Needs:   []*Need{needsCollectorCPU, needsCollector, needsLiveHeap},
	Knob:    CollectorKnob,
	check:   checkHeapScan,
})

func checkHeapScan(m *model.Model) []*cause {
	if !settingsMatter(m) || heapIsBacklog(m) {
		return nil
	}
	memory := m.Loaded.Memory
	if memory.LiveBytes <= thresholds.SmallHeap || hasLowGOGC(memory) {
		return nil
	}
	var holders []model.Weighted
	for _, sample := range m.Loaded.Live {
		holders = append(holders, model.Weighted{Path: model.PathOf(sample.Stack), Amount: sample.Value})
	}
	place, _ := m.CostPlace(holders)
	c := onCollector(m, place, thresholds.MaxRemoved)
	c.Evidence = append(c.Evidence, connectionEvidence(m)...)
	c.Summary = fmt.Sprintf("Following the pointers in %s of live heap %s.", bytes(memory.LiveBytes), c.takes())
	c.Fix = "Raise GOGC if there is memory to spare. A heap profile shows what could be kept with fewer pointers."
	if c.Site != (model.Site{}) {
		c.Summary += fmt.Sprintf(" Most of it was allocated at %s.", c.Site)
		c.Fix = "Give that data fewer pointers (values and indexes in place of pointers and strings), " +
			"or raise GOGC if there is memory to spare."
	}
	// What allocates is charged for the collector too, but where marking costs more, each cycle is the trouble.
	allocating := m.Loaded.Profile.Sum(func(s *model.Sample) bool {
		return s.Memory && !s.IsCollection() && s.Activity.Kind != model.Overhead
	})
	if m.Loaded.Profile.Collector > allocating {
		c.explains = allocators
	}
	return []*cause{c}
}
