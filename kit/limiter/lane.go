package limiter

import (
	"cmp"
	"math"
	"time"
)

const (
	// Work is detached once later work has finished, and it has taken detachRatio times the recent latency and at
	// least minDetachAge. It can't be in a queue that the later work went through.
	detachRatio  = 4
	minDetachAge = 100 * time.Millisecond
	// A lane is silent when nothing has been served for silenceRatio times the recent latency, and at least minSilence.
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
	// After maxLateRun late answers in a row, an open limit stops at what is in flight. The control sees them only later,
	// if there is a long poll before them.
	maxLateRun = 12
	// maxExtra is how much work of a far quicker class may be in flight past the limit.
	maxExtra = 4
	// These space the single requests that are sent past the limit to a service that has stopped answering.
	minProbeInterval = 250 * time.Millisecond
	maxProbeInterval = time.Second
	// An abandoned call of maxTimeout or longer is taken for a long poll, unless such work is known to be quick.
	maxTimeout = 10 * time.Second
)

// lane is a limit and its queues, for classes of work that take about as long as each other.
type lane struct {
	index   int8
	control control

	// admitted has the work that has not yet been given to the control. Work leaves it in the order of admission, so that
	// quick work is not over-represented after a change.
	admitted       requestList
	counted        int // the work in flight that is not detached
	extras         int // of that, the work that was admitted past the limit
	sequence, ends uint64
	// The last to be admitted of the work that has been served.
	newestServed      uint64
	newestServedClass *classStats
	newestServedTook  time.Duration
	// endedAt is when work was last served, or was given up on after longer than usual, and lastTook is how long it took.
	endedAt, lastTook time.Duration
	servedAt          time.Duration
	served            int
	lateRun           int // of work that was not timely
	// recent is a moving average of the latency of counted work, or zero.
	recent time.Duration
	mix    mix

	queues   [Critical - Low + 1]queue
	waiting  int
	patience patience
	// waitingSince is when the queues were last empty, and grownAt when the limit last had its chance to grow.
	waitingSince, grownAt, probedAt time.Duration

	// pressureLimit is zero unless there is memory pressure.
	pressureLimit int
	halvedAt      time.Duration
}

func (l *lane) queueOf(p Priority) *queue { return &l.queues[p-Low] }

func (l *lane) limit() int {
	if l.pressureLimit > 0 {
		return min(l.pressureLimit, int(l.control.limit))
	}
	return int(l.control.limit)
}

func (l *lane) detachAge() time.Duration { return max(detachRatio*l.recent, minDetachAge) }

// usualLatency is zero until something has been served.
func (l *lane) usualLatency() time.Duration { return l.scaledLatency(cmp.Or(l.mix.scale, 1)) }

func (l *lane) scaledLatency(scale float64) time.Duration {
	return cmp.Or(time.Duration(scale*float64(l.control.baselineLatency())), l.recent)
}

// isTimely reports whether work that took so long can have met no queue to speak of.
func isTimely(took, usual time.Duration) bool {
	return usual == 0 || took <= usual+max(usual/4, toleratedDelay)
}

// oldestAge is the time that the oldest counted work has been in flight.
func (l *lane) oldestAge(now time.Duration) time.Duration {
	if l.admitted.oldest == nil {
		return 0
	}
	return now - l.admitted.oldest.began
}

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

// isMuchQuicker reports whether a class's work would be gone long before the work that fills the limit. A class that
// has not been seen may be, if that work is not coming back.
func (l *lane) isMuchQuicker(now time.Duration, class *classStats) bool {
	age := l.oldestAge(now)
	if class.latency == 0 {
		return l.control.collapsed || age >= minSilence && now-l.servedAt >= age
	}
	if l.control.collapsed {
		age = max(age, l.lastTook)
	}
	return detachRatio*class.latency < max(l.recent, age)
}

// start records that a request is admitted.
func (l *lane) start(now time.Duration, r *request) {
	l.counted++
	l.sequence++
	r.began, r.sequence, r.endsBefore, r.concurrency = now, l.sequence, l.ends, l.counted
	if r.extra {
		l.extras++
	}
	l.admitted.push(r)
}

// uncount is for work that has ended, or is detached.
func (l *lane) uncount(r *request) {
	l.counted--
	if r.extra {
		l.extras--
	}
}

// finish records that counted work has ended.
func (l *lane) finish(now time.Duration, r *request) {
	if !r.lingers {
		l.uncount(r)
	}
	l.ends++
	if l.hasFailed(r) {
		l.endedAt, l.lastTook = now, r.took
		l.lateRun++
	} else if r.outcome == errored {
		// Errors are not measured, but a flood of them must not hold the limit down.
		l.control.allow(2 * float64(r.concurrency))
	}
	if r.outcome != served {
		return
	}
	l.servedAt = now
	if r.sequence > l.newestServed {
		l.newestServed, l.newestServedClass, l.newestServedTook = r.sequence, r.class, r.took
	}
	if r.extra {
		return
	}
	l.endedAt, l.lastTook = now, r.took
	// However long it took, work that ends before nearly all that it found in flight has not waited behind that.
	const overtakingRatio = 8
	overtookMost := overtakingRatio*(l.ends-r.endsBefore) < uint64(r.concurrency)
	if isTimely(r.took, l.scaledLatency(r.class.scale())) || overtookMost {
		l.control.allow(2 * float64(r.concurrency))
		l.lateRun = 0
	} else {
		l.lateRun++
	}
	if l.lateRun == maxLateRun {
		l.control.freeze(l.counted)
	}
	const memory = 32
	l.served = min(l.served+1, memory)
	l.recent = max(l.recent+(r.took-l.recent)/time.Duration(l.served), 1)
}

// hasFailed reports whether work went unserved because the service was slow. A quick error shows nothing. Nor does a
// caller who leaves early, or whose time went in the limiter's queue, or the usual end of a long poll.
func (l *lane) hasFailed(r *request) bool {
	if r.outcome == errored {
		return l.usualLatency() > 0 && r.took >= max(detachRatio*l.scaledLatency(r.class.scale()), minDetachAge)
	}
	waitedForUs := r.began-r.arrived > r.took/4
	if r.outcome != abandoned || waitedForUs {
		return false
	}
	if usual := l.usualLatency(); usual > 0 {
		return r.took >= usual
	}
	return l.index == 0 && r.took < maxTimeout
}

// isOvertaken reports whether running work should be detached.
func (l *lane) isOvertaken(now time.Duration, r *request) bool {
	// A class is in a slower lane because it is slow, and its own quick work is no measure of it.
	if l.index > 0 && r.class == l.newestServedClass {
		return false
	}
	return r.sequence < l.newestServed && now-r.began >= max(l.detachAge(), detachRatio*l.newestServedTook)
}

// measure gives the control what finished work shows of the service, if anything.
func (l *lane) measure(now time.Duration, r *request) {
	if r.outcome == abandoned && r.took >= l.usualLatency() {
		l.control.addOrphan(now, r.took)
	}
	failed := l.hasFailed(r)
	if r.extra || r.outcome != served && !failed {
		return
	}
	scale := r.class.scale()
	l.mix.record(r, !failed && l.control.isCalm() && r.class.lane == l.index, l.control.spread)
	l.control.add(now, sample{
		began: r.began, took: r.took, scale: scale, concurrency: r.concurrency, failed: failed, queued: r.queued,
		outranMost: l.control.calmRounds < matureRounds && r.took < l.recent/2,
	}, l.counted)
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

// mayProbe reports whether one more request should go past the limit. If the work in flight is stuck, only that shows
// that the service is well again.
func (l *lane) mayProbe(now time.Duration) bool {
	interval := max(l.detachAge(), min(l.lastTook, maxProbeInterval), minProbeInterval)
	return min(now-l.servedAt, now-l.probedAt, l.oldestAge(now)) >= interval
}

// applyPressure halves the limit for each round of work while there is pressure, and restores it afterwards.
func (l *lane) applyPressure(now time.Duration, underPressure bool) {
	switch {
	case !underPressure:
		l.pressureLimit = 0
	case l.pressureLimit == 0:
		l.pressureLimit, l.halvedAt = l.limit(), now
	case now-l.halvedAt >= max(l.recent, minDetachAge):
		l.pressureLimit, l.halvedAt = max(l.pressureLimit/2, l.control.min), now
	}
}

// ahead counts the waiting work of at least that priority.
func (l *lane) ahead(p Priority) int {
	var count int
	for ; p <= Critical; p++ {
		count += l.queueOf(p).len
	}
	return count
}

// timeToServe is about how long a saturated service would take to finish work behind so many others.
func (l *lane) timeToServe(ahead int) time.Duration {
	return l.recent + l.recent*time.Duration(ahead+1)/time.Duration(l.limit())
}

// recordDeparture counts a caller who gave up, unless it would have done so with no queue at all.
func (l *lane) recordDeparture(age time.Duration) {
	if age > l.usualLatency() {
		l.patience.recordDeparture(age)
	}
}

// usefulWait is how long work can wait and still be served before its caller gives up. It reports false while callers
// are not known to.
func (l *lane) usefulWait() (time.Duration, bool) {
	patience := l.patience.median
	margin := max(l.recent+l.recent/4, patience/8)
	return max(patience-margin, patience/4), patience > 0
}
