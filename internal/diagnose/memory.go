package diagnose

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/stats"
)

// A busy collector has two cures: allocate less, or collect less often. Which
// comes first depends on which is out of the ordinary.
const (
	heavyAllocation = 32 << 10 // bytes a request
	smallHeapGoal   = 64 << 20
	defaultMinGoal  = 4 << 20 // at GOGC=100
)

func (c *evidenceCase) allocChurn(cause *cpuCause, share float64) Finding {
	site := cause.allocated.top().key
	return Finding{
		ID: "alloc-churn", Share: share, Site: site, weight: share,
		Summary: fmt.Sprintf("%s of the CPU goes to allocating and collecting the %s a request that %s makes, most of it at %s.",
			stats.FormatShare(share), stats.FormatBytes(cause.allocated.total), shortName(cause.function), site),
		Evidence: append(c.cpuEvidence(share), c.collectorEvidence()...),
		Fix:      fmt.Sprintf("Allocate less at %s: size slices and maps once, append into one buffer, and reuse buffers across requests with a sync.Pool of pointers.", site),
	}
}

func (c *evidenceCase) collectorEvidence() []string {
	evidence := []string{fmt.Sprintf("the service allocates %s a request, and the collector takes %s of the CPU",
		stats.FormatBytes(c.cpu.allocated), stats.FormatShare(c.cpu.collector/c.cpu.total))}
	if m := c.Loaded.Memory; m != nil {
		evidence = append(evidence, fmt.Sprintf("it collects %s times a second, with %s live and a goal of %s",
			stats.FormatNumber(m.CyclesPerSecond), stats.FormatBytes(m.LiveBytes), stats.FormatBytes(m.GoalBytes)))
	}
	return evidence
}

func (c *evidenceCase) gcTooFrequent() []Finding {
	m, share := c.Loaded.Memory, c.cpu.collector/c.cpu.total
	if m == nil || share < 0.15 || m.CyclesPerSecond < 2 {
		return nil
	}
	lowGOGC := m.GoalBytes < 0.85*defaultMinGoal || m.GoalBytes < 1.55*m.LiveBytes
	if !lowGOGC && (m.GoalBytes > smallHeapGoal || m.CyclesPerSecond < 10) {
		return nil
	}
	// Room for a quarter of a second's allocation, within reason.
	room := min(max(c.cpu.allocated*c.Loaded.Rate/4, 2*m.LiveBytes, 32<<20), max(256<<20, 2*m.LiveBytes))
	gogc := min(100*int(room/max(m.LiveBytes, defaultMinGoal)), 1600)
	f := Finding{
		ID: "gc-too-frequent", Share: share, weight: share,
		Summary:  fmt.Sprintf("%s of the CPU goes to garbage collection, which runs %s times a second because the heap is small.", stats.FormatShare(share), stats.FormatNumber(m.CyclesPerSecond)),
		Evidence: c.collectorEvidence(),
		Fix: fmt.Sprintf("Spend memory to save CPU: GOGC=%d lets the heap grow to about %s. Set GOMEMLIMIT to what the service may really use.",
			gogc, stats.FormatBytes(max(m.LiveBytes*(1+float64(gogc)/100), defaultMinGoal*float64(gogc)/100))),
	}
	switch {
	case lowGOGC:
		f.weight = 1
		f.Summary = fmt.Sprintf("%s of the CPU goes to garbage collection, which runs %s times a second because GOGC or GOMEMLIMIT leaves the heap little room.",
			stats.FormatShare(share), stats.FormatNumber(m.CyclesPerSecond))
	case c.cpu.allocated < heavyAllocation:
		f.weight += c.allocatorShare()
	default:
		f.weight /= 2
	}
	return []Finding{f}
}

// allocatorShare is the share of the CPU that the user's code spends getting memory.
func (c *evidenceCase) allocatorShare() (share float64) {
	for _, cause := range c.cpu.causes {
		share += cause.malloc / c.cpu.total
	}
	return share
}
