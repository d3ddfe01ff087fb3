package limiter

import "time"

// Work may become far slower for reasons that have nothing to do with load. Impatient callers then give up, which looks
// like a collapse, and the control would wait for a baseline that no longer exists. So the first answers are checked
// for a pattern that no queue gives: they take alike, although they began far apart. In a queue the later ones take
// longer, and after a freeze they take less.

const (
	// Work is far slower if it takes farSlowerRatio times the baseline.
	farSlowerRatio = 4
	// minEvenRun is how many answers must take alike, to within evenTolerance. Where latency varies, it is up to twice
	// that.
	minEvenRun    = 3
	evenTolerance = 0.1
	// minChain is how many far slower answers, one sent after the other, rule out a backlog.
	minChain = 2
)

// evenRun is the latest answers that were far slower than the baseline, and took alike.
type evenRun struct {
	first  sample
	length int
}

// noteAnswer takes all counted work that was served. It opens the limit if the work has become slower.
func (c *control) noteAnswer(now time.Duration, s sample, demand int) {
	if c.staysFarSlower(now, s) {
		// The service may also have few workers, so the limit only doubles, however many wait.
		c.startOver(now, 2*c.limit)
		return
	}
	if !c.showsSlowerWork(s) {
		return
	}
	latency := s.took.Seconds() / s.scale
	c.even = evenRun{}
	c.assumeSlower(measurement{concurrency: float64(s.concurrency), latency: latency, servedLatency: latency})
	// The answers say nothing of a concurrency far above the present one.
	const maxGrowth = 4
	limit := min(demand, maxGrowth*max(c.inFlight, s.concurrency))
	c.reopen(now, max(c.limit, float64(limit)))
}

func (c *control) isFarSlower(latency float64) bool {
	return c.baseline.latency > 0 && latency > farSlowerRatio*c.baseline.latency+toleratedDelay.Seconds()
}

// showsSlowerWork adds an answer to the run, and reports whether that now rules out a queue.
func (c *control) showsSlowerWork(s sample) bool {
	run := &c.even
	if !c.isFarSlower(s.took.Seconds() / s.scale) {
		*run = evenRun{}
		return false
	}
	difference := (s.took - run.first.took).Abs()
	if difference.Seconds() > evenTolerance*s.took.Seconds() {
		*run = evenRun{first: s}
	}
	run.length++
	apart := s.began - run.first.began
	// The first would have ended before the last began, had it been usual work, and it found no more in flight than
	// usual.
	isApart := c.isFarSlower(apart.Seconds()) && difference < apart/3
	metNoQueue := float64(run.first.concurrency) <= max(c.timelyConcurrency, 1)
	// Or the last began after the first had ended, and found far less or far more in flight.
	low, high := min(s.concurrency, run.first.concurrency), max(s.concurrency, run.first.concurrency)
	isLevel := apart > s.took && high >= 2*low
	isLongEnough := run.length >= minEvenRun+int(minEvenRun*min(c.spread, 1))
	return isLongEnough && isApart && (metNoQueue || isLevel) && !c.contention.isEvident(c.spread)
}

// slowChain is far slower answers under a cut limit, each of which was sent after the one before had come.
type slowChain struct {
	// since is when the last of them came, or else when the limit was cut.
	since  time.Duration
	length int
}

// staysFarSlower adds an answer to the chain, and reports whether that now rules out a backlog. The first answer under
// the cut limit shows that the backlog is gone, so the next one would be quick. This rule is for work whose latency
// varies too much for its answers to take alike.
func (c *control) staysFarSlower(now time.Duration, s sample) bool {
	if c.phase == open || s.began < c.chain.since {
		return false
	}
	latency := s.took.Seconds() / s.scale
	switch {
	case c.isFarSlower(latency / 2):
		c.chain = slowChain{since: now, length: c.chain.length + 1}
	case !c.isFarSlower(2 * latency):
		c.chain.length = 0
	}
	return c.chain.length >= minChain
}
