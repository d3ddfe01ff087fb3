package limiter

import (
	"math"
	"time"
)

const (
	initialLimit = 10
	// toleratedDelay is queueing in the service that is not worth acting on, however quick its work is.
	toleratedDelay = 5 * time.Millisecond
	// A queue is suspected when latency is suspectRatio times the baseline, beyond its noise.
	suspectRatio = 1.5
	// At the knee, the limit aims at targetRatio times the baseline. It is raised below lowRatio, and cut above
	// highRatio. Noise widens all three, since a limit that is too low costs more than one that is too high.
	lowRatio    = 1.06
	targetRatio = 1.15
	highRatio   = 1.25
	// failedShare of a round's work timing out is a collapse. Latency is then cut short, and tells nothing.
	failedShare = 0.75
	minSamples  = 8
	// A concurrency of nearLimit times another is as good as the same.
	nearLimit = 0.9
	// After maxSaturatedRaises raises in a row have met no queue, the knee is no longer known.
	maxSaturatedRaises = 3
	// An open limit that is not used halves in decayInterval, or in decayLatencies times the baseline.
	decayInterval  = time.Second
	decayLatencies = 4
	// calmInterval with no work waiting opens the limit again.
	calmInterval = time.Second
)

type phase uint8

const (
	// open means that nothing shows a queue in the service. The limit stays ahead of the demand.
	open phase = iota
	// verifying means that the limit has been cut, to see whether latency falls with it.
	verifying
	// holding means that the limit is kept just above the knee.
	holding
)

// control finds a service's knee: the least work in flight that gets all of its throughput. Below the knee, latency is
// level at a baseline. Above it latency grows, and throughput is level or falls.
//
// A rise in latency may be a queue, or work that has become slower. Only a queue follows the concurrency, so the
// control settles each doubt by comparing latency at two concurrencies. Each phase has its own file.
type control struct {
	min, max int
	limit    float64
	phase    phase
	// proved says that latency has been seen to follow the concurrency, since the limit was last open.
	proved bool

	// baseline is a measurement with no queue. Its latency is zero until there is one.
	baseline         measurement
	calmRounds       int        // rounds that went into the baseline; with few, it may have been measured in an overload
	spread           float64    // the usual one of a round
	usualConcurrency float64    // the concurrency of the open rounds
	contention       contention // the contention of the open rounds
	round            round
	slowRun          int // samples in a row that were no quicker than the baseline, or than most of the work around them
	// firstSlow has the first samples of the latest run that were all slow enough to suspect a queue.
	firstSlow round
	// orphans estimates the abandoned work that a remote service may still be doing, as of orphansAt.
	orphans   float64
	orphansAt time.Duration
	// latencyWithOrphans is the last round's latency if abandoned work was blamed for it, and zero otherwise.
	latencyWithOrphans float64

	changedAt           time.Duration // when the limit was last set by a decision
	waitedAt, decayedAt time.Duration
	inFlight, waiting   int
	// assumedSlower says that the last rise in latency was put down to slower work without a full verification. Work
	// that shares a processor can look like that, so the next rise gets one.
	assumedSlower bool
	// formerBaseline is the one that this assumption replaced.
	formerBaseline measurement
	// timelyConcurrency is the highest at which work has been timely.
	timelyConcurrency float64
	// drifts is how many more gradual rises in latency are taken for slower work, after one that was found to be.
	drifts int
	// cutsAreFutile says that nothing was served for futileCollapse after a collapse. Failures are then ignored until
	// the next timely answer, since they are most likely long polls that their callers end.
	cutsAreFutile bool

	even     evenRun
	chain    slowChain
	check    verification
	hold     hold
	recovery recovery
}

func newControl(minLimit, maxLimit int) control {
	c := control{min: minLimit, max: maxLimit}
	c.limit = c.clamp(initialLimit)
	return c
}

func (c *control) clamp(limit float64) float64 {
	return min(max(limit, float64(c.min)), float64(c.max))
}

// isSaturated reports whether more work in flight is known not to help.
func (c *control) isSaturated() bool { return c.hold.held && c.hold.raises < maxSaturatedRaises }

func (c *control) baselineLatency() time.Duration {
	return time.Duration(c.baseline.latency * float64(time.Second))
}

func (c *control) setBaseline(m measurement) {
	c.baseline = m
	c.baseline.latency = m.servedLatency
}

// exceeds reports whether a latency is more than so many times the baseline, by more than is tolerated.
func (c *control) exceeds(m measurement, ratio float64) bool {
	return m.latency > max(ratio*c.baseline.latency, c.baseline.latency+toleratedDelay.Seconds())
}

// noise is the standard error of a latency's ratio to the baseline.
func (c *control) noise(m measurement) float64 { return math.Hypot(m.noise, c.baseline.noise) }

func (c *control) isSuspect(m measurement) bool { return c.exceeds(m, suspectRatio*(1+2*c.noise(m))) }

func (c *control) learnSpread() { c.spread += (c.round.spread() - c.spread) / 4 }

func (c *control) enter(now time.Duration, p phase, limit float64) {
	if c.phase == open {
		c.chain = slowChain{since: now}
	}
	c.phase, c.limit, c.changedAt = p, c.clamp(math.Round(limit)), now
	c.round = round{}
}

// advance does what depends on the time alone.
func (c *control) advance(now time.Duration, inFlight, waiting int) {
	c.inFlight, c.waiting = inFlight, waiting
	workWaits := waiting > 0
	if workWaits {
		c.waitedAt = now
	} else if now-max(c.waitedAt, c.changedAt) > calmInterval {
		c.assumedSlower = false
	}
	switch {
	case c.phase == open && workWaits:
		c.decayedAt = now
	case c.phase == open:
		c.decay(now)
	case c.recovery.active && c.hold.rounds == 0 && c.recovery.isFutile(now):
		c.reopen(now, c.limit)
		c.cutsAreFutile = true
	case !c.proved:
		c.expireVerification(now)
	case now-max(c.waitedAt, c.changedAt) > max(calmInterval, 4*c.baselineLatency()):
		c.reopen(now, c.limit)
	}
}

// add takes samples in the order of their admission.
func (c *control) add(now time.Duration, s sample, inFlight int) {
	c.inFlight = inFlight
	beforeChange := s.began < c.changedAt
	switch {
	case c.phase == open:
	case beforeChange && (c.proved || c.check.cuts > 1):
		return
	case !beforeChange && s.queued && float64(s.concurrency) < nearLimit*c.limit:
		// It was admitted on the way up to a new limit.
		return
	case !beforeChange && c.round.first < c.changedAt:
		c.round = round{}
	}
	c.round.add(s)
	isUsualWork := !s.failed && !s.queued && !c.isFarSlower(s.took.Seconds()/s.scale)
	if c.phase == open && isUsualWork && c.baseline.latency > 0 {
		c.contention.record(s, c.usualConcurrency)
	}
	c.recordFirstSlow(s)
	c.slowRun++
	if s.took.Seconds() < s.scale*c.baseline.latency || s.outranMost {
		c.slowRun = 0
	}
	if c.phase == holding && c.isOtherWork(s) {
		c.startOver(now, c.limit)
		return
	}
	if float64(c.round.count) < min(minSamples, 2*c.limit+1) {
		return
	}
	m := c.round.measure(c.spread)
	failing := float64(c.round.failed) >= failedShare*float64(c.round.count)
	switch {
	case failing:
		c.collapse(now, m.concurrency, s.congested)
	case c.phase == open:
		c.judgeOpen(now, m)
	case c.phase == holding:
		c.judgeHolding(now, m)
	case beforeChange:
		c.judgeBeforeCut(now, m)
	default:
		c.judgeCut(now, m)
	}
}

// addOrphan supposes that abandoned work goes on for about as long again.
func (c *control) addOrphan(now, took time.Duration) {
	c.orphans = 1 + c.orphans*math.Exp(-float64(now-c.orphansAt)/float64(max(took, 1)))
	c.orphansAt = now
}

// awaitsOrphans reports whether a slow round should be put down to abandoned work, and measured again. That ends once
// latency has stopped falling, since callers who always give up would otherwise keep the control waiting for good.
func (c *control) awaitsOrphans(m measurement) bool {
	before := c.latencyWithOrphans
	c.latencyWithOrphans = 0
	if !c.hasOrphans(m) || before > 0 && m.latency > nearLimit*before {
		return false
	}
	c.latencyWithOrphans = m.latency
	return true
}

// hasOrphans reports whether the round may have waited behind abandoned work. It then says nothing of the baseline.
func (c *control) hasOrphans(m measurement) bool {
	const tellingShare = 0.25
	since := max(c.round.first-c.orphansAt, 0).Seconds()
	return c.orphans*math.Exp(-since/m.latency) > max(tellingShare*m.concurrency, 1)
}
