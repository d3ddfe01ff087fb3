package limiter

import (
	"cmp"
	"time"
)

const (
	// Work is detached once later work has finished, and it has taken detachRatio times the recent latency and at
	// least minDetachAge. It can't be in a queue that the later work went through.
	detachRatio  = 4
	minDetachAge = 100 * time.Millisecond
	// Work is also detached once maxUnmeasured later requests have ended, since they are kept until it is gone.
	maxUnmeasured = 16 << 10
	// The limit stops growing while the recent latency is inflatedRatio times the usual one.
	inflatedRatio = 2
	// After maxLateRun late answers in a row, an open limit stops at what is in flight. The control sees them only
	// later, if there is a long poll before them.
	maxLateRun = 12
)

// lane is a limit and its queues, for classes of work that take about as long as each other.
type lane struct {
	index   int8
	control control

	// admitted has the work that has not yet been given to the control. Work leaves it in the order of admission, so
	// that quick work is not over-represented after a change.
	admitted requestList
	counted  int // the work in flight that is not detached
	extras   int // the part of counted that was admitted past the limit
	// unwanted is the counted work in this process whose caller has left. releases counts the times that it was let go.
	unwanted       int
	releases       uint64
	sequence, ends uint64
	// The last to be admitted of the work that has been served.
	newestServed      uint64
	newestServedClass *classStats
	newestServedTook  time.Duration
	// newestLatency is a moving average of newestServedTook.
	newestLatency time.Duration
	// endedAt is when work was last served, or was given up on after longer than usual, and lastTook is how long it
	// took.
	endedAt, lastTook time.Duration
	// busySince is when work last came to an empty lane.
	busySince time.Duration
	// These are when work was first served, last served, and last served in good time.
	firstServedAt, servedAt, timelyAt time.Duration
	servedTook                        time.Duration // by the last to be served within the limit
	served                            int           // how many are in the moving average, up to its memory
	lostRun                           int           // the count of work that timed out, since any was served
	lateRun                           int           // the current run of served work that was not timely
	// recent is a moving average of the latency of counted work, or zero.
	recent time.Duration
	mix    mix
	stall  stall

	queues  [Critical - Low + 1]queue
	waiting int
	// flow is the work that was in flight at flowSince, and all that has joined the queues since, but for a burst.
	flow      int
	flowSince time.Duration
	// joined counts the work that has come to the queues since they were last empty.
	joined   int
	patience patience
	// waitingSince is when the queues were last empty, and grownAt when the limit last had its chance to grow.
	waitingSince, grownAt, probedAt time.Duration

	// pressureLimit is zero unless there is memory pressure.
	pressureLimit int
	halvedAt      time.Duration
}

func (l *lane) queueOf(p Priority) *queue { return &l.queues[p-Low] }

func (l *lane) isOverloaded() bool {
	return l.queueOf(Low).overloaded || l.queueOf(Normal).overloaded || l.queueOf(Critical).overloaded
}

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

// start records that a request is admitted.
func (l *lane) start(now time.Duration, r *request) {
	l.counted++
	l.sequence++
	r.began = now
	r.sequence = l.sequence
	r.endsBefore = l.ends
	r.concurrency = l.counted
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

// keepUnwanted goes on counting work whose caller has left, since it still takes the service's time.
func (l *lane) keepUnwanted(r *request) {
	if r.extra {
		l.extras--
	}
	l.unwanted++
	r.release = l.releases
}

// endUnwanted is for detached work that has ended.
func (l *lane) endUnwanted(r *request) {
	if r.lingers && r.release == l.releases {
		l.unwanted--
		l.counted--
	}
}

// finish records that counted work has ended.
func (l *lane) finish(now time.Duration, r *request) {
	if !r.lingers {
		l.uncount(r)
	}
	l.ends++
	r.failed = l.hasFailed(r)
	showsNoQueue := l.control.phase == open && !r.failed && !l.isCongested()
	if showsNoQueue && r.outcome != ignored && !r.waitedLong() {
		r.class.recordOutcome(r.outcome == served)
	}
	if r.outcome == abandoned && r.waitedLong() && l.control.phase == open && l.waiting > 0 {
		// The next in line are about to give up too. Their leaving would pass for a silence of the service, and the
		// limit would grow for it. Newer work stays long enough to be measured.
		l.queueOf(r.priority).startOverload(now)
	}
	gaveUpOnUsualWork := r.outcome == abandoned && r.class.isUsuallyServed() && r.took > l.usualLatency()
	if r.failed || gaveUpOnUsualWork {
		l.endedAt, l.lastTook = now, r.took
		l.countLoss(now, r)
	} else if r.outcome == errored {
		// Errors are not measured, but a flood of them must not hold the limit down.
		l.control.allow(2 * float64(r.concurrency))
	}
	if r.outcome != served {
		return
	}
	answer := sample{began: r.began, took: r.took, scale: r.class.scale(), concurrency: r.concurrency}
	l.control.noteAnswer(now, answer, l.counted+l.waiting)
	r.stalled = l.metStall(now, r)
	l.servedAt, l.lostRun = now, 0
	if r.stalled && !isTimely(r.took, l.usualLatency()) {
		l.endedAt = now
		l.control.allow(2 * float64(r.concurrency))
		return
	}
	if isTimely(r.took, l.usualLatency()) && l.unwanted > 0 {
		// The unwanted work is in nobody's way, and may never end.
		l.counted -= l.unwanted
		l.unwanted = 0
		l.releases++
	}
	if r.sequence > l.newestServed {
		l.newestServed, l.newestServedClass, l.newestServedTook = r.sequence, r.class, r.took
		const newestMemory = 8
		l.newestLatency += (r.took - l.newestLatency) / time.Duration(min(l.served+1, newestMemory))
	}
	if r.extra {
		return
	}
	l.endedAt, l.lastTook, l.servedTook = now, r.took, r.took
	l.firstServedAt = cmp.Or(l.firstServedAt, now)
	// However long it took, work that ends before nearly all that it found in flight has not waited behind that.
	const overtakingRatio = 8
	overtookMost := overtakingRatio*(l.ends-r.endsBefore) < uint64(r.concurrency)
	if isTimely(r.took, l.scaledLatency(r.class.scale())) || overtookMost {
		l.lateRun, l.timelyAt = 0, now
		l.control.recordTimely(now, r.concurrency, r.took)
		// Where work shares a processor, the shortest is timely however much is in flight.
		if l.control.baseline.latency == 0 || l.recent <= inflatedRatio*l.usualLatency()+toleratedDelay {
			l.control.allow(l.limitAfterTimely(now, r))
		}
	} else {
		l.lateRun++
		l.control.recordLate(now, r.began, r.took)
	}
	if l.lateRun == maxLateRun {
		l.control.freeze(l.counted)
	}
	const memory = 32
	l.served = min(l.served+1, memory)
	l.recent = max(l.recent+(r.took-l.recent)/time.Duration(l.served), 1)
}

// isSlowing reports whether the last work to be served was late.
func (l *lane) isSlowing() bool { return l.lateRun > 1 }

// isCongested reports whether the work that is served has slowed a good deal.
func (l *lane) isCongested() bool {
	const congestedRatio = 1.75
	return l.isSlowing() && float64(l.servedTook) >= congestedRatio*float64(l.usualLatency())
}

// hasFailed reports whether work went unserved in a way that a queue in the service would explain. It doesn't if other
// work was timely meanwhile, or if its class is seldom served anyway, as with long polls and impatient callers. Nor
// does it if the caller's time went in the limiter's own queue.
func (l *lane) hasFailed(r *request) bool {
	othersWereTimely := l.timelyAt > r.began && !l.isCongested()
	seldomServed := l.served == 0 || !r.class.isUsuallyServed()
	if othersWereTimely || seldomServed || l.isUnmeasuredSlowLane() || l.control.cutsAreFutile {
		return false
	}
	usual := l.scaledLatency(r.class.scale())
	if r.outcome == errored {
		return r.took >= max(detachRatio*usual, minDetachAge)
	}
	return r.outcome == abandoned && !r.waitedLong() && r.took > usual
}

// isUnmeasuredSlowLane reports whether the lane is for work that other work overtakes, and has no baseline yet. Nothing
// then tells long polls that their callers end from an overload.
func (l *lane) isUnmeasuredSlowLane() bool { return l.index > 0 && l.control.baseline.latency == 0 }

// isOvertaken reports whether running work should be detached.
func (l *lane) isOvertaken(now time.Duration, r *request) bool {
	if l.admitted.len-l.counted > maxUnmeasured {
		return true
	}
	// A class is in a slower lane because it is slow, and its own quick work is no measure of it, within reason.
	isUsualForClass := now-r.began < demoteRatio*max(r.class.latency, time.Second)
	if l.index > 0 && r.class == l.newestServedClass && isUsualForClass {
		return false
	}
	return r.sequence < l.newestServed && now-r.began >= max(l.detachAge(), detachRatio*l.newestServedTook)
}

// measure gives the control what finished work shows of the service, if anything.
func (l *lane) measure(now time.Duration, r *request) {
	if r.outcome == abandoned && r.took >= l.usualLatency() {
		l.control.addOrphan(now, r.took)
	}
	failed := r.failed
	if r.extra || r.stalled || r.outcome != served && !failed && !l.wasSlowBeforeItWasLeft(r) {
		return
	}
	scale := r.class.scale()
	noQueue := !failed && l.waiting == 0 && l.control.isCalm()
	l.mix.record(r, noQueue && r.class.lane == l.index, l.control.spread)
	r.class.measured++
	wasTimely := !failed && isTimely(r.took, l.usualLatency())
	if wasTimely || l.control.baseline.latency == 0 {
		r.class.fitsBaseline = true
	}
	measured := sample{
		began:       r.began,
		took:        r.took,
		scale:       scale,
		concurrency: r.concurrency,
		failed:      failed,
		congested:   l.slowedBeforeLoss(),
		queued:      r.queued,
		unfamiliar:  r.class.isUnfamiliar(),
		outranMost:  l.control.calmRounds < matureRounds && r.took < l.recent/2,
	}
	l.control.add(now, measured, l.counted)
}

// wasSlowBeforeItWasLeft reports whether work that waited long in the queue had also been slow in the service when its
// caller left. Its time is then a lower bound that counts, or a queue in the service would hide behind ours.
func (l *lane) wasSlowBeforeItWasLeft(r *request) bool {
	usual := l.scaledLatency(r.class.scale())
	isSlow := l.control.baseline.latency > 0 && float64(r.took) > suspectRatio*float64(usual)
	return r.outcome == abandoned && r.waitedLong() && isSlow && l.isSlowing() && r.class.isUsuallyServed()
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
