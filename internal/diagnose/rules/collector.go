package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// A busy garbage collector has two cures: allocate less, or collect less often. Which comes first depends on which is
// out of the ordinary.

// allocators is the findings that are charged with the collection that they cause.
var allocators = []string{
	"alloc-churn", "serialization", "repeated-setup", "cpu-hotspot", "sync-logging", "gc-too-frequent",
}

func collectorShare(m *model.Model) float64 {
	return model.Ratio(m.Loaded.Profile.Collector, m.Loaded.Profile.Total)
}

func collectorWait(m *model.Model) model.Wait { return m.Measure(model.OfKind(golang.GC)) }

// collectorHoldsUp reports whether a busy collector is why the service is slow.
func collectorHoldsUp(m *model.Model) bool {
	if m.Loaded.Memory == nil || m.CPU == nil || collectorShare(m) < thresholds.BusyCollector {
		return false
	}
	return fullCPU(m) != nil || m.CPUBound() || m.Matters(collectorWait(m))
}

// settingsMatter reports whether a setting could make a busy collector run less. None changes forced collections.
func settingsMatter(m *model.Model) bool {
	return collectorHoldsUp(m) && m.Loaded.Memory.ForcedPerSecond <= m.Loaded.Memory.CyclesPerSecond/2
}

func hasLowGOGC(memory *evidence.Memory) bool {
	return memory.GoalBytes < thresholds.LowGOGCMinGoal*thresholds.DefaultMinGoal ||
		memory.GoalBytes < thresholds.LowGOGCRoom*memory.LiveBytes
}

func atMemoryLimit(memory *evidence.Memory) bool {
	if memory.LimitBytes > 0 {
		return hasLowGOGC(memory) && memory.GoalBytes > thresholds.NearLimit*memory.LimitBytes
	}
	return memory.LiveBytes > thresholds.MinLimitedHeap && memory.GoalBytes < thresholds.NoRoom*memory.LiveBytes
}

// heapIsBacklog reports whether the heap was weighed with no cool-down, and is mostly the requests that wait.
func heapIsBacklog(m *model.Model) bool {
	if m.Loaded.Live != nil || m.Healthy == nil || m.Healthy.Memory == nil {
		return false
	}
	return m.Loaded.Memory.LiveBytes > max(2*m.Healthy.Memory.LiveBytes, thresholds.SmallHeap)
}

func isCollection(d *model.Demand) bool { return d.Sample != nil && d.Sample.IsCollection() }

// onCollector starts a cause whose fix removes a fraction of the collector's work.
func onCollector(m *model.Model, place model.Place, fraction float64) *cause {
	c := at(m, place)
	c.on(anyCPU(m), isCollection, fraction)
	c.Route = ""
	c.Statement = ""
	c.Share = collectorShare(m)
	c.Evidence = collectorEvidence(m)
	return c
}

func collectorEvidence(m *model.Model) []string {
	text := fmt.Sprintf("the collector takes %s of the service's CPU", percent(collectorShare(m)))
	if allocated := m.Loaded.Profile.Allocated; allocated > 0 {
		text = fmt.Sprintf("the service allocates %s %s, and %s", bytes(allocated), each(m), text)
	}
	memory := m.Loaded.Memory
	if memory == nil {
		return []string{text}
	}
	return []string{text, fmt.Sprintf("the garbage collector runs %s times a second, with %s live and a goal of %s",
		number(memory.CyclesPerSecond), bytes(memory.LiveBytes), bytes(memory.GoalBytes))}
}

// connectionEvidence says what idle connections cost, for a finding about memory in use.
func connectionEvidence(m *model.Model) []string {
	if memory := m.Loaded.Memory; memory != nil && memory.ConnectionBytes > 0 {
		return []string{DescribeConnections(memory.Connections, memory.ConnectionBytes)}
	}
	return nil
}

// DescribeConnections puts the memory that was measured for each of so many idle connections in words.
func DescribeConnections(open int, bytesEach float64) string {
	const projected = 10_000
	return fmt.Sprintf("each of %s idle connections held %s of heap and stack; projected, not measured: %s for %s",
		number(float64(open)), bytes(bytesEach), bytes(projected*bytesEach), number(projected))
}
