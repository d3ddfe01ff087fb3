package limiter

import (
	"math"
	"time"
)

// A collapse is when most work times out. The service may go on doing that work, and any more slows it further. So the
// limit falls to half of a concurrency at which work was timely, and to its minimum if work still times out. The next
// timely answer shows that the backlog is gone, and the limit then returns to that concurrency.

const (
	// futileCollapse is how long the service gets to work off its backlog.
	futileCollapse = 20 * time.Second
	// futileStall is the same for a service that showed no sign of a backlog.
	futileStall = 3 * time.Second
	// lostRunForCollapse is how many requests in a row must time out, once a queue is suspected.
	lostRunForCollapse = 6
)

// recovery is the state of the control from a collapse to the next timely answer.
type recovery struct {
	active bool
	// mayBeStall says that the service went from well to silent with no slowing between. Nothing is refused then, and
	// its next timely answer opens the limit again.
	mayBeStall bool
	since      time.Duration
	// resumeLimit is the limit to return to.
	resumeLimit float64
	// lastTook is the latency of the last late answer.
	lastTook time.Duration
}

// isFutile reports whether the cut has had its time.
func (r recovery) isFutile(now time.Duration) bool {
	if r.mayBeStall {
		return now-r.since > futileStall
	}
	return now-r.since > futileCollapse
}

// isDraining reports whether the service is thought to be working off a backlog.
func (c *control) isDraining() bool { return c.recovery.active && !c.recovery.mayBeStall }

// collapse takes the concurrency at which work timed out, and whether the service slowed before that.
func (c *control) collapse(now time.Duration, concurrency float64, congested bool) {
	if c.recovery.active {
		c.cutToMinimum(now)
		return
	}
	// The limit returns to less than the concurrency that failed.
	lower := max(concurrency/2, shallowestCut*min(c.limit, concurrency))
	mayBeStall := !c.proved && !congested && c.calmRounds >= minCalmRounds
	if c.assumedSlower && c.formerBaseline.latency > 0 {
		// The work was not slower after all.
		c.baseline = c.formerBaseline
	}
	c.recovery = recovery{
		active:      true,
		mayBeStall:  mayBeStall,
		since:       now,
		resumeLimit: math.Floor(min(c.timelyConcurrency, lower)),
	}
	c.proved, c.assumedSlower, c.drifts = true, false, 0
	c.hold = hold{held: !mayBeStall, heldAt: now}
	c.enter(now, holding, math.Floor(c.recovery.resumeLimit/2))
}

func (c *control) cutToMinimum(now time.Duration) { c.enter(now, holding, float64(c.min)) }

// recordTimely is for an answer that met no queue to speak of, with so much in flight.
func (c *control) recordTimely(now time.Duration, concurrency int, took time.Duration) {
	c.cutsAreFutile = false
	if !c.assumedSlower {
		c.timelyConcurrency = max(c.timelyConcurrency, float64(concurrency))
	}
	switch {
	case c.isDraining():
		c.resume(now, took)
	case c.recovery.active:
		c.reopen(now, 2*c.baseline.concurrency)
	}
}

// recordLate is for any other answer. If two in a row take alike while nothing else is sent, the backlog is gone, and
// the work has become slower.
func (c *control) recordLate(now, began, took time.Duration) {
	if c.recovery.active && c.recovery.mayBeStall && began > c.recovery.since {
		// The service is answering again, and its latency was never seen to follow the concurrency.
		c.startOver(now, initialLimit)
		return
	}
	if !c.isDraining() || began < c.changedAt || c.limit > float64(c.min) {
		return
	}
	previous := c.recovery.lastTook
	c.recovery.lastTook = took
	if isAlike(took.Seconds(), previous.Seconds()) {
		c.baseline.latency = took.Seconds()
		c.resume(now, took)
	}
}

// resume ends a recovery. It takes the latency of the answer that showed the backlog to be gone.
func (c *control) resume(now, took time.Duration) {
	c.recovery.active = false
	c.orphans = 0
	if isAlike(took.Seconds(), c.baseline.latency) {
		// The service was idle, so this confirms the baseline.
		c.calmRounds = max(c.calmRounds, minCalmRounds)
	}
	c.enter(now, holding, max(c.limit, c.recovery.resumeLimit))
}

func isAlike(a, b float64) bool {
	const tolerance = 0.1
	return math.Abs(a-b) <= tolerance*b
}

// countLoss takes work of a class that is usually served, whose caller gave up. A short run of such losses is a
// collapse if a queue is suspected already, which is known sooner than the end of a round.
func (l *lane) countLoss(now time.Duration, r *request) {
	c := &l.control
	wasOvertaken := r.sequence < l.newestServed
	// Work that took just as long as the slower work that is being served was lost to its wait in the limiter's queue.
	confirmsSlowerWork := c.assumedSlower && r.waitedLong() && isAlike(r.took.Seconds(), l.servedTook.Seconds())
	leftEarly := r.took <= l.servedTook || confirmsSlowerWork
	if wasOvertaken || leftEarly || c.cutsAreFutile || l.isUnmeasuredSlowLane() {
		return
	}
	if c.recovery.active {
		if r.began > c.recovery.since {
			c.cutToMinimum(now)
		}
		return
	}
	l.lostRun++
	suspected := c.phase != open || l.isCongested() || c.assumedSlower || l.wasFarTooSlow(r)
	if suspected && l.lostRun >= lostRunForCollapse {
		l.lostRun = 0
		c.collapse(now, float64(r.concurrency), l.slowedBeforeLoss() || c.assumedSlower)
	}
}

// slowedBeforeLoss reports whether the service slowed before work was lost. Where latency varies, the last answers
// before a stall are late too, since the slowest calls end last. But the newest work had been quick until then.
func (l *lane) slowedBeforeLoss() bool {
	return l.isCongested() && l.newestLatency > l.usualLatency()
}

// wasFarTooSlow reports whether the service is to blame for lost work. If much of the caller's time went in the
// limiter's queue, it is to blame only at a concurrency well above any that has been timely.
func (l *lane) wasFarTooSlow(r *request) bool {
	timely := l.control.timelyConcurrency
	isUnproved := timely >= fewInFlight && float64(r.concurrency) > suspectRatio*timely
	return r.took > inflatedRatio*l.usualLatency() && (isUnproved || !r.waitedLong())
}
