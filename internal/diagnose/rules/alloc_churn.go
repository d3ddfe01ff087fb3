package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:       "alloc-churn",
	Meaning:  "Allocating one function's memory, and collecting it, takes much of the CPU.",
	Needs:    []*Need{needsCPUProfile, needsHeapProfiles},
	Explains: []string{"gc-too-frequent", "heap-scan"},
	Knob:     CollectorKnob,
	check:    checkAllocChurn,
})

func checkAllocChurn(m *model.Model) []*cause {
	var causes []*cause
	for _, cost := range cpuCosts(m, model.Computing, model.Calling) {
		if !mostlyMemory(cost) {
			continue
		}
		c := onCPU(m, cost, thresholds.MaxRemoved)
		amount := "memory"
		if cost.Bytes > 0 {
			amount = bytes(cost.Bytes) + " " + each(m)
		}
		c.Summary = fmt.Sprintf("%s allocates %s, %s. With its collection, that %s.",
			golang.ShortName(cost.Function), amount, c.where(), c.takes())
		c.Evidence = append(c.Evidence, collectorEvidence(m)...)
		c.Fix = "Allocate less: size slices and maps once, append into one buffer, " +
			"and reuse buffers across requests with a sync.Pool of pointers."
		if cost.Activity.Kind == model.Calling {
			c.Fix, c.relief.Removes = fewerRowsFix, model.Fraction(thresholds.MuchRemoved, callsOfCost(cost))
		}
		causes = append(causes, c)
	}
	if c := allocatesUnseen(m); c != nil {
		causes = append(causes, c)
	}
	return causes
}

// allocatesUnseen is for a service with no profiles, whose metrics show heavy allocation.
func allocatesUnseen(m *model.Model) *cause {
	allocated := m.Loaded.Profile.Allocated
	allocatesLittle := m.Rateless || allocated < thresholds.HeavyAllocation
	if m.Loaded.CPU != nil || allocatesLittle || !collectsOften(m) || hasLowGOGC(m.Loaded.Memory) {
		return nil
	}
	c := onCollector(m, model.Place{}, thresholds.MaxRemoved)
	c.Summary = fmt.Sprintf("The service allocates %s a request, and collecting that %s.", bytes(allocated), c.takes())
	c.Fix = "Allocate less. A heap profile shows where: let brunt see net/http/pprof, or use --build."
	return c
}
