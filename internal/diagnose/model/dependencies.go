package model

import (
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// A small pool and a slow dependency both end in a queue for connections. What tells them apart is how long a call
// takes once it has one: with a small pool that stays level under load, and with a slow dependency it grows.

// isLocal reports whether the dependency may be another process on the service's machine.
func (d Dependency) isLocal() bool {
	if d.Protocol == evidence.ProtocolSQL { // It is within the service, as SQLite is.
		return false
	}
	for _, prefix := range []string{"127.", "[::1]", "localhost:", "/", "@"} {
		if strings.HasPrefix(d.Address, prefix) {
			return true
		}
	}
	return d.Address == ""
}

func (m *Model) callSlowdown() float64 {
	var busy, expected float64
	for _, call := range m.Loaded.Calls {
		if healthy := call.Healthy; healthy != nil && healthy.RoundTrips > 0 {
			busy += call.Busy
			expected += healthy.Each() * call.RoundTrips
		}
	}
	return max(Ratio(busy, expected), 1)
}

func healthyBusy(calls []*Call) float64 {
	var busy float64
	for _, call := range calls {
		if call.Healthy != nil && !call.Background {
			busy += call.Healthy.Busy
		}
	}
	return busy
}

// callDemands has one demand for each call's time, and one for the connections that it makes.
func (m *Model) callDemands(calls []*Call) []*Demand {
	var demands []*Demand
	for _, call := range calls {
		d := Demand{Call: call, Path: call.Path, Route: call.Routes.Majority(), Background: call.Background}
		working := d
		working.Busy, working.Expected = call.Busy, m.expected(call)
		if scale, scaled := m.callScales[call]; scaled {
			working.Busy *= scale.busy
			working.Expected *= scale.expected
		}
		demands = append(demands, &working)
		if call.Connecting > 0 {
			d.Connects, d.Busy, d.Expected = true, call.Connecting, call.Connecting/m.Loaded.slowdown
			demands = append(demands, &d)
		}
	}
	return demands
}

// buildDependencies is given the resources that requests queue for, since a slow dependency fills those first.
func (m *Model) buildDependencies(queues []*Resource) []*Resource {
	var busy Ranking[Dependency]
	for _, call := range m.Loaded.Calls {
		busy.Add(call.Dependency, call.Busy)
	}
	var resources []*Resource
	for _, entry := range busy.Sorted() {
		dependency := entry.Key
		goesThere := func(call *Call) bool { return call != nil && call.Dependency == dependency }
		calls := slices.DeleteFunc(slices.Clone(m.Loaded.Calls), func(call *Call) bool { return !goesThere(call) })
		r := &Resource{
			Kind: Remote, ID: strings.TrimSpace("dependency " + dependency.Name() + " " + dependency.Address),
			Name: dependency.String(), Client: dependency.Client, Demands: m.callDemands(calls), healthyBusy: healthyBusy(calls),
			Wait: m.Measure(func(p *ClassifiedSpan) bool { return goesThere(p.outboundCall()) }),
		}
		r.sumBusy()
		trouble := r.Wait
		for _, queue := range queues {
			var held float64
			for _, d := range queue.Select(func(d *Demand) bool { return goesThere(d.Call) }) {
				held += d.Busy
			}
			if queue.Kind != Mutex && held > thresholds.Majority*queue.Busy {
				trouble = trouble.Plus(queue.Wait)
			}
		}
		// When the CPU is full, responses wait for a processor, and that looks like a slow dependency.
		cpuFull := (m.OutOfCPU() || m.Crowded()) && !m.Starved()
		r.Full = m.Overloaded && !cpuFull && m.hasSlowed(r) && m.Matters(trouble)
		resources = append(resources, r)
	}
	return resources
}

// hasSlowed reports whether calls to a dependency take much longer under load, beyond what a busier machine adds to any
// round trip.
func (m *Model) hasSlowed(r *Resource) bool {
	var expected float64
	for _, d := range r.Demands {
		expected += d.Expected
		if !d.Connects {
			expected += min(d.Expected, thresholds.ContendedSeconds*d.Call.RoundTrips) * (m.contention() - 1)
		}
	}
	return r.Busy > thresholds.Slowdown*expected
}

// DependencyOf returns the resource of the dependency that a call goes to.
func (m *Model) DependencyOf(call *Call) *Resource {
	for _, r := range m.OfResourceKind(Remote) {
		if r.Demands[0].Call.Dependency == call.Dependency {
			return r
		}
	}
	return nil
}
