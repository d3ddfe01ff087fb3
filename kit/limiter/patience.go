package limiter

import (
	"math"
	"time"
)

const (
	// Ages are counted in buckets that each end 19% later than the one before, from 1 ms to about a minute.
	ageBuckets         = 64
	bucketsPerDoubling = 4
	// minDepartures is the fewest callers that must have given up for anything to be concluded.
	minDepartures = 3
	// The counts are quartered every forgetInterval, so that today's callers aren't judged by yesterday's.
	forgetInterval = 5 * time.Second
	// estimateInterval bounds how often the queue is walked.
	estimateInterval = 20 * time.Millisecond
)

// patience estimates how long callers wait before they give up. It is the median of a Kaplan-Meier curve, so a few
// impatient callers don't speak for the many who were answered later than that, or who are still waiting.
type patience struct {
	// median is zero while most callers are not known to give up.
	median time.Duration

	left, stayed             [ageBuckets]float64
	changed                  bool
	estimatedAt, forgottenAt time.Duration
}

func ageBucket(age time.Duration) int {
	doublings := math.Log2(max(float64(age)/float64(time.Millisecond), 1))
	return min(int(doublings*bucketsPerDoubling), ageBuckets-1)
}

// atMost is the end of the median's bucket, where median is its start.
func (p *patience) atMost() time.Duration {
	return time.Duration(float64(p.median) * math.Exp2(1.0/bucketsPerDoubling))
}

// recordDeparture counts a caller who gave up at that age.
func (p *patience) recordDeparture(age time.Duration) {
	p.left[ageBucket(age)]++
	p.changed = true
}

// recordAnswer counts a caller who was still there at that age.
func (p *patience) recordAnswer(age time.Duration) {
	p.stayed[ageBucket(age)]++
	p.changed = p.changed || p.median > 0
}

// forget fades the counts. With keep, it only lets the time pass, for when callers are refused before they can give up.
func (p *patience) forget(now time.Duration, keep bool) {
	intervals := (now - p.forgottenAt) / forgetInterval
	if intervals == 0 {
		return
	}
	p.forgottenAt = now
	if keep {
		return
	}
	kept := math.Pow(0.25, float64(intervals))
	for i := range ageBuckets {
		p.left[i] *= kept
		p.stayed[i] *= kept
	}
	p.changed = true
}

// estimate brings the median up to date.
func (p *patience) estimate(now time.Duration, queues []queue) {
	if !p.changed || now-p.estimatedAt < estimateInterval {
		return
	}
	p.changed, p.estimatedAt = false, now

	stayed := p.stayed
	for i := range queues {
		for r := queues[i].oldest; r != nil; r = r.next {
			stayed[ageBucket(now-r.arrived)]++
		}
	}
	var present float64
	for i := range ageBuckets {
		present += p.left[i] + stayed[i]
	}
	survival, departures := 1.0, 0.0
	for i := range ageBuckets {
		// Those who are counted at this same age may yet have left within it, so half of them are taken to be at risk.
		if p.left[i] > 0 {
			survival *= 1 - p.left[i]/(present-stayed[i]/2)
		}
		departures += p.left[i]
		present -= p.left[i] + stayed[i]
		if survival < 0.5 && departures >= minDepartures {
			p.median = time.Duration(float64(time.Millisecond) * math.Exp2(float64(i)/bucketsPerDoubling))
			return
		}
	}
	p.median = 0
}
