package diagnose

import (
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/observe"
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
	site, amount := cause.allocatingSite(), "memory"
	if cause.allocated.total > 0 {
		amount = stats.FormatBytes(cause.allocated.total) + " " + c.each()
	}
	return Finding{
		ID: "alloc-churn", Share: share, Site: site, weight: share,
		Summary: fmt.Sprintf("%s of the CPU goes to allocating and collecting the %s that %s makes, most of it at %s.",
			stats.FormatShare(share), amount, shortName(cause.function), site),
		Evidence: append(c.cpuEvidence(share), c.collectorEvidence()...),
		Fix:      fmt.Sprintf("Allocate less at %s: size slices and maps once, append into one buffer, and reuse buffers across requests with a sync.Pool of pointers.", site),
	}
}

func (c *evidenceCase) collectorEvidence() []string {
	evidence := []string{fmt.Sprintf("the collector takes %s of the CPU", stats.FormatShare(c.cpu.collector/c.cpu.total))}
	if c.cpu.allocated > 0 {
		evidence[0] = fmt.Sprintf("the service allocates %s %s, and %s", stats.FormatBytes(c.cpu.allocated), c.each(), evidence[0])
	}
	if m := c.Loaded.Memory; m != nil {
		evidence = append(evidence, fmt.Sprintf("it collects %s times a second, with %s live and a goal of %s",
			stats.FormatNumber(m.CyclesPerSecond), stats.FormatBytes(m.LiveBytes), stats.FormatBytes(m.GoalBytes)))
	}
	return evidence
}

// collectorFindings explains a busy collector by something other than what allocates.
func (c *evidenceCase) collectorFindings() []Finding {
	findings := c.explainCollector()
	for i := range findings {
		findings[i].frees = c.cpu.collector
	}
	return findings
}

func (c *evidenceCase) explainCollector() []Finding {
	m := c.Loaded.Memory
	if m == nil || c.cpu.total == 0 {
		return nil
	}
	share := c.cpu.collector / c.cpu.total
	waiting := c.measure(func(p part) bool { return p.kind == GC })
	switch {
	case m.ForcedPerSecond >= 1 && (c.Strained || c.outOfCPU()) && (c.matters(waiting) || share >= busyCollector):
		return []Finding{c.gcForced(max(share, waiting.share))}
	case m.ForcedPerSecond > m.CyclesPerSecond/2: // no setting would change those
		return nil
	case share < busyCollector || !c.cpuBound() && !c.matters(waiting):
		return nil
	case atMemoryLimit(m):
		return []Finding{c.memoryLimitThrash(share)}
	case c.Loaded.Live == nil && c.Healthy != nil && c.Healthy.Memory != nil && m.LiveBytes > 2*max(c.Healthy.Memory.LiveBytes, smallHeapGoal/2):
		return nil // with no cool-down before it was weighed, the heap is the backlog's
	case m.LiveBytes > smallHeapGoal && !hasLowGOGC(m):
		return []Finding{c.heapScan(share)}
	}
	return c.gcTooFrequent(share)
}

const busyCollector = 0.15 // of the CPU

func hasLowGOGC(m *observe.Memory) bool {
	return m.GoalBytes < 0.85*defaultMinGoal || m.GoalBytes < 1.55*m.LiveBytes
}

// atMemoryLimit has only the goal to go by without the probe: next to no room
// above a large heap is a limit's doing, since nobody sets GOGC that low.
func atMemoryLimit(m *observe.Memory) bool {
	if m.LimitBytes > 0 {
		return hasLowGOGC(m) && m.GoalBytes > 0.7*m.LimitBytes
	}
	return m.LiveBytes > 16<<20 && m.GoalBytes < 1.04*m.LiveBytes
}

func (c *evidenceCase) gcForced(share float64) Finding {
	var callers ranking[Site]
	for _, p := range c.loaded.all {
		if has(p.Stack, "runtime.GC", "runtime/debug.FreeOSMemory") {
			callers.add(p.site, p.Goroutines)
		}
	}
	site := callers.top().key
	return Finding{
		ID: "gc-forced", Share: share, Site: site, weight: rootCause + share,
		Summary:  fmt.Sprintf("The service forces a garbage collection %s times a second, at %s.", stats.FormatNumber(c.Loaded.Memory.ForcedPerSecond), site),
		Evidence: c.collectorEvidence(),
		Fix:      fmt.Sprintf("Remove the call at %s. If it is there to bound memory, set GOMEMLIMIT instead, or use kit/governor.", site),
	}
}

func (c *evidenceCase) memoryLimitThrash(share float64) Finding {
	live := c.Loaded.Memory.LiveBytes
	return Finding{
		ID: "memory-limit-thrash", Share: share, weight: rootCause + share,
		Summary:  fmt.Sprintf("%s of the CPU goes to garbage collection, because the %s that is live leaves no room under the memory limit.", stats.FormatShare(share), stats.FormatBytes(live)),
		Evidence: c.collectorEvidence(),
		Fix:      fmt.Sprintf("Raise GOMEMLIMIT, and the container's memory with it, to at least %s, or keep less in memory. kit/governor tells the service when to shed load instead.", stats.FormatBytes(1.5*live)),
	}
}

func (c *evidenceCase) heapScan(share float64) Finding {
	var holders ranking[Site]
	for _, s := range c.Loaded.Live {
		holders.add(siteOf(s.Stack), s.Value)
	}
	site := holders.top().key
	f := Finding{
		ID: "heap-scan", Share: share, Site: site, weight: usesCPU + share,
		Summary:  fmt.Sprintf("%s of the CPU goes to the collector following the pointers in %s of live heap, most of it allocated at %s.", stats.FormatShare(share), stats.FormatBytes(c.Loaded.Memory.LiveBytes), site),
		Evidence: c.collectorEvidence(),
		Fix:      fmt.Sprintf("Give what %s keeps fewer pointers (values and indexes in place of pointers and strings), or raise GOGC if there is memory to spare, as kit/governor does.", site),
	}
	if site == (Site{}) {
		f.Summary = fmt.Sprintf("%s of the CPU goes to the collector following the pointers in %s of live heap.", stats.FormatShare(share), stats.FormatBytes(c.Loaded.Memory.LiveBytes))
		f.Fix = "Raise GOGC if there is memory to spare. A heap profile shows what could be kept with fewer pointers."
	}
	// What allocates is charged for the collector too, but here each cycle is what costs.
	if c.cpu.collector > c.allocatorShare()*c.cpu.total {
		f.weight = makesWait
	}
	return f
}

func (c *evidenceCase) gcTooFrequent(share float64) []Finding {
	m := c.Loaded.Memory
	lowGOGC := hasLowGOGC(m)
	if m.CyclesPerSecond < 2 {
		return nil
	}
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
		Fix: fmt.Sprintf("Spend memory to save CPU: GOGC=%d lets the heap grow to about %s, or to %d times what is live if that is more. Requests in flight are live, so also set GOMEMLIMIT to what the service may really use. kit/governor does both as the load changes.",
			gogc, stats.FormatBytes(max(m.LiveBytes*(1+float64(gogc)/100), defaultMinGoal*float64(gogc)/100)), 1+gogc/100),
	}
	switch {
	case lowGOGC:
		f.weight = makesWait
		f.Summary = fmt.Sprintf("%s of the CPU goes to garbage collection, which runs %s times a second because GOGC or GOMEMLIMIT leaves the heap little room.",
			stats.FormatShare(share), stats.FormatNumber(m.CyclesPerSecond))
	case c.cpu.allocated < heavyAllocation:
		f.weight += c.allocatorShare()
	case c.Loaded.CPU == nil && !c.rateless: // so no rule can say what allocates
		f.weight /= 2
		return []Finding{f, {
			ID: "alloc-churn", Share: share, weight: share, Evidence: f.Evidence,
			Summary: fmt.Sprintf("The service allocates %s a request, and collecting that takes %s of the CPU.", stats.FormatBytes(c.cpu.allocated), stats.FormatShare(share)),
			Fix:     "Allocate less. To see where, use --build PKG, or give the service net/http/pprof.",
		}}
	default:
		f.weight /= 2
	}
	// The rules on CPU name what allocates. Where they are silent, the symptom must not stand alone.
	findings := []Finding{f}
	for _, cause := range c.cpu.causes {
		if !c.judgesCPU() && c.cpu.allocated >= heavyAllocation && cause.allocated.total > c.cpu.allocated/2 {
			findings = append(findings, c.causeFindings(cause)...)
		}
	}
	return findings
}

// allocatorShare is the share of the CPU that the user's code spends getting memory.
func (c *evidenceCase) allocatorShare() (share float64) {
	for _, cause := range c.cpu.causes {
		share += cause.malloc.total / c.cpu.total
	}
	return share
}

// memoryEvidence adds what connections cost to a finding about memory in use.
func (c *evidenceCase) memoryEvidence(f Finding) []string {
	m := c.Loaded.Memory
	if m == nil || m.ConnectionBytes == 0 || !slices.Contains([]string{"memory-leak", "memory-limit-thrash", "heap-scan"}, f.ID) {
		return nil
	}
	return []string{DescribeConnections(m.Connections, m.ConnectionBytes)}
}

// DescribeConnections puts the memory that was measured for each of so many idle connections in words.
func DescribeConnections(open int, bytes float64) string {
	const projected = 10_000
	return fmt.Sprintf("each of %s idle connections held %s of heap and stack; projected, not measured: %s for %s",
		stats.FormatNumber(float64(open)), stats.FormatBytes(bytes), stats.FormatBytes(projected*bytes), stats.FormatNumber(projected))
}
