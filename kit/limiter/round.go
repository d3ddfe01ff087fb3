package limiter

import (
	"cmp"
	"math"
	"time"
)

// sample is one piece of work that has ended.
type sample struct {
	began, took time.Duration
	scale       float64 // the scale of the sample's class
	concurrency int
	failed      bool // it timed out, or its caller gave up
	congested   bool // the work that was served around it had slowed
	unfamiliar  bool // little of its class has been measured
	queued      bool
	outranMost  bool // the sample was far quicker than most of the recent work
}

// round sums consecutive samples. Times are in seconds.
type round struct {
	count, failed, queued, unfamiliar int
	first, last                       time.Duration // when those samples began
	concurrency, took                 float64
	scale, servedTook, servedScale    float64
	// steps sums the squared differences between neighbours. Unlike the variance, that is not inflated by a trend.
	steps, previous float64
}

func (r *round) add(s sample) {
	took := s.took.Seconds()
	scaled := took / s.scale
	if r.count == 0 {
		r.first, r.previous = s.began, scaled
	}
	r.count++
	r.last = s.began
	r.concurrency += float64(s.concurrency)
	r.took += took
	r.scale += s.scale
	r.steps += (scaled - r.previous) * (scaled - r.previous)
	r.previous = scaled
	if s.failed {
		r.failed++
	} else {
		r.servedTook += took
		r.servedScale += s.scale
	}
	if s.unfamiliar {
		r.unfamiliar++
	}
	if s.queued {
		r.queued++
	}
}

func (r *round) span() time.Duration { return r.last - r.first }

// spread is the squared coefficient of variation of the latencies.
func (r *round) spread() float64 {
	if r.count < 2 || r.took == 0 {
		return 0
	}
	mean := r.took / r.scale
	return r.steps / float64(2*(r.count-1)) / (mean * mean)
}

// measurement says that at some concurrency, work had some mean latency. That is divided by the mean scale of the
// work, so that a change in the mix of classes does not look like a change in the queue.
type measurement struct {
	concurrency, latency float64
	// servedLatency leaves out the work that failed, whose true latency is unknown.
	servedLatency float64
	// noise is the standard error of the latency, as a share of it.
	noise float64
}

// measure takes the usual spread, since a short round may happen to have none of the slow work.
func (r *round) measure(usualSpread float64) measurement {
	const minLatency = 1e-9
	count := float64(r.count)
	return measurement{
		concurrency:   r.concurrency / count,
		latency:       max(r.took/r.scale, minLatency),
		servedLatency: max(r.servedTook/cmp.Or(r.servedScale, 1), minLatency),
		noise:         math.Sqrt(max(r.spread(), usualSpread) / count),
	}
}

// throughput follows from Little's law.
func (m measurement) throughput() float64 { return m.concurrency / m.latency }

// elasticity is how latency followed concurrency from one measurement to another. It is 0 if there was no queue in the
// service, and 1 or more if there was one at both. It reports false if the noise could hide the difference.
func elasticity(from, to measurement) (value float64, clear bool) {
	const minChange, standardErrors = 0.2, 3
	change := math.Log(to.concurrency / from.concurrency)
	if math.Abs(change) < minChange {
		return 0, false
	}
	value = math.Log(to.latency/from.latency) / change
	return value, math.Abs(change) >= standardErrors*math.Hypot(from.noise, to.noise)
}
