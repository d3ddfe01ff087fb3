package limiter

import (
	"math"
	"time"
)

// A suspected queue is verified by cutting the limit. If latency falls, the cuts go on until it no longer does. If it
// stays, the work has become slower, and the limit opens again. The work that was already in flight at the cut often
// settles the matter sooner.

const (
	// A cut leaves between deepestCut and shallowestCut of the concurrency.
	deepestCut    = 0.4
	shallowestCut = 0.75
	// On a suspicion alone, a small concurrency is cut only to gentleCut.
	gentleCut = 0.67
	// From queueElasticity up, latency is said to follow the concurrency. Below levelElasticity it is level.
	queueElasticity = 0.5
	levelElasticity = 0.25
	// A verification that has proved nothing after verifyLatencies times the latency ends, since it is delaying work.
	verifyLatencies = 6
	minVerification = 100 * time.Millisecond
	// firstSlowSamples is how many of the first slow answers are kept to compare with later ones.
	firstSlowSamples = 4
)

type verification struct {
	// reference is from before the cut. At first it is the round that raised the suspicion, which may have been slow by
	// chance, or have straddled a change. confirmed says that a later round has replaced it.
	reference      measurement
	confirmed      bool
	latest         measurement // the last round from before the cut
	cuts           int
	bestThroughput float64
	openLimit      float64 // from before the first cut
}

func (c *control) startVerification(now time.Duration, m measurement) {
	c.check = verification{openLimit: c.limit}
	c.cut(now, m, max(m.concurrency, float64(c.inFlight)))
}

// cut aims at where the knee would be, but goes far enough for a change to show through the noise.
func (c *control) cut(now time.Duration, m measurement, concurrency float64) {
	c.check.reference = m
	c.check.cuts++
	c.check.bestThroughput = max(c.check.bestThroughput, m.throughput())
	knee := targetRatio * c.baseline.latency * m.throughput()
	shallowest := shallowestCut * math.Exp(-m.noise) * m.concurrency
	limit := max(min(knee, shallowest), deepestCut*concurrency)
	if !c.proved {
		limit = max(limit, min(fewInFlight, gentleCut*concurrency))
	}
	c.enter(now, verifying, min(math.Floor(limit), c.limit))
}

// judgeBeforeCut looks at work that was in flight at the cut.
func (c *control) judgeBeforeCut(now time.Duration, m measurement) {
	hasPassed := !c.exceeds(m, suspectRatio)
	wasChance := !c.check.confirmed && !c.isSuspect(m)
	if hasPassed || wasChance {
		c.reopen(now, c.check.openLimit)
		return
	}
	if c.check.confirmed && !c.isPrecise(m) && c.round.count < maxOpenSamples {
		return
	}
	isLevel := c.isLevel(c.check.reference, m) || c.isLevelSinceFirstSlow(m)
	switch {
	case isLevel && !c.assumedSlower && !c.hasOrphans(m):
		c.assumeSlower(m)
		c.reopen(now, c.check.openLimit)
	case !c.check.confirmed || m.latency > c.check.reference.latency*(1+2*m.noise):
		c.check.reference, c.check.confirmed = m, true
	}
	c.check.latest = m
	c.round = round{}
}

// isLevel reports whether latency clearly stayed the same while the concurrency rose.
func (c *control) isLevel(from, to measurement) bool {
	value, clear := elasticity(from, to)
	// Work that all takes alike leaves a queue in batches, so its latency is level over a range of concurrency. The
	// longer the queue, the narrower that range is.
	batchRange := 1 + 2*c.baseline.latency/to.latency
	return clear && math.Abs(value) < levelElasticity && to.concurrency >= batchRange*from.concurrency
}

func (c *control) recordFirstSlow(s sample) {
	switch {
	case s.failed || s.took.Seconds() < suspectRatio*s.scale*c.baseline.latency:
		c.firstSlow = round{}
	case c.firstSlow.count < firstSlowSamples:
		c.firstSlow.add(s)
	}
}

// isLevelSinceFirstSlow reports whether the very first slow work, which met little else, was as slow as the latest.
// That is no evidence where work shares a processor, since what comes later slows it too.
func (c *control) isLevelSinceFirstSlow(m measurement) bool {
	isKnown := c.firstSlow.count == firstSlowSamples && c.calmRounds >= minCalmRounds
	return isKnown && !c.contention.isEvident(c.spread) && c.isLevel(c.firstSlow.measure(c.spread), m)
}

// judgeCut looks at work that was admitted after the cut.
func (c *control) judgeCut(now time.Duration, m measurement) {
	if c.check.latest.concurrency > c.check.reference.concurrency {
		c.check.reference = c.check.latest
	}
	_, clear := elasticity(c.check.reference, m)
	hadTurns := float64(c.round.count) >= min(c.limit, maxOpenSamples)
	isSettled := clear && (!c.proved || hadTurns && m.noise <= openNoise)
	if isSettled || c.isPrecise(m) {
		c.endVerification(now, m)
	}
}

func (c *control) expireVerification(now time.Duration) {
	if (now - c.changedAt).Seconds() < max(verifyLatencies*c.check.reference.latency, minVerification.Seconds()) {
		return
	}
	if c.round.count >= minSamples && c.round.first >= c.changedAt {
		c.endVerification(now, c.round.measure(c.spread))
		return
	}
	c.setBaseline(c.check.reference)
	c.reopen(now, c.check.reference.concurrency)
}

func (c *control) endVerification(now time.Duration, m measurement) {
	c.learnSpread()
	if c.exceeds(m, highRatio) && c.awaitsOrphans(m) {
		// Callers have been giving up, and the service may still be working that off.
		c.check.cuts++
		c.enter(now, verifying, c.limit)
		return
	}
	value, _ := elasticity(c.check.reference, m)
	noise := c.noise(m)
	atBaseline := math.Abs(math.Log(m.latency/c.baseline.latency)) < math.Log(targetRatio+2*noise)
	hasFallen := c.check.reference.latency > m.latency*suspectRatio*(1+2*math.Hypot(m.noise, c.check.reference.noise))
	wasCut := m.concurrency < c.check.reference.concurrency
	fellToBaseline := atBaseline && value >= levelElasticity
	follows := wasCut && (value >= queueElasticity || fellToBaseline) || hasFallen
	c.check.bestThroughput = max(c.check.bestThroughput, m.throughput())
	c.check.latest, c.assumedSlower = measurement{}, false
	// Reaching the baseline is enough for the first cut. After that, a baseline that may itself hold a queue is not.
	foundKnee := atBaseline && follows
	if c.proved {
		foundKnee = atBaseline && (c.calmRounds >= minCalmRounds || !follows || noise > openNoise)
	}
	cutTooLittle := m.concurrency > nearLimit*c.check.reference.concurrency

	switch {
	case foundKnee:
		c.confirmBaseline(m, follows)
		c.startHolding(now, m)
	case c.limit > float64(c.min) && (follows || cutTooLittle):
		c.proved = c.proved || follows
		if m.servedLatency < c.baseline.latency {
			c.setBaseline(m)
		}
		c.cut(now, m, m.concurrency)
	case follows || c.proved && !c.exceeds(m, 2*(1+2*noise)):
		c.setBaseline(m)
		c.calmRounds = minCalmRounds
		c.startHolding(now, m)
	default:
		// The work has become slower, so whatever was known of the knee is void.
		c.setBaseline(m)
		c.calmRounds, c.drifts = 0, maxDrifts
		c.reopen(now, 2*c.check.reference.concurrency)
	}
}

// confirmBaseline takes a measurement near the baseline, and whether latency fell on the way to it.
func (c *control) confirmBaseline(m measurement, fell bool) {
	const sameLatency = 0.05
	noise := c.noise(m)
	isSame := math.Abs(math.Log(m.latency/c.baseline.latency))+noise < sameLatency
	levelFromBelow := isSame && c.baseline.concurrency < shallowestCut*m.concurrency
	if !fell || levelFromBelow {
		c.calmRounds = minCalmRounds
	}
	// Latency a little above the baseline may be the start of the queue, unless the noise could explain it.
	if !fell || m.latency < c.baseline.latency*(1+2*noise) {
		c.blendBaseline(m)
	}
}
