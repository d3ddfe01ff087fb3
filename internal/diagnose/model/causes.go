package model

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// CPUCost is the samples that one change would remove: one kind of work wherever it is done, or one function of the
// program's with what it calls.
type CPUCost struct {
	Activity Activity
	// Function is set for Computing and Calling.
	Function string
	Samples  []*Sample
	// Cores is all of it, and MemoryCores the part that goes to getting and collecting memory.
	Cores, MemoryCores float64
	// Bytes is what it allocates, a request.
	Bytes float64

	has map[*Sample]bool
}

func (c *CPUCost) add(sample *Sample) {
	if c.has == nil {
		c.has = map[*Sample]bool{}
	}
	c.has[sample] = true
	c.Samples = append(c.Samples, sample)
	c.Cores += sample.Cores
	c.Bytes += sample.Bytes
	if sample.Memory {
		c.MemoryCores += sample.Cores
	}
}

// Has reports whether a demand is part of the cost.
func (c *CPUCost) Has(d *Demand) bool { return c.has[d.Sample] }

// CPUCosts divides the CPU of the samples that match into costs. It leaves out overhead, and stops at small ones.
func (m *Model) CPUCosts(s *Step, match func(*Sample) bool) []*CPUCost {
	type key struct {
		activity Activity
		line     evidence.Frame
	}
	var costs []*CPUCost
	byKey := map[key]*CPUCost{}
	var computing []*Sample
	for _, sample := range s.Profile.Samples {
		k := key{activity: sample.Activity}
		switch {
		case !match(sample) || k.activity.Kind == Overhead || k.activity.Kind == Collecting:
			continue
		case k.activity.Kind == Computing:
			computing = append(computing, sample)
			continue
		case k.activity.Kind == Calling && sample.Call != nil:
			k.line = m.CallPlace(sample.Call.Path).Frame()
		case k.activity.Kind == Calling:
			k.line = m.CallPlace(sample.Path).Frame()
		}
		if byKey[k] == nil {
			byKey[k] = &CPUCost{Activity: k.activity, Function: golang.Enclosing(k.line.Func)}
			costs = append(costs, byKey[k])
		}
		byKey[k].add(sample)
	}
	return append(costs, m.functionCosts(computing, thresholds.NegligibleShare*s.Profile.Total)...)
}

// functionCosts takes the function with the most CPU beneath it, goes down for as long as one callee has the majority
// of that, and makes a cost of the function where it stops. It repeats with the samples that are left.
func (m *Model) functionCosts(samples []*Sample, minCores float64) []*CPUCost {
	functions := map[*Sample][]string{}
	for _, sample := range samples {
		functions[sample] = m.functionsOf(sample.Path)
	}
	var costs []*CPUCost
	for len(costs) < thresholds.MaxCPUCosts {
		function := costliestFunction(samples, functions)
		cost := &CPUCost{Function: function}
		for _, sample := range samples {
			if slices.Contains(functions[sample], function) {
				cost.add(sample)
			}
		}
		if cost.Cores == 0 || cost.Cores < minCores {
			break
		}
		costs = append(costs, cost)
		samples = slices.DeleteFunc(slices.Clone(samples), func(sample *Sample) bool { return cost.has[sample] })
	}
	return costs
}

// functionsOf lists a path's declared functions, each once, from the deepest up to the first that is middleware.
func (l *Lines) functionsOf(path evidence.Stack) []string {
	var functions []string
	for i, frame := range path {
		if i > 0 && l.IsDispatch(frame) {
			break
		}
		if function := golang.Enclosing(frame.Func); !slices.Contains(functions, function) {
			functions = append(functions, function)
		}
	}
	return functions
}

func costliestFunction(samples []*Sample, functions map[*Sample][]string) string {
	var beneath Ranking[string]
	for _, sample := range samples {
		for _, function := range functions[sample] {
			beneath.Add(function, sample.Cores)
		}
	}
	top := beneath.Top()
	chosen := top.Key
	for range thresholds.MaxCallDepth {
		var callees Ranking[string]
		for _, sample := range samples {
			if i := slices.Index(functions[sample], chosen); i > 0 {
				callees.Add(functions[sample][i-1], sample.Cores)
			}
		}
		callee := callees.Top()
		if callee.Amount < thresholds.Majority*top.Amount {
			break
		}
		chosen = callee.Key
	}
	return chosen
}

// Paths returns the cost's paths, weighted by whatever the function makes of each sample. For one function's cost, each
// path begins at its deepest frame in that function.
func (c *CPUCost) Paths(weight func(*Sample) float64) []Weighted {
	var paths []Weighted
	for _, sample := range c.Samples {
		path := sample.Path
		if c.Activity.Kind == Calling && sample.Call != nil {
			path = sample.Call.Path
		}
		i := slices.IndexFunc(path, func(frame evidence.Frame) bool {
			return golang.Enclosing(frame.Func) == c.Function
		})
		if amount := weight(sample); amount > 0 {
			paths = append(paths, Weighted{Path: path[max(i, 0):], Amount: amount})
		}
	}
	return paths
}

// Beneath returns the costliest whole path through a place that Paths gave, with the place at the cost's function.
func (c *CPUCost) Beneath(place Place) Place {
	var paths pathRanking
	for _, sample := range c.Samples {
		if len(place.Path) > 0 && slices.Contains(sample.Path, place.Path[0]) {
			paths.add(sample.Path, sample.Cores)
		}
	}
	path := paths.top()
	if path == nil {
		return Place{}
	}
	return Place{Path: path, Index: slices.Index(path, place.Path[0])}
}

// RequestCosts divides the CPU that is not background work, under load.
func (m *Model) RequestCosts() []*CPUCost {
	if m.requestCosts == nil {
		m.requestCosts = m.CPUCosts(m.Loaded, func(s *Sample) bool {
			return !s.Background && !m.isTransient(&Demand{Route: s.Route})
		})
	}
	return m.requestCosts
}

// OnlyUnderOverload reports whether a cost was next to absent in the healthy step. It is then an effect of the overload
// and not its cause, as the logins of the new users that a growing queue brings are.
func (m *Model) OnlyUnderOverload(cost *CPUCost) bool {
	if m.Healthy == nil || m.Healthy.Profile.Total < thresholds.MinHealthyCores || cost.Activity.Kind != Computing {
		return false
	}
	healthy := m.Healthy.Profile.Sum(func(s *Sample) bool {
		return slices.ContainsFunc(s.Path, func(frame evidence.Frame) bool {
			return golang.Enclosing(frame.Func) == cost.Function
		})
	})
	return cost.Cores/m.Loaded.Profile.Total > thresholds.OverloadOnlyRatio*healthy/m.Healthy.Profile.Total
}

// JobPlace returns the line at which a background job starts on a cost: the outermost on its costliest path, within
// whatever only schedules the job.
func (l *Lines) JobPlace(cost *CPUCost) Place {
	var paths pathRanking
	for _, sample := range cost.Samples {
		root, _ := golang.RootOf(sample.Stack)
		path := sample.Path
		// A goroutine's own frames are the job. The rest is where it was started.
		if i := slices.IndexFunc(path, func(frame evidence.Frame) bool { return frame.Func == root }); i >= 0 {
			path = path[:i+1]
		}
		paths.add(path, sample.Cores)
	}
	return l.OutermostPlace(Deepest(paths.top()))
}

// OutermostPlace goes up from a place to the first line of its goroutine's work, within whatever only schedules that.
func (l *Lines) OutermostPlace(from Place) Place {
	path := from.Path
	place := Place{Path: path, Index: max(len(path)-1, 0)}
	for i := from.Index + 1; i < len(path); i++ {
		syntax := l.SyntaxOf(path[i])
		if syntax != nil && syntax.Forwards || l.IsDispatch(path[i]) {
			place.Index = i - 1
			break
		}
	}
	return place
}
