package load

import "time"

// gatherer lets responses pile up for a moment when they come so fast that waking
// for each would cost more than reading it, as a network card coalesces
// interrupts. A response is then timed late by up to the pause, so that is bounded
// both outright and by the latency being measured.
type gatherer struct {
	length    time.Duration // the length of a pause; zero while responses are sparse
	since     time.Duration
	lastBatch int // responses that the last wait brought
}

const (
	longestPause    = 100 * time.Microsecond
	pausesInLatency = 6
	// A pause costs about as much as waking twice.
	minGathered = 3
)

// retune sets the pause from what was counted since it was last set.
func (g *gatherer) retune(counted *StatsDelta, now time.Duration) {
	responses := float64(counted.measured.OK + counted.warmup.OK)
	latency := (counted.measured.OKLatency.Seconds() + counted.warmup.OKLatency.Seconds()) / max(responses, 1)
	g.length = min(longestPause, time.Duration(latency/pausesInLatency*1e9))
	if responses*float64(g.length) < minGathered*float64(now-g.since) {
		g.length = 0
	}
	g.since = now
}

// pause is how long to wait before looking for responses. After a large batch we
// are behind already, and more will be there.
func (g *gatherer) pause(inFlight int) time.Duration {
	if inFlight < 2*minGathered || 3*g.lastBatch >= inFlight {
		return 0
	}
	return g.length
}
