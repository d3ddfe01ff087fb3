package model

import (
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// OutOfCPU reports whether the service's processors had next to no idle time. Other processes may have taken some of
// it.
func (m *Model) OutOfCPU() bool {
	s := m.Loaded
	if m.hasSpareCPU {
		return false
	}
	if s.Utilization() >= thresholds.ProcessorsFull {
		return true
	}
	wantsAll := s.Process != nil && s.Process.Cores+s.Process.RunQueue >= thresholds.CoresFull*s.Cores()
	return s.Utilization() >= thresholds.ProcessorsNearlyFull && wantsAll
}

// Crowded reports whether the service's cores are all in use, by it and by others such as its database.
func (m *Model) Crowded() bool {
	if machine := m.Loaded.Machine; machine != nil {
		return machine.Busy >= thresholds.CoresFull*machine.Cores && !m.hasSpareCPU
	}
	p, cores := m.Loaded.Process, m.Loaded.Cores()
	if p == nil || cores == 0 || m.Starved() {
		return false
	}
	return p.RunQueue >= thresholds.CrowdedRunQueue*cores && p.Cores+p.RunQueue >= thresholds.CoresFull*cores
}

// Starved reports whether the CPU that the service lacks goes mostly to processes that are not known to work for it.
// What it does with its own part is then no cause.
func (m *Model) Starved() bool {
	p, cores := m.Loaded.Process, m.Loaded.Cores()
	if machine := m.Loaded.Machine; machine != nil && machine.Servers != nil {
		return m.Crowded() && m.otherProcessCores() >= thresholds.Majority*machine.Busy
	}
	if p == nil || p.Cores >= thresholds.StarvedShare*cores {
		return false
	}
	return p.RunQueue > max(thresholds.Slowdown*p.Cores, thresholds.StarvedRunQueue*cores)
}

// CPUBound also takes in a service whose processors idle while the collector stops them, or whose requests compute
// for too long to meet the SLO.
func (m *Model) CPUBound() bool {
	s := m.Loaded
	if m.OutOfCPU() {
		return true
	}
	// With a CPU profile and nothing else, a core's worth is all there is to go by.
	usesCore := s.Profile.Total >= thresholds.ProcessorsFull
	isUntraced := s.Activity == nil || !s.Activity.Traced
	if isUntraced && s.Utilization() == 0 && s.Passive && usesCore {
		return true
	}
	busy := s.Utilization() >= thresholds.ProcessorsBusy
	if s.Seconds == 0 {
		return m.Overloaded && (usesCore || busy)
	}
	// In the closed model nothing falls behind, and a hypervisor's pauses look like idle time. A long queue for a
	// processor still tells.
	queue := m.Measure(OfKind(golang.Runnable))
	if busy && !m.Rateless && queue.Share >= thresholds.QueueDominates &&
		queue.Seconds >= thresholds.LongRunQueueSeconds {
		return true
	}
	onCPU := m.Measure(func(p *ClassifiedSpan) bool { return p.Kind.OnCPU() })
	// Long bursts of computing keep other requests from the processors well before those are full.
	if m.Overloaded && busy && m.Matters(onCPU) {
		return true
	}
	share := onCPU.Share
	if m.Stalls() {
		share = m.Measure(OfKind(golang.Running, golang.GC)).TailShare
	}
	costly := s.Profile.Total >= thresholds.MinCPUBoundCores ||
		onCPU.Seconds >= thresholds.LongComputeSeconds && !m.Rateless
	return m.Overloaded && share >= thresholds.ComputeDominates && costly
}

// UsedCores is how many cores the service used, by the kernel's figures or else by its profile.
func (s *Step) UsedCores() float64 {
	if s.Process != nil {
		return max(s.Process.Cores, s.Profile.Total)
	}
	return s.Profile.Total
}

func (m *Model) buildCPU() {
	s := m.Loaded
	if s.UsedCores() == 0 {
		return
	}
	m.CPU = &Resource{
		Kind: ServiceCPU, ID: "cpu", Name: "the service's CPU", Servers: s.Cores(), Busy: s.UsedCores(),
		waits: OfKind(golang.Runnable),
	}
	for _, sample := range s.Profile.Samples {
		m.CPU.Demands = append(m.CPU.Demands, &Demand{
			Busy: sample.Cores, Expected: sample.Cores * m.shortfall(sample.Call), Path: sample.Path, Route: sample.Route,
			Background: sample.Background, Sample: sample, Call: sample.Call, Connects: sample.Activity.Kind == Connecting,
		})
	}
	m.discountTransient(m.CPU.Demands)
	m.CPU.Wait = m.Measure(m.CPU.waits)
	m.CPU.Full = m.CPUBound() && !m.Starved()
	m.Resources = append(m.Resources, m.CPU)
	if s.Machine == nil {
		m.CPU.Full = m.CPU.Full || m.Overloaded && m.Crowded()
		return
	}
	m.buildMachine()
}

func (m *Model) buildMachine() {
	machine := m.Loaded.Machine
	isCrowded := m.Crowded() && !m.Starved()
	isFull := isCrowded && (m.Overloaded || m.CPU.Full || m.queuesGrew())
	m.Machine = &Resource{
		Kind: MachineCPU, ID: "machine", Name: "the machine's CPU", Servers: machine.Cores, Busy: machine.Busy,
		Wait: m.CPU.Wait, Full: isFull,
	}
	demands := slices.Concat(m.dependencyCPU(), m.CPU.Demands)
	if m.Loaded.Profile.Total == 0 {
		demands = append(demands, &Demand{Busy: m.CPU.Busy, Expected: m.CPU.Busy, Unprofiled: true})
	}
	m.discountTransient(demands)
	rest := machine.Busy
	for _, d := range demands {
		rest -= d.Busy
	}
	m.Machine.Demands = append(demands, &Demand{Busy: max(rest, 0), Expected: max(rest, 0)})
	// Where both are full they are the same cores, and the machine's account is the whole one.
	sameCores := m.CPU.Servers >= machine.Cores
	m.CPU.Full = m.CPU.Full && !(m.Machine.Full && sameCores)
	m.Resources = append(m.Resources, m.Machine)
}

// queuesGrew reports whether requests plainly queue somewhere, though no SLO says that they are too slow.
func (m *Model) queuesGrew() bool {
	return m.Matters(m.Measure(func(p *ClassifiedSpan) bool {
		return p.Outbound || p.Kind == golang.Pool || p.Kind == golang.Runnable
	})) ||
		m.hasUntracedQueue(m.Loaded.Machine.Cores)
}

// hasUntracedQueue reports whether a service with no trace, whose databases are read, had more requests in flight than
// a full resource of so many servers can work on.
func (m *Model) hasUntracedQueue(servers float64) bool {
	return m.Loaded.Seconds == 0 && len(m.Servers) > 0 && m.Loaded.Outstanding > servers+0.5
}

// isTransient reports whether a demand is of a route that ran only under overload. Logins are: each request that queues
// makes the generator start another user.
func (m *Model) isTransient(d *Demand) bool {
	if d.Route == "" || m.Healthy == nil || !m.Healthy.Labelled() || !m.Loaded.Labelled() {
		return false
	}
	if m.transient == nil {
		m.transient = map[string]bool{}
		healthy := map[string]float64{}
		for _, route := range m.Healthy.Activity.Routes {
			healthy[route.Name] = route.PerSecond / m.Healthy.Rate
		}
		for _, route := range m.Loaded.Activity.Routes {
			counted := route.PerSecond*m.Loaded.Activity.Seconds >= thresholds.MinTransientRequests
			m.transient[route.Name] = counted &&
				route.PerSecond/m.Loaded.Rate > thresholds.OverloadOnlyRatio*healthy[route.Name]
		}
	}
	return m.transient[d.Route]
}

func (m *Model) discountTransient(demands []*Demand) {
	for _, d := range demands {
		if m.isTransient(d) {
			d.Expected = 0
		}
	}
}

// TransientCores is the service's CPU that went to routes which ran only under overload. No share or gain counts it.
func (m *Model) TransientCores() float64 {
	return m.Loaded.Profile.Sum(func(s *Sample) bool { return m.isTransient(&Demand{Route: s.Route}) })
}

// yieldToQueues takes the machine for not full if a queue is full by its own demand, and the cores are not quite all
// needed. An overload costs CPU too, in new connections and new users.
func (m *Model) yieldToQueues(queues []*Resource) {
	if m.Machine == nil || !slices.ContainsFunc(queues, m.isFullByDemand) {
		return
	}
	needed := m.Machine.Busy
	for _, d := range m.Machine.Select(m.isTransient) {
		needed -= d.Busy
	}
	if needed < thresholds.CoresExhausted*m.Machine.Servers {
		m.hasSpareCPU, m.Machine.Full, m.CPU.Full = true, false, false
	}
}

// isFullByDemand reports whether requests queue for a resource that would be full even if the CPU slowed nothing down.
func (m *Model) isFullByDemand(r *Resource) bool {
	if !m.HasHealthyTimes() || !m.Matters(r.Wait) || r.Busy == 0 {
		return false
	}
	expected := r.Busy / max(r.Slowdown(), 1)
	if r.Servers == 0 {
		return r.Slowdown() < thresholds.LoadAddsTime && (r.Wait.Share >= thresholds.QueueDominates || !m.CPUBound())
	}
	return expected >= thresholds.FullByDemand*r.Servers
}

// contention is how many times longer short work takes under load than when healthy, for want of a core. It treats the
// machine as a queue whose servers are shared.
func (m *Model) contention() float64 {
	if m.Healthy == nil || m.Healthy.Machine == nil || m.Loaded.Machine == nil {
		return 1
	}
	stretch := func(machine *evidence.Machine) float64 {
		return 1 / max(1-math.Pow(machine.Busy/machine.Cores, machine.Cores), 1.0/thresholds.MaxContention)
	}
	return max(stretch(m.Loaded.Machine)/stretch(m.Healthy.Machine), 1)
}
