package limiter

import (
	"cmp"
	"math"
	"time"
)

// Work that does not come back tells the control nothing. This file has the ways in which more is let in meanwhile.

const (
	// A lane is silent when nothing has been served for silenceRatio times the usual latency, and at least minSilence.
	// A saturated service still answers at its full rate, so silence means that the work has become slower.
	silenceRatio = 3
	minSilence   = 100 * time.Millisecond
	longSilence  = 2 * time.Second // more than twice the usual latency is always enough
	// While nothing shows a queue in the service, the limit doubles in a third of the usual latency, within these bounds.
	minDoubling = 20 * time.Millisecond
	maxDoubling = 80 * time.Millisecond
	// For cautiousWait, or half of the usual latency if that is longer, the limit grows only to half of the demand. An
	// overload that is yet to show then does little harm, and a healthy service is one doubling away from all of it.
	cautiousWait = 500 * time.Millisecond
	// maxExtra is how much work of a far quicker class may be in flight past the limit.
	maxExtra = 4
	// These space the single requests that are sent past the limit to a service that has stopped answering.
	minProbeInterval = 250 * time.Millisecond
	maxProbeInterval = time.Second
)

func (l *lane) isSilent(now time.Duration) bool {
	silence := min(now-l.endedAt, l.oldestAge(now))
	if l.recent == 0 {
		return silence >= cautiousWait
	}
	latency := l.usualLatency()
	// A service that was slowing down before it fell silent is more likely to be collapsing.
	if l.lateRun > 1 {
		latency = max(latency, 2*l.lastTook)
	}
	longEnough := 2*l.usualLatency() + longSilence
	return silence >= min(max(silenceRatio*latency, minSilence), longEnough)
}

// grow raises the limit with the passing of time, while work waits and nothing shows a queue in the service.
func (l *lane) grow(now time.Duration) {
	elapsed := now - l.grownAt
	l.grownAt = now
	usual := l.usualLatency()
	silent := l.isSilent(now)
	// Once the first work that had to wait is due back, its latency decides.
	if !silent && !isTimely(max(l.oldestAge(now), now-l.waitingSince), usual) {
		return
	}
	doubling := min(max(cmp.Or(usual/3, maxDoubling), minDoubling), maxDoubling)
	demand := float64(l.counted + l.waiting)
	if !silent && now-l.waitingSince < max(cautiousWait, usual/2) {
		demand /= 2
	}
	l.control.allow(min(l.control.limit*math.Exp2(float64(elapsed)/float64(doubling)), demand))
}

// isMuchQuicker reports whether a class's work would be gone long before the work that fills the limit. A class that
// has not been seen may be, if that work is not coming back.
func (l *lane) isMuchQuicker(now time.Duration, class *classStats) bool {
	age := l.oldestAge(now)
	if class.latency == 0 {
		return l.control.hold.collapsed || age >= minSilence && now-l.servedAt >= age
	}
	if l.control.hold.collapsed {
		age = max(age, l.lastTook)
	}
	return detachRatio*class.latency < max(l.recent, age)
}

// mayProbe reports whether one more request should go past the limit. If the work in flight is stuck, only that shows
// that the service is well again.
func (l *lane) mayProbe(now time.Duration) bool {
	interval := max(l.detachAge(), min(l.lastTook, maxProbeInterval), minProbeInterval)
	return min(now-l.servedAt, now-l.probedAt, l.oldestAge(now)) >= interval
}

// probe admits one waiting request past the limit, if it is time for that.
func (s *scheduler) probe(now time.Duration, l *lane) {
	if s.inFlight >= s.options.Max || l.pressureLimit > 0 || !l.mayProbe(now) {
		return
	}
	for p := Critical; p >= Low; p-- {
		if q := l.queueOf(p); q.len > 0 {
			l.probedAt = now
			s.admitNext(now, q)
			return
		}
	}
}
