package limiter

import (
	"math"
	"time"
)

// While the limit is open, it grows to twice any concurrency at which work was timely, and the control learns the
// baseline.

const (
	// An open round is long enough for its noise to be openNoise, but no longer than maxOpenSamples.
	openNoise      = 0.15
	maxOpenSamples = 64
	// A queue delays the quick work too, which slower work in the mix does not. So a suspicion needs a run of
	// minSlowRun with nothing quicker than the baseline, and up to extraSlowRun more where latency varies. Or it needs
	// suspectFailures of the work to have been given up on.
	minSlowRun      = 5
	extraSlowRun    = 15
	suspectFailures = 0.25
	// Until matureRounds have gone into the baseline, it may be far too low, since the quick work ends first.
	matureRounds = 6
	// A round with more than steadyGrowth times the usual concurrency may be the start of a backlog.
	steadyGrowth = 1.2
	// Once work has been found to have become slower, maxDrifts more gradual rises are accepted without a cut.
	maxDrifts = 3
	// fewInFlight is too little work for a cut to show much.
	fewInFlight = 6
)

// allow raises an open limit.
func (c *control) allow(limit float64) {
	if c.phase == open && limit > c.limit {
		c.limit = c.clamp(limit)
	}
}

// isCalm reports whether the latest work shows no sign of a queue.
func (c *control) isCalm() bool {
	return c.phase == open && c.baseline.latency > 0 && c.slowRun < minSlowRun-1
}

// freeze keeps an open limit from admitting more than is in flight.
func (c *control) freeze(inFlight int) {
	if c.phase == open {
		c.limit = c.clamp(min(c.limit, max(float64(inFlight), initialLimit)))
	}
}

func (c *control) reopen(now time.Duration, limit float64) {
	c.proved, c.decayedAt, c.hold = false, now, hold{}
	c.recovery = recovery{}
	c.enter(now, open, max(limit, float64(c.inFlight), initialLimit))
}

// startOver opens the limit and forgets the baseline, which is then measured as in a cold start.
func (c *control) startOver(now time.Duration, limit float64) {
	c.baseline, c.calmRounds = measurement{}, 0
	c.timelyConcurrency = 0
	c.reopen(now, limit)
}

// assumeSlower takes a rise in latency for slower work, without a full verification.
func (c *control) assumeSlower(m measurement) {
	c.formerBaseline = c.baseline
	c.assumedSlower, c.calmRounds = true, 0
	c.setBaseline(m)
}

func (c *control) decay(now time.Duration) {
	intervals := (now - c.decayedAt) / max(decayInterval, decayLatencies*c.baselineLatency())
	if intervals > 0 {
		inUse := min(c.limit, 2*float64(c.inFlight))
		c.limit = c.clamp(max(c.limit/math.Exp2(float64(intervals)), inUse, initialLimit))
		c.decayedAt = now
	}
}

func (c *control) judgeOpen(now time.Duration, m measurement) {
	if c.baseline.latency == 0 {
		c.spread, c.usualConcurrency = c.round.spread(), m.concurrency
		c.setBaseline(m)
		c.round = round{}
		return
	}
	quickWorkSlowed := c.slowRun >= minSlowRun+int(extraSlowRun*min(c.spread, 1))
	callersLeave := float64(c.round.failed) >= suspectFailures*float64(c.round.count)
	heldBack := c.waiting >= fewInFlight && c.exceeds(m, inflatedRatio)
	suspect := (quickWorkSlowed || callersLeave || heldBack) && c.isSuspect(m)
	wanted := min(c.spread/(openNoise*openNoise), maxOpenSamples)
	if float64(c.round.count) < wanted && !suspect {
		return
	}
	// A round that straddles a change has a spread that is not the service's.
	const minGrowth = 0.05
	c.spread += (min(c.round.spread(), 3*c.spread+minGrowth) - c.spread) / 4
	// The baseline must not follow a backlog up, in which latency and concurrency rise together.
	noWorse := m.latency <= c.baseline.latency*(1+m.noise) || m.concurrency <= c.baseline.concurrency
	isSteady := m.concurrency <= steadyGrowth*c.usualConcurrency || !c.exceeds(m, suspectRatio)
	hasQuickWork := c.slowRun < minSlowRun && isSteady
	c.usualConcurrency += (m.concurrency - c.usualConcurrency) / 4
	// A first baseline that was taken under load is of the same traffic, whichever classes happened to be in it.
	isColdUnderLoad := c.calmRounds == 0 && c.baseline.concurrency >= fewInFlight/2
	isNewWork := 2*c.round.unfamiliar > c.round.count && !isColdUnderLoad
	switch {
	case suspect && isNewWork && !c.assumedSlower:
		// The baseline was measured on other work, such as health checks. This is as good as a cold start.
		c.assumeSlower(m)
		c.allow(2 * m.concurrency)
	case suspect && c.drifts > 0 && c.isGradual(now, m):
		c.drifts--
		c.setBaseline(m)
		c.changedAt = now
	case suspect && (c.waiting >= fewInFlight || m.concurrency > fewInFlight):
		c.startVerification(now, m)
		return
	case suspect:
		// If this is a queue, it will grow, and be suspected again.
		c.setBaseline(m)
	case noWorse || hasQuickWork:
		c.blendBaseline(m)
		c.calmRounds++
	}
	if c.round.queued > 0 {
		c.allow(suspectRatio * m.concurrency)
	}
	c.round = round{}
}

// isGradual reports whether latency has crept up since the last decision, where an overload makes it jump.
func (c *control) isGradual(now time.Duration, m measurement) bool {
	const minLatencies, maxTime = 2, 30 * time.Second
	since := now - c.changedAt
	return since.Seconds() >= minLatencies*m.latency && since < maxTime && !c.exceeds(m, inflatedRatio)
}

// blendBaseline weighs the old and the new by their precision, but lets the old fade.
func (c *control) blendBaseline(m measurement) {
	const minWeight = 0.125
	b := &c.baseline
	weight := minWeight
	if b.noise*b.noise > 0 {
		weight = max(b.noise*b.noise/(b.noise*b.noise+m.noise*m.noise), minWeight)
	}
	b.latency += weight * (m.servedLatency - b.latency)
	b.concurrency += weight * (m.concurrency - b.concurrency)
	b.noise = math.Hypot((1-weight)*b.noise, weight*m.noise)
}
