package model

import (
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

// Relief is what a fix changes.
type Relief struct {
	// Removes gives the fraction of a demand that the fix removes, on whatever resource. It may be nil.
	Removes func(*Demand) float64
	// Lifts is a resource that stops being a limit, as a pool does that is made large enough. It may be nil.
	Lifts *Resource
}

// Fraction returns a function that removes so much of the demands that match.
func Fraction(fraction float64, match func(*Demand) bool) func(*Demand) float64 {
	return func(d *Demand) float64 {
		if match(d) {
			return fraction
		}
		return 0
	}
}

func (r Relief) removes(d *Demand) float64 {
	if r.Lifts != nil && r.Lifts.WaitsFor(d) {
		return 1
	}
	if r.Removes == nil {
		return 0
	}
	return r.Removes(d)
}

// withWaitsFor adds what follows for other resources. Whoever holds one while waiting for the bottleneck, which may be
// nil, holds it for less time once that has less to do.
func (r Relief) withWaitsFor(bottleneck *Resource) Relief {
	if bottleneck == nil {
		return r
	}
	share := r.Share(bottleneck)
	return Relief{Lifts: r.Lifts, Removes: func(d *Demand) float64 {
		if bottleneck.WaitsFor(d) {
			return max(r.removes(d), share)
		}
		return r.removes(d)
	}}
}

// Share is the part of a resource's demand that the fix removes.
func (r Relief) Share(resource *Resource) float64 { return resource.weighted(r.removes) }

// ShareOf is the part of some demands on a resource that the fix removes: as they are under load, or as the healthy
// step predicts them, whichever is more.
func (r Relief) ShareOf(resource *Resource, match func(*Demand) bool) float64 {
	demands := resource.Select(match)
	busy := func(d *Demand) float64 { return d.Busy }
	return max(meanFraction(demands, resource.Weight, r.removes), meanFraction(demands, busy, r.removes))
}

// Gain is how many times more capacity a fix would give.
type Gain struct {
	Estimate float64 `json:"estimate"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// Predict returns the gain of a fix for the given bottleneck, which may be nil, and in words what would be the limit
// then. The gain is nil if the CPU's demand is not known, since that is what any service runs out of in the end.
func (m *Model) Predict(bottleneck *Resource, relief Relief) (*Gain, string) {
	if m.CPU == nil || m.CPU.Servers == 0 || m.Loaded.Observation.Rate < 1 || m.Rateless {
		return nil, ""
	}
	if m.Loaded.UsedCores() < thresholds.MinMeasurableCores || m.isSlowAtAnyRate() {
		return nil, ""
	}
	relief = relief.withWaitsFor(bottleneck)
	minHeadroom, next := math.Inf(1), (*Resource)(nil)
	for _, r := range m.Resources {
		if r == relief.Lifts {
			continue
		}
		if headroom := m.headroom(r, r == bottleneck, relief); headroom < minHeadroom {
			minHeadroom, next = headroom, r
		}
	}
	if next == nil {
		return nil, ""
	}
	if !next.Full || next.IsCPU() || next == bottleneck {
		minHeadroom /= m.sustainedShare(bottleneck)
	}
	switch {
	case minHeadroom > thresholds.FarGain:
		return gainOf(minHeadroom), next.Name + ", or a limit that this run did not reach"
	case next == bottleneck:
		return gainOf(minHeadroom), "still " + next.Name
	}
	return gainOf(minHeadroom), next.Name
}

// gainOf gives the gain that is likely when the resources that were seen allow so many times the rate.
func gainOf(headroom float64) *Gain {
	estimate := max(headroom, 1)
	if estimate > thresholds.FarGain {
		estimate = thresholds.FarGain * math.Pow(estimate/thresholds.FarGain, thresholds.FarGainExponent)
	}
	// The further the rate is from the one that was measured, the less sure it is.
	spread := thresholds.GainSpread * math.Pow(estimate, thresholds.GainSpreadExponent)
	low := 1 + (estimate-1)/(spread*spread)
	return &Gain{Estimate: roundGain(estimate), Low: roundGain(low), High: roundGain(max(estimate*spread, headroom))}
}

// isSlowAtAnyRate reports whether requests are too slow although nothing is full on average, and no lower rate is known
// to do better. The load is then only what the user chose, and a multiple of it says nothing.
func (m *Model) isSlowAtAnyRate() bool {
	isFull := func(r *Resource) bool {
		stallsOnly := r.Kind == Mutex && m.Stalls() && r.Utilization() < thresholds.LockHeldUnderFullCPU
		return r.Kind != Latency && !stallsOnly
	}
	return m.Healthy == nil && len(m.Bottlenecks) > 0 && !slices.ContainsFunc(m.Bottlenecks, isFull)
}

func roundGain(gain float64) float64 {
	if gain >= 10 {
		return math.Round(gain)
	}
	return math.Round(10*gain) / 10
}

// Headroom is how many times the loaded rate would fill a resource, or +Inf if that is not known.
func (m *Model) Headroom(r *Resource) float64 { return m.headroom(r, r.Full, Relief{}) }

// DemandOf is the seconds for which the mean request holds one of a resource's servers, without any queue.
func (m *Model) DemandOf(r *Resource) float64 {
	if r.Demands == nil {
		return r.Busy / m.Loaded.Rate
	}
	var busy float64
	for _, d := range r.Demands {
		if !d.Background {
			busy += d.Expected
		}
	}
	return busy / m.Loaded.Rate
}

func (m *Model) headroom(r *Resource, full bool, relief Relief) float64 {
	if r.IsCPU() {
		return m.cpuHeadroom(r, relief)
	}
	var all, fixed, scaling float64
	for _, d := range r.Demands {
		weight := r.Weight(d)
		// After a fix the CPU is busy again by the time that the lock is, so its holders are still slowed in part.
		if r.cpuIsFull {
			weight = math.Sqrt(weight * d.Busy)
		}
		all += weight
		left := weight * (1 - relief.removes(d))
		if d.Background {
			fixed += left
		} else {
			scaling += left
		}
	}
	servers := r.Servers
	isUnsaturatedRowLock := r.Kind == RowLock && !full
	switch {
	case isUnsaturatedRowLock && (r.Busy < thresholds.MinLockUse || relief.Share(r) >= thresholds.Majority):
		// A wait now and then may be for many different rows.
		return math.Inf(1)
	case r.Kind == Remote && r.Full && relief.Share(r) >= thresholds.Majority:
		// Its other calls may never have waited for the same thing.
		return math.Inf(1)
	case full || r.Kind == Remote && r.Full:
		// A lock that stalls requests now and then is not full on average.
		if r.Kind != Mutex || !m.Stalls() {
			servers = all
		}
	case r.Kind == Mutex && r.exclusiveHolders() > thresholds.ManyHolders:
		// They are many locks of one type, such as the shards of a map, and their number is unknown.
		return math.Inf(1)
	case servers == 0 && m.hasStandingQueue(r):
		servers = r.Busy
	}
	if servers == 0 || scaling == 0 {
		return math.Inf(1)
	}
	return max((servers-fixed)/scaling, 1)
}

// cpuHeadroom allows for requests getting cheaper as the rate rises. A lightly loaded machine wakes a core, with cold
// caches, for nearly every message, and a busy one handles many at a time. Sustained computing gains nothing from that.
func (m *Model) cpuHeadroom(r *Resource, relief Relief) float64 {
	if r.Servers == 0 {
		return math.Inf(1)
	}
	var fixed, computing, removed float64
	for _, d := range r.Demands {
		left := d.Expected * (1 - relief.removes(d))
		removed += d.Busy - left
		if d.Background {
			fixed += left
		} else if d.isSustained() {
			computing += left
		}
	}
	// Without a profile, nothing shows that any of the service's work would get cheaper.
	if r.Kind == ServiceCPU && r.Demands == nil {
		computing = r.Busy
	}
	messaging := max(r.Busy-removed-fixed-computing, 0)
	usable, idle := max(thresholds.UsableCores*r.Servers, r.Busy), 1-r.Utilization()
	if m.isCPUFull(r) {
		usable, idle = r.Busy, 0
	}
	// Each round comes nearer to the rate at which the cheaper requests fill the cores.
	const rounds = 20
	headroom := 1.0
	for range rounds {
		saving := min(math.Pow(max(headroom, 1), thresholds.BatchingExponent)*(1+thresholds.WakeCost*idle),
			thresholds.MaxSaving)
		headroom = (usable - fixed) / max(computing+messaging/saving, thresholds.MinMeasurableCores)
	}
	return headroom
}

// isSustained reports whether a demand on the CPU is computing, and not the passing of small messages.
func (d *Demand) isSustained() bool {
	if d.Connects || d.Unprofiled {
		return true
	}
	if d.Query != nil {
		return d.Query.Each() == 0 || d.Query.Each() >= thresholds.SlowStatementSeconds
	}
	if d.Call != nil {
		return d.Call.UnloadedEach() >= thresholds.LongComputeSeconds
	}
	return d.Sample != nil && d.Sample.Activity.Kind != Overhead
}

func (m *Model) isCPUFull(r *Resource) bool {
	if r.Kind == MachineCPU {
		return r.Full
	}
	return m.Machine == nil && (m.OutOfCPU() || m.Crowded())
}

// sustainedShare is the part of the loaded rate that a full resource can sustain. In an overload, the routes that don't
// need it still finish at the rate that they come, while the others queue.
func (m *Model) sustainedShare(r *Resource) float64 {
	if r == nil || !r.Full {
		return 1
	}
	if r.IsCPU() {
		var shortfall float64
		for _, d := range r.Demands {
			shortfall += d.Expected - d.Busy
		}
		return r.Busy / (r.Busy + shortfall)
	}
	if r.healthyBusy == 0 {
		return 1
	}
	var expected float64
	for _, d := range r.Demands {
		if !d.Background && !d.Abandoned {
			expected += d.Expected
		}
	}
	return min(max((expected/m.Loaded.Rate)/(r.healthyBusy/m.Healthy.Rate), thresholds.MinSustainedShare), 1)
}

// hasStandingQueue reports whether all of a pool's or a limit's servers were in use, so that Busy is their number.
func (m *Model) hasStandingQueue(r *Resource) bool {
	if r.Kind == Slots {
		return m.Matters(r.Wait)
	}
	return r.Kind == ConnectionPool && (r.Full || r.Wait.Share >= thresholds.QueueDominates)
}
