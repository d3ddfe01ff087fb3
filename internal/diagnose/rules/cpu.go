package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// fullCPU returns the CPU that is the limit, the machine's or else the service's, or nil.
func fullCPU(m *model.Model) *model.Resource {
	for _, cpu := range []*model.Resource{m.Machine, m.CPU} {
		if cpu != nil && cpu.Full {
			return cpu
		}
	}
	return nil
}

// anyCPU is fullCPU for a cause that counts even if no CPU is full.
func anyCPU(m *model.Model) *model.Resource {
	if cpu := fullCPU(m); cpu != nil {
		return cpu
	}
	return m.CPU
}

// cpuCosts lists the requests' large costs of some kinds, if CPU is what the service lacks. The collector's work is
// charged to whatever allocates, so a cause ranks above its symptom.
func cpuCosts(m *model.Model, kinds ...model.ActivityKind) []*model.CPUCost {
	if fullCPU(m) == nil && !collectorHoldsUp(m) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.RequestCosts()), func(cost *model.CPUCost) bool {
		large := cost.Cores >= thresholds.CPUCostShare*(m.Loaded.Profile.Total-m.TransientCores())
		return !slices.Contains(kinds, cost.Activity.Kind) || !large || m.OnlyUnderOverload(cost)
	})
}

func mostlyMemory(cost *model.CPUCost) bool { return cost.MemoryCores > cost.Cores/2 }

func computing(s *model.Sample) float64 {
	if s.Memory {
		return 0
	}
	return s.Cores
}

// weightOf picks what places a cost: its computing, or if it is mostly about memory, its allocations.
func weightOf(cost *model.CPUCost) func(*model.Sample) float64 {
	switch {
	case !mostlyMemory(cost):
		return computing
	case cost.Bytes > 0:
		return func(s *model.Sample) float64 { return s.Bytes }
	}
	return func(s *model.Sample) float64 { return s.Cores }
}

// onCPU starts a cause for a cost, whose fix removes a fraction of it.
func onCPU(m *model.Model, cost *model.CPUCost, fraction float64) *cause {
	paths := cost.Paths(weightOf(cost))
	place, share := m.CostPlace(paths)
	c := at(m, place)
	c.spread = len(paths) > 0 && share < thresholds.Majority
	c.Via = append(c.Via, m.Via(cost.Beneath(place))...)
	c.on(anyCPU(m), cost.Has, fraction)
	c.Share = cost.Cores / m.Loaded.Profile.Total
	c.Evidence = []string{describeCores(m, cost.Cores), stateOf(m, c.resource)}
	if spread := describeSpread(m, paths, place); spread != "" {
		c.Evidence = append(c.Evidence, spread)
	}
	return c
}

func describeCores(m *model.Model, cores float64) string {
	if m.Rateless {
		return fmt.Sprintf("this code takes %.2f cores", cores)
	}
	return fmt.Sprintf("this code costs %s of CPU a request", seconds(cores/m.Loaded.Rate))
}

// describeSpread lists the largest lines of a cost that no one line dominates, or returns "".
func describeSpread(m *model.Model, paths []model.Weighted, place model.Place) string {
	const named = 4
	spread := m.Spread(paths, place)
	if len(spread) < thresholds.HelperCallers || spread[0].Amount >= thresholds.Majority {
		return ""
	}
	var lines []string
	for _, entry := range spread[:min(len(spread), named)] {
		lines = append(lines, fmt.Sprintf("%s %s", entry.Key, percent(entry.Amount)))
	}
	return fmt.Sprintf("the cost is spread over %d lines, the largest of which are %s",
		len(spread), strings.Join(lines, ", "))
}

// shareIn is the part of a cost whose stacks have a frame in the set.
func shareIn(cost *model.CPUCost, set golang.Set) float64 {
	var cores float64
	for _, sample := range cost.Samples {
		if set.In(sample.Stack) {
			cores += sample.Cores
		}
	}
	return model.Ratio(cores, cost.Cores)
}

// calleeAt names the function that a line spends most of a cost in, or returns "".
func calleeAt(cost *model.CPUCost, site model.Site) string {
	var callees model.Ranking[string]
	for _, sample := range cost.Samples {
		i := slices.IndexFunc(sample.Stack, func(frame evidence.Frame) bool { return frame.Func == site.Function })
		callee := ""
		if i > 0 && golang.Package(sample.Stack[i-1].Func) != "runtime" {
			callee = golang.ShortName(sample.Stack[i-1].Func)
		}
		callees.Add(callee, computing(sample))
	}
	return callees.Majority()
}
