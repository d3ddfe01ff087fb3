package limiter

import (
	"math"
	"time"
)

// At the knee, the limit is raised while latency is at the baseline, and trimmed while it is well above.

const (
	// A round goes on until its noise is down to preciseNoise, for between minRound and maxRound.
	preciseNoise = 0.07
	minRound     = 25 * time.Millisecond
	maxRound     = time.Second
	// The first raise is by firstRaise of the limit. Each in a row is twice the last, up to maxRaise.
	firstRaise = 0.08
	maxRaise   = 0.5
	// A raise that made latency too high is not repeated for roundsAfterFailedRaise. That wait doubles with each of the
	// next maxFailedRaises.
	roundsAfterFailedRaise = 4
	maxFailedRaises        = 2
	// Some services lose throughput as soon as they are past their knee. So from trialRatio times the baseline, a lower
	// limit is tried. If that raises the throughput by minTrialGain, it is kept for roundsAfterTrial.
	trialRatio       = 1.1
	minTrialGain     = 0.03
	roundsAfterTrial = 16
	// The baseline is measured again once both retestRounds and retestInterval have passed. That takes
	// longer for a noisy service, so it is done more seldom.
	retestRounds   = 10
	retestInterval = 8 * time.Second
	// A baseline of fewer than minCalmRounds is measured again after as many rounds at the knee.
	minCalmRounds = 3
)

type hold struct {
	// held says that the knee has been found, or that callers were giving up. Only then may work be refused.
	held      bool
	raises    int  // in a row
	farSlower int  // samples in a row
	trimmed   bool // in the last round
	rounds    int
	// nextRaiseRound is the first round in which the limit may be raised again.
	nextRaiseRound int
	failedRaises   int
	heldAt         time.Duration
	// beforeTrial is the throughput from before a lower limit was tried. It is zero unless that was in the last round.
	beforeTrial float64
	// trialFailed says that a lower limit was no better.
	trialFailed bool
}

func (c *control) isPrecise(m measurement) bool {
	span := c.round.span()
	// Not all of the work in flight meets a short queue, so each place must have had its turn.
	hadTurns := float64(c.round.count) >= min(c.limit, maxOpenSamples) || c.round.first < c.changedAt
	isLongEnough := hadTurns && (span >= minRound || m.latency > minRound.Seconds())
	return span >= maxRound || m.noise <= preciseNoise && isLongEnough
}

func (c *control) startHolding(now time.Duration, m measurement) {
	const roundUp = 0.25
	c.proved, c.drifts, c.hold = true, 0, hold{held: true, heldAt: now}
	c.recovery = recovery{}
	c.enter(now, holding, c.knee(m, c.check.bestThroughput)+roundUp)
}

// knee is the limit that a throughput needs, with a margin.
func (c *control) knee(m measurement, throughput float64) float64 {
	return (targetRatio + c.noise(m)) * throughput * c.baseline.latency
}

// isOtherWork reports whether the work has become so much slower, at the same limit, that the knee no longer applies.
func (c *control) isOtherWork(s sample) bool {
	const ratio, run = 5, 3
	c.hold.farSlower++
	if s.failed || s.took.Seconds() < ratio*(1+c.spread)*s.scale*c.baseline.latency+toleratedDelay.Seconds() {
		c.hold.farSlower = 0
	}
	return c.hold.farSlower >= run && !c.recovery.active && !c.hasOrphans(c.round.measure(c.spread))
}

func (c *control) judgeHolding(now time.Duration, m measurement) {
	if c.baseline.latency == 0 {
		c.setBaseline(m)
	}
	suspect := c.isSuspect(m)
	if !c.isPrecise(m) && !suspect {
		return
	}
	c.learnSpread()
	c.hold.rounds++
	noise := c.noise(m)
	tooSlow := c.exceeds(m, highRatio+3*noise)
	lowLatency := max((lowRatio+noise)*c.baseline.latency, c.baseline.latency+toleratedDelay.Seconds()/3)
	hasRoom := m.latency < lowLatency
	limited := 2*c.round.queued > c.round.count
	retestIsDue := c.hold.rounds >= retestRounds &&
		(now-c.hold.heldAt).Seconds() >= retestInterval.Seconds()*(1+20*noise)
	if c.calmRounds < minCalmRounds && c.hold.rounds >= minCalmRounds {
		retestIsDue = true
	}
	wasTrimmed := c.hold.trimmed
	c.hold.trimmed = false
	c.judgeTrial(m)

	switch {
	case tooSlow && c.awaitsOrphans(m):
		c.hold.raises = 0
		c.enter(now, holding, c.limit)
	case tooSlow && wasTrimmed || retestIsDue && limited && !hasRoom:
		c.hold.raises = 0
		c.startVerification(now, m)
	case tooSlow:
		if c.hold.raises > 0 {
			c.hold.nextRaiseRound = c.hold.rounds + roundsAfterFailedRaise<<c.hold.failedRaises
			c.hold.failedRaises = min(c.hold.failedRaises+1, maxFailedRaises)
		}
		c.hold.raises, c.recovery.active, c.hold.trimmed = 0, false, true
		c.enter(now, holding, min(c.limit-1, max(c.knee(m, m.throughput()), shallowestCut*c.limit)))
	case hasRoom && limited && c.hold.rounds >= c.hold.nextRaiseRound:
		if m.servedLatency < c.baseline.latency*(1-2*noise) {
			c.lowerBaseline(m)
		}
		c.raise(now, noise)
	case limited && !c.hold.trialFailed && c.exceeds(m, trialRatio+3*noise):
		c.hold.raises, c.recovery.active, c.hold.beforeTrial = 0, false, m.throughput()
		c.enter(now, holding, c.limit-max(firstRaise*c.limit, 1))
	default:
		c.hold.raises, c.recovery.active, c.round = 0, false, round{}
	}
}

// lowerBaseline takes a round that was quicker than the baseline. If it was much quicker, the baseline was measured in
// a queue. The new one may be too, so it is tested again soon.
func (c *control) lowerBaseline(m measurement) {
	if m.servedLatency*(trialRatio+2*c.noise(m)) < c.baseline.latency {
		c.calmRounds = 0
	}
	c.setBaseline(m)
}

// judgeTrial takes each round at the knee, and acts on the one that follows a trial of a lower limit.
func (c *control) judgeTrial(m measurement) {
	before := c.hold.beforeTrial
	c.hold.beforeTrial = 0
	switch {
	case before == 0:
	case m.throughput() > before*(1+minTrialGain+2*m.noise):
		c.hold.nextRaiseRound = c.hold.rounds + roundsAfterTrial
	default:
		c.hold.trialFailed = true
	}
}

func (c *control) raise(now time.Duration, noise float64) {
	share := min(max(firstRaise, noise)*math.Exp2(float64(c.hold.raises)), maxRaise)
	if c.recovery.active {
		share = 1
	}
	c.hold.raises++
	c.enter(now, holding, c.limit+max(share*c.limit, 1))
}
