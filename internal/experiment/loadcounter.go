package experiment

import (
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/load"
)

// loadCounter gives recordings the generator's counts. It is told of them once a tick, and a trace may last only a few,
// so in between it goes by the last tick's rate.
type loadCounter struct {
	// slow is the latency beyond which a request is bad. If it is zero, every request is.
	slow time.Duration

	mu            sync.Mutex
	total, recent collect.LoadCounts // guarded by mu
	at            time.Time          // guarded by mu
	ended         bool               // guarded by mu
}

func (c *loadCounter) add(p *load.Progress) {
	recent := collect.LoadCounts{
		Answered:      p.Recent.Responses(),
		Bad:           p.Recent.NotOK() + p.Recent.OKLatency.CountAbove(c.slow),
		WaitedSeconds: waitedSeconds(p),
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total.Answered += recent.Answered
	c.total.Bad += recent.Bad
	c.total.WaitedSeconds += recent.WaitedSeconds
	c.recent, c.at = recent, time.Now()
}

// finish adds the responses that came after the last tick.
func (c *loadCounter) finish(answered uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total.Answered += answered
	c.recent, c.ended = collect.LoadCounts{}, true
}

func (c *loadCounter) now() collect.LoadCounts {
	c.mu.Lock()
	defer c.mu.Unlock()
	ticks := min(time.Since(c.at).Seconds()/load.Tick.Seconds(), 1)
	counts := c.total
	counts.Answered += uint64(float64(c.recent.Answered) * ticks)
	counts.WaitedSeconds += c.recent.WaitedSeconds * ticks
	return counts
}

// hasEnded reports whether the load is over, which may be before its plan said.
func (c *loadCounter) hasEnded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ended
}

// waitedSeconds is the time that all requests together spent waiting in the last tick. The latencies of those that
// ended leave out a backlog, so it also goes by those that are outstanding. One of these is not counted, since at a
// round rate a request is due at the very moment of each tick.
func waitedSeconds(p *load.Progress) float64 {
	ended := p.Recent.OKLatency.Seconds() + p.Recent.NotOKLatency.Seconds()
	outstanding := (float64(p.Outstanding) - 1) * load.Tick.Seconds()
	return max(ended, outstanding)
}
