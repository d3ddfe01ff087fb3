package limiter

import (
	"math"
	"time"
)

// Work that does not come back tells the control nothing: it may be slow, or the service may be collapsing under it.
// This file has the ways in which more is let in meanwhile.

const (
	// A lane is silent when nothing has ended for silenceRatio times the usual latency, and at least minSilence. A
	// saturated service still answers at its full rate, so silence suggests that the work has become slower. If the
	// service answers other work, shortSilence is enough.
	silenceRatio = 3
	minSilence   = 450 * time.Millisecond
	shortSilence = 100 * time.Millisecond
	longSilence  = 2 * time.Second // more than twice the usual latency is always enough
	// Until answers are due, and in a silence, the limit grows to half of a steady flow of arrivals. An overload that
	// is yet to show then does little harm, and a healthy service is one doubling away from all of it. What arrives
	// within burstTime is no steady flow, and could be any multiple of what the service can take.
	steadyShare = 0.5
	// A flow of under smallFlow is likely to be near a small service's knee, which a few calls too many would collapse.
	// While answers are awaited, only smallShare of it is let in.
	smallFlow  = 64
	smallShare = 0.4
	burstTime  = 60 * time.Millisecond
	// If work comes at surgeRatio times its usual rate to a service that has shown contention, a silence is likely to
	// be a shared processor that is full. Growth then pauses from surgePause until surgeSilence.
	surgeRatio   = 2
	surgePause   = 200 * time.Millisecond
	surgeSilence = time.Second
	// Work that was only just timely raises the limit to cautiousGrowth times its concurrency.
	cautiousGrowth = 1.5
	// The limit also doubles in slowDoubling, or in quickDoubling while the service is seen to answer other work.
	slowDoubling  = 400 * time.Millisecond
	quickDoubling = 80 * time.Millisecond
	// If work has waited maxUnprovedWait and no queue in the service has been proved, all of it is let in.
	maxUnprovedWait = 8 * time.Second
	// maxExtra is how much work of a far quicker class may be in flight past the limit.
	maxExtra = 4
	// These space the single requests that are sent past the limit to a service that has stopped answering.
	minProbeInterval = 200 * time.Millisecond
	maxProbeInterval = time.Second
)

func (l *lane) isSilent(now, atLeast time.Duration) bool {
	usual := l.usualLatency()
	// Where latency varies, a few calls in flight can all be slow by chance.
	chance := time.Duration(2 * silenceRatio * min(l.control.spread, 1) / float64(max(l.counted, 1)) * float64(usual))
	enough := silenceRatio*usual + chance
	// A service that was slowing down before it fell silent is more likely to be collapsing.
	if l.isSlowing() {
		enough = max(enough, 2*silenceRatio*l.lastTook)
	}
	enough = min(max(enough, atLeast), 2*usual+chance+longSilence)
	return now-max(l.endedAt, l.busySince) >= enough
}

// grow raises the limit with the passing of time, while work waits and nothing shows a queue in the service.
// answersOthers says that the service has given a timely answer lately, in any lane.
func (l *lane) grow(now time.Duration, answersOthers bool) {
	c := &l.control
	elapsed := now - l.grownAt
	l.grownAt = now
	silence, doubling := minSilence, slowDoubling
	if answersOthers {
		silence, doubling = shortSilence, quickDoubling
	}
	surge := !answersOthers && l.isContendedSurge(now) && !l.awaitsNewWork()
	if surge {
		silence = surgeSilence
	}
	silent := l.isSilent(now, silence)
	if silent && c.phase == holding && !c.recovery.active {
		// The knee was that of other work.
		c.reopen(now, c.limit)
	}
	demand := float64(l.counted + l.waiting)
	if !c.proved && l.longestWait(now) >= maxUnprovedWait {
		c.startOver(now, demand)
	}
	if silent {
		c.allow(min(c.limit*math.Exp2(float64(elapsed)/float64(doubling)), demand))
	}

	// Once the first work that was let in for the flow is due back, its latency decides.
	flowSince := max(l.waitingSince, l.firstServedAt, c.changedAt)
	if flowSince != l.flowSince || now-l.waitingSince < burstTime {
		l.flowSince, l.flow = flowSince, l.counted
	}
	usual := l.usualLatency()
	awaitsAnswers := usual > 0 && isTimely(max(l.oldestAge(now), now-flowSince), usual)
	isPaused := surge && l.isSilent(now, surgePause)
	fellSilent := usual > 0 && l.isSilent(now, shortSilence) && !isPaused
	share := steadyShare
	if !silent && !fellSilent && !c.assumedSlower && l.flow < smallFlow {
		share = smallShare
	}
	if silent || fellSilent || awaitsAnswers {
		c.allow(min(share*float64(l.flow), demand))
	}
}

// isContendedSurge reports whether work comes a good deal faster than usual, to a service that is known to slow down as
// more is in flight.
func (l *lane) isContendedSurge(now time.Duration) bool {
	c := &l.control
	if l.waiting == 0 || c.baseline.latency == 0 || !c.contention.isEvident(c.spread) {
		return false
	}
	usualRate := c.usualConcurrency / c.baseline.latency
	expected := usualRate * (now - l.waitingSince).Seconds()
	return float64(l.joined) > surgeRatio*expected+fewInFlight
}

// awaitsNewWork reports whether the oldest work in flight is of a class that the baseline knows nothing of.
func (l *lane) awaitsNewWork() bool {
	oldest := l.admitted.oldest
	return oldest != nil && oldest.class.latency == 0
}

func (l *lane) longestWait(now time.Duration) time.Duration {
	var longest time.Duration
	for i := range l.queues {
		if oldest := l.queues[i].oldest; oldest != nil {
			longest = max(longest, now-oldest.arrived)
		}
	}
	return longest
}

// limitAfterTimely is twice the concurrency that timely work met. But in a cold start a few quick answers prove little,
// since short work gets through a shared processor however full it is. Then each answer adds only one, as in TCP,
// unless the work is so slow that this would take long.
func (l *lane) limitAfterTimely(now time.Duration, r *request) float64 {
	const slowWork = 1200 * time.Millisecond
	if l.isJustLate(r) {
		return cautiousGrowth * float64(r.concurrency)
	}
	twice := 2 * float64(r.concurrency)
	isCold := l.index == 0 && l.control.calmRounds == 0 && !l.control.assumedSlower
	if isCold && max(l.oldestAge(now), l.recent) < slowWork {
		return min(twice, l.control.limit+1)
	}
	return twice
}

// isJustLate reports whether timely work was still slower than a very even service ever is, as at the start of a queue.
func (l *lane) isJustLate(r *request) bool {
	c := &l.control
	usual := l.scaledLatency(r.class.scale())
	ratio := trialRatio + 3*math.Sqrt(c.spread)
	return c.baseline.latency > 0 && r.took.Seconds() > ratio*usual.Seconds() && r.took > usual+toleratedDelay
}

// isMuchQuicker reports whether a class's work would be gone long before the work that fills the limit. A class that
// has not been served may be, if that work is not coming back.
func (l *lane) isMuchQuicker(now time.Duration, class *classStats) bool {
	age := l.oldestAge(now)
	if class.latency == 0 {
		return class.inFlight == 0 && age >= shortSilence && now-l.servedAt >= age
	}
	if l.control.isDraining() && class.inFlight > 0 {
		return false
	}
	return detachRatio*class.latency < max(l.recent, age)
}

// mayProbe reports whether one more request should go past the limit. If the work in flight is stuck, or is all of a
// slow kind, only that shows that the service can answer.
func (l *lane) mayProbe(now time.Duration) bool {
	interval := min(max(l.detachAge(), l.lastTook, minProbeInterval), maxProbeInterval)
	if l.control.isDraining() {
		interval = max(l.detachAge(), maxProbeInterval)
	}
	isStuck := l.unwanted > 0 || l.oldestAge(now) >= interval
	return isStuck && min(now-l.servedAt, now-l.probedAt) >= interval
}

// probe admits the newest waiting request past the limit, if it is time for that. The newest is the least likely to be
// one of a burst.
func (s *scheduler) probe(now time.Duration, l *lane) {
	if s.inFlight >= s.options.Max || l.pressureLimit > 0 || !l.mayProbe(now) {
		return
	}
	var newest *request
	for i := range l.queues {
		if r := l.queues[i].newest; r != nil && (newest == nil || r.arrived >= newest.arrived) {
			newest = r
		}
	}
	if newest != nil {
		l.probedAt, newest.extra = now, true
		s.admitWaiter(now, newest)
	}
}

// admitCritical lets critical work past a limit that has been cut only for a measurement, once it has waited as long
// as a call takes.
func (s *scheduler) admitCritical(now time.Duration, l *lane) {
	q := l.queueOf(Critical)
	// Beside a small limit, extra work would spoil the measurement.
	if l.control.phase != verifying || !l.control.proved || l.limit() <= maxExtra {
		return
	}
	for q.len > 0 && s.hasExtraPlace(l) && now-q.oldest.arrived >= l.usualLatency() {
		q.oldest.extra = true
		s.admitWaiter(now, q.oldest)
	}
}

// answersOthers reports whether work that began since a lane's queue did has lately been served in good time.
func (s *scheduler) answersOthers(now time.Duration, l *lane) bool {
	return s.timelyBegan > l.waitingSince && now-s.timelyAt < time.Second
}
