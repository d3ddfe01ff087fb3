package model

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// ResourceKind is a family of resources.
type ResourceKind string

// The kinds of resource.
const (
	ServiceCPU     ResourceKind = "cpu"
	MachineCPU     ResourceKind = "machine"
	Mutex          ResourceKind = "lock"
	ConnectionPool ResourceKind = "pool"
	Slots          ResourceKind = "queue" // a semaphore, a rate limiter or a set of workers
	Remote         ResourceKind = "dependency"
	// These are within a database.
	DatabaseCPU       ResourceKind = "database"
	RowLock           ResourceKind = "row"
	ServerConnections ResourceKind = "connections"
	// Latency stands in when no resource is full: its demands divide the slow requests' time.
	Latency ResourceKind = "latency"
)

// Resource is something that requests hold, and of which there is only so much.
type Resource struct {
	Kind ResourceKind
	// ID tells it from other resources, and is the same in another run of the same code: "pool db".
	ID string
	// Name puts it in words: `the pool "db"`.
	Name string
	// Servers is how many can hold it at once, or zero if that is unknown. Busy is how many did, on average.
	Servers, Busy float64
	// Wait is requests' time in its queue.
	Wait    Wait
	Demands []*Demand
	// Full says that it is what stops the service at this load.
	Full bool
	// Inferred is set for a Latency whose demands are the databases' own times, and not waits that were traced.
	Inferred bool

	// Client is the library of a pool or a dependency, and Reported is what a pool says of itself. Either may be nil.
	Client   *golang.Client
	Reported *evidence.Pool
	// Queue is set for Slots.
	Queue *Queue
	// Server is set for a resource within a database that brunt could see inside. Waiters is set for a RowLock.
	Server  *Server
	Waiters []*Query
	// WaitPath is where the most requests wait for it.
	WaitPath evidence.Stack

	waits func(*ClassifiedSpan) bool
	// healthyBusy is Busy in the healthy step, without background work. It is zero if that is unknown.
	healthyBusy float64
	// cpuIsFull is set for a lock when the CPU is full, so that its holders' calls are slow for that reason.
	cpuIsFull bool
}

// Demand is one piece of code holding a resource.
type Demand struct {
	// Busy is the mean number of the resource's servers that it held under load. Expected is what the healthy step
	// predicts for that load, where queues don't distort it.
	Busy, Expected float64
	Path           evidence.Stack
	Route          string
	Background     bool

	// Call is set if the holder is calling a dependency, or is that dependency's own work for the call.
	Call *Call
	// Query is set if it is a database's own account of a statement, and ServerCPU if it is a dependency's cores.
	Query     *Query
	ServerCPU bool
	// LockWait is set if it is the holding of a lock within a database.
	LockWait *evidence.LockWait
	// Sample is set if the holder computes, and Part if it waits.
	Sample *Sample
	Span   *ClassifiedSpan
	// Unprofiled says that it is all of the service's CPU, for want of a profile.
	Unprofiled bool
	// Connects says that it is the making of a connection.
	Connects bool
	// Abandoned says that it is connections that were taken and left. Statement is the one that took them, if known.
	Abandoned bool
	Statement string
	// Section is where it took a lock, a slot or a connection that it keeps while it does this. Place is the line
	// within that section.
	Section *Section
	Place   Place
}

// Weight is what a demand counts for on its resource. An overload distorts demands, so the healthy step is mostly the
// better guide. But in a dependency that is full, what takes longer under load is what matters, and a lock may be held
// for long only now and then.
func (r *Resource) Weight(d *Demand) float64 {
	slowedByCPU := r.cpuIsFull && d.Call != nil && d.Span != nil
	if r.Kind == Remote || r.Kind == Mutex && !slowedByCPU {
		return d.Busy
	}
	return d.Expected
}

// Share is the part of the resource's demand that matches.
func (r *Resource) Share(match func(*Demand) bool) float64 {
	return r.weighted(func(d *Demand) float64 {
		if match(d) {
			return 1
		}
		return 0
	})
}

func (r *Resource) weighted(fraction func(*Demand) float64) float64 {
	return meanFraction(r.Demands, r.Weight, fraction)
}

func meanFraction(demands []*Demand, weight, fraction func(*Demand) float64) float64 {
	var part, whole float64
	for _, d := range demands {
		part += fraction(d) * weight(d)
		whole += weight(d)
	}
	return Ratio(part, whole)
}

// Select lists the demands that match.
func (r *Resource) Select(match func(*Demand) bool) []*Demand {
	return slices.DeleteFunc(slices.Clone(r.Demands), func(d *Demand) bool { return !match(d) })
}

// IsCPU reports whether it is the service's cores or the machine's.
func (r *Resource) IsCPU() bool { return r.Kind == ServiceCPU || r.Kind == MachineCPU }

// Utilization is the share of its servers that were held, or zero if their number is unknown.
func (r *Resource) Utilization() float64 { return min(Ratio(r.Busy, r.Servers), 1) }

// Slowdown is how many times longer it is held under load than the healthy step predicts.
func (r *Resource) Slowdown() float64 {
	var busy, expected float64
	for _, d := range r.Demands {
		busy += d.Busy
		expected += d.Expected
	}
	return Ratio(busy, expected)
}

// WaitsFor reports whether a demand on some other resource is a wait for this one.
func (r *Resource) WaitsFor(d *Demand) bool {
	return d.Span != nil && r.waits != nil && r.waits(d.Span)
}

func (r *Resource) sumBusy() {
	r.Busy = 0
	for _, d := range r.Demands {
		r.Busy += d.Busy
	}
}

func (m *Model) buildResources() {
	m.pairCalls()
	m.joinQueries()
	m.Loaded.slowdown = m.callSlowdown()
	m.callScales = m.redisScales()
	m.buildCPU()
	queues := slices.Concat(m.buildLocks(), m.buildPools(), m.buildSlots())
	for _, r := range queues {
		r.Wait, r.WaitPath = m.Measure(r.waits), m.TopPath(r.waits)
	}
	m.yieldToQueues(queues)
	for _, r := range queues {
		lacksCPU := m.OutOfCPU() || m.Crowded()
		r.cpuIsFull = r.Kind == Mutex && m.HasHealthyTimes() && lacksCPU
		r.Full = (m.Matters(r.Wait) || m.isNeverFree(r)) && m.isLimit(r)
	}
	m.Resources = slices.Concat(m.Resources, queues, m.buildDependencies(queues))
	m.Resources = append(m.Resources, m.buildDatabases()...)
	for _, r := range queues {
		r.Full = r.Full && !m.heldUpByAnother(r)
	}
	m.Bottlenecks = slices.DeleteFunc(slices.Clone(m.Resources), func(r *Resource) bool { return !r.Full })
	if len(m.Bottlenecks) == 0 && m.Overloaded && !m.OutOfCPU() {
		m.Bottlenecks = m.buildLatencyBottlenecks()
	}
	m.Resources = append(m.Resources, m.buildConnections()...)
}

// isNeverFree reports whether a lock or a set of workers is held nearly all the time and has a standing queue. It is
// full then, even if more requests wait somewhere else.
func (m *Model) isNeverFree(r *Resource) bool {
	waiters := r.Wait.Seconds * m.Loaded.Rate
	return m.Overloaded && r.Kind != ConnectionPool && r.Utilization() >= thresholds.ProcessorsFull &&
		waiters >= thresholds.StandingQueue*r.Servers
}

// isLimit reports whether a resource with a queue is the limit. When the CPU is full, holders wait for a processor, so
// a queue forms at any lock or pool, and a larger one would gain nothing.
func (m *Model) isLimit(r *Resource) bool {
	if m.isFullByDemand(r) && r.Kind != Mutex {
		return true
	}
	if r.Kind != Mutex {
		inBursts := m.CPUBound() && r.Wait.Share < thresholds.QueueDominates
		return !m.OutOfCPU() && !m.Crowded() && !inBursts || m.Starved() && r.Kind == Slots
	}
	if !m.CPUBound() && !m.Crowded() {
		return true
	}
	// On one processor, computing outside the lock gains nothing.
	computes := r.Share(func(d *Demand) bool { return d.Sample != nil }) > thresholds.Majority
	var held float64
	for _, d := range r.Demands {
		held += r.Weight(d)
	}
	return min(held, r.Busy) >= thresholds.LockHeldUnderFullCPU && !(m.Loaded.Procs() == 1 && computes)
}

// heldUpByAnother reports whether a resource's holders mostly wait for another that is full. Its own queue is then a
// symptom.
func (m *Model) heldUpByAnother(r *Resource) bool {
	for _, other := range m.Resources {
		if other == r || !other.Full {
			continue
		}
		var waiting float64
		for _, d := range r.Select(other.WaitsFor) {
			waiting += d.Busy
		}
		if waiting > thresholds.Majority*r.Busy {
			return true
		}
	}
	return false
}

// Heaviest returns the bottleneck on which the matching demands have the largest share, and that share. It returns
// nil if they have none.
func (m *Model) Heaviest(match func(*Demand) bool) (*Resource, float64) {
	var shares Ranking[*Resource]
	for _, r := range m.Bottlenecks {
		shares.Add(r, r.Share(match))
	}
	top := shares.Top()
	return top.Key, top.Amount
}

// FullOfKind lists the bottlenecks of one kind.
func (m *Model) FullOfKind(kind ResourceKind) []*Resource {
	return slices.DeleteFunc(slices.Clone(m.Bottlenecks), func(r *Resource) bool { return r.Kind != kind })
}

// OfResourceKind lists all the resources of one kind.
func (m *Model) OfResourceKind(kind ResourceKind) []*Resource {
	return slices.DeleteFunc(slices.Clone(m.Resources), func(r *Resource) bool { return r.Kind != kind })
}

// buildLatencyBottlenecks divides the time of requests that are slow although no resource is full. When the machine's
// cores are all in use, a trace shows mostly waits for a core, so it is not used. A database's own statement times are
// still used if unrelated processes are what fills the cores.
func (m *Model) buildLatencyBottlenecks() []*Resource {
	isTraced := m.Loaded.Seconds > 0
	switch {
	case isTraced && !m.Crowded():
		return []*Resource{m.buildLatency()}
	case !isTraced && (!m.Crowded() || m.Starved()):
		return m.buildUntracedLatency()
	}
	return nil
}

func (m *Model) buildLatency() *Resource {
	r := &Resource{Kind: Latency, ID: "latency", Name: "a request's time", Full: true}
	times := m.Loaded.Request
	if m.Stalls() {
		r.Name, times = "the slowest requests' time", m.Loaded.Tail
	}
	for _, t := range times {
		r.Demands = append(r.Demands, &Demand{
			Busy: t.Amount, Expected: t.Amount, Path: t.Path, Route: t.Route, Span: t.ClassifiedSpan,
			Call: t.outboundCall(), Connects: t.Connects(),
		})
	}
	return r
}

// buildUntracedLatency divides the time of requests that could not be traced by what SQL servers say of their own. It
// returns nothing unless their statements take most of that time. When other processes have taken the cores, a request
// also waits for a core at each step, and for a connection behind the statements that were slowed. A smaller share
// will then do, but only for statements that lack an index, since any statement may be slow for want of a core.
func (m *Model) buildUntracedLatency() []*Resource {
	r := &Resource{Kind: Latency, ID: "latency", Name: "a request's time", Full: true, Inferred: true}
	for _, s := range m.Servers {
		if s.Protocol != evidence.ProtocolRedis {
			r.Demands = append(r.Demands, s.workDemands()...)
		}
	}
	r.Demands = r.Select(func(d *Demand) bool { return !d.Background })
	r.sumBusy()

	requests := m.Loaded.Outstanding
	elsewhere := max(requests-r.Busy, 0)
	hasAdvisedIndex := func(d *Demand) bool { return d.Query.Plan != nil && d.Query.Plan.Indexes != nil }
	switch {
	case requests == 0:
		return nil
	case m.Starved() && r.Share(hasAdvisedIndex)*r.Busy >= thresholds.WaitExplains*requests:
		r.Demands = append(r.Demands, &Demand{Busy: elsewhere, Expected: elsewhere / max(r.Slowdown(), 1)})
	case r.Busy >= thresholds.QueueDominates*requests:
		r.Demands = append(r.Demands, &Demand{Busy: elsewhere, Expected: elsewhere})
	default:
		return nil
	}
	return []*Resource{r}
}

func (p *ClassifiedSpan) outboundCall() *Call {
	if p.Outbound {
		return p.Call
	}
	return nil
}

// Arrivals is how many goroutines join a resource's queue, a second.
func (m *Model) Arrivals(r *Resource) float64 {
	var perSecond float64
	for _, p := range m.Loaded.Spans {
		if r.waits != nil && r.waits(p) {
			perSecond += p.PerSecond
		}
	}
	return perSecond
}
