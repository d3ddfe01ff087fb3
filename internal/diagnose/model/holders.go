package model

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// heldWork lists what is done within the sections, as demands on the resource that they hold. skip leaves out the
// waits and the work that are counted some other way.
func (m *Model) heldWork(r *Resource, held sections, skip func(evidence.Stack, *Call) bool) []*Demand {
	demands := m.Loaded.heldWork(held, skip)
	if !m.HasHealthyTimes() {
		return demands
	}
	for _, d := range m.Healthy.heldWork(held, skip) {
		if !d.Background {
			r.healthyBusy += d.Expected
		}
	}
	// Only a call can take longer because of the load on something else.
	for _, d := range demands {
		if d.Call != nil && d.Span != nil && d.Call.Busy > 0 {
			d.Expected = d.Busy * m.expected(d.Call) / d.Call.Busy
		}
	}
	return demands
}

func (s *Step) heldWork(held sections, skip func(evidence.Stack, *Call) bool) []*Demand {
	if len(held) == 0 {
		return nil
	}
	var demands []*Demand
	for _, sample := range s.Profile.Samples {
		section, at := held.find(sample.Stack)
		// The trace has the time in system calls.
		if section == nil || sample.IsCollection() || golang.SystemCall.In(sample.Stack) {
			continue
		}
		if locks := at > 0 && golang.Mutex.Has(sample.Stack[at-1].Func); locks || skip(sample.Stack, sample.Call) {
			continue
		}
		demands = append(demands, &Demand{
			Busy: sample.Cores * s.stretch(), Expected: sample.Cores, Path: sample.Path, Route: sample.Route,
			Background: sample.Background, Sample: sample, Call: sample.Call,
			Section: section, Place: placeWithin(PathOf(sample.Stack), sample.Stack, at),
		})
	}
	for _, p := range s.Spans {
		section, at := held.find(p.Stack)
		if section == nil || p.Kind.OnCPU() || golang.Condition.In(p.Stack) || skip(p.Stack, p.outboundCall()) {
			continue
		}
		for _, t := range s.follow(p, p.Goroutines) {
			demands = append(demands, &Demand{
				Busy: t.Amount, Expected: t.Amount, Path: t.Path, Route: t.Route, Background: p.Background,
				Span: t.ClassifiedSpan, Call: t.outboundCall(), Connects: t.Connects(),
				Section: section, Place: placeWithin(p.Path, p.Stack, at),
			})
		}
	}
	return demands
}

// stretch is how much longer computing takes than its CPU time, since a thread also waits for a core.
func (s *Step) stretch() float64 {
	if s.Process == nil {
		return 1
	}
	return min(1+Ratio(s.Process.RunQueue, s.Process.Cores), thresholds.MaxStretch)
}

// placeWithin returns the place on a path of the program's first frame at or above a frame of the stack.
func placeWithin(path, stack evidence.Stack, at int) Place {
	for _, frame := range stack[at:] {
		i := slices.IndexFunc(path, func(own evidence.Frame) bool {
			return own.Func == frame.Func && own.Line == frame.Line
		})
		if i >= 0 {
			return Place{Path: path, Index: i}
		}
	}
	// A section in middleware is further out than any path goes.
	return Place{Path: path, Index: max(len(path)-1, 0)}
}

// Doing says what some holders are mostly busy with: "encodes JSON".
func Doing(holders []*Demand) string {
	var activities Ranking[string]
	for _, d := range holders {
		activities.Add(d.doing(), d.Expected)
	}
	return activities.Top().Key
}

func (d *Demand) doing() string {
	switch {
	case d.Call != nil && d.Sample == nil:
		return "waits for " + d.Call.Dependency.String()
	case d.Sample != nil:
		return d.Sample.doing(d.Place.Frame())
	case d.Span == nil:
		return "runs"
	}
	p := d.Span
	switch {
	case p.Kind == golang.Pool:
		return "waits for a connection to " + p.Pool.Dependency
	case p.Client != nil:
		return "waits for " + p.Client.Dependency
	case golang.IsInbound(p.Stack):
		return "talks to the client"
	case golang.Fsync.In(p.Stack):
		return "syncs a file to disk"
	case p.Kind == golang.Syscall && golang.FileIO.In(p.Stack):
		return "does file I/O"
	}
	return waitingVerbs[p.Kind]
}

var waitingVerbs = map[golang.Kind]string{
	golang.Network: "waits on the network", golang.Syscall: "makes a system call", golang.Sleep: "sleeps",
	golang.Lock: "waits for a lock", golang.Channel: "waits for another goroutine",
	golang.Running: "runs", golang.Runnable: "waits for a CPU", golang.GC: "collects garbage",
}

func (s *Sample) doing(at evidence.Frame) string {
	switch {
	case s.Decodes:
		return "decodes " + s.Activity.Detail
	case s.Activity.Kind == Serializing:
		return "encodes " + s.Activity.Detail
	}
	i := slices.IndexFunc(s.Stack, func(frame evidence.Frame) bool {
		return frame.Func == at.Func && frame.Line == at.Line
	})
	if i <= 0 || golang.Package(s.Stack[i-1].Func) == "runtime" {
		return "runs"
	}
	return "calls " + golang.ShortName(s.Stack[i-1].Func)
}

// Waits reports whether the holder is off the CPU.
func (d *Demand) Waits() bool { return d.Sample == nil && (d.Span == nil || !d.Span.Kind.OnCPU()) }

// groups is a union-find structure.
type groups[K comparable] map[K]K

func (g groups[K]) root(key K) K {
	for {
		parent, joined := g[key]
		if !joined {
			return key
		}
		key = parent
	}
}

func (g groups[K]) join(a, b K) {
	if a, b := g.root(a), g.root(b); a != b {
		g[b] = a
	}
}

// handoffs lists those of both steps.
func (m *Model) handoffs() []evidence.Handoff {
	var all []evidence.Handoff
	for _, s := range m.steps() {
		if s.Activity != nil {
			all = append(all, s.Activity.Handoffs...)
		}
	}
	return all
}

func (m *Model) steps() []*Step {
	if m.Healthy == nil {
		return []*Step{m.Loaded}
	}
	return []*Step{m.Loaded, m.Healthy}
}

// Passes reports whether the demand's path goes through a line.
func (d *Demand) Passes(line evidence.Frame) bool { return slices.Contains(d.Path, line) }

// Stack returns a whole stack of the demand's, or nil.
func (d *Demand) Stack() evidence.Stack {
	switch {
	case d.Sample != nil:
		return d.Sample.Stack
	case d.Span != nil:
		return d.Span.Stack
	case d.Call != nil:
		return d.Call.Stack
	}
	return nil
}
