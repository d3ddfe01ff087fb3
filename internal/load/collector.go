package load

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/stats"
)

// Progress is a run so far. It is valid only during the call that it is given to.
type Progress struct {
	Plan        Plan
	Elapsed     time.Duration // negative during the warm-up
	Total       *Tally        // the tally of the measured part
	Recent      *Tally        // since the last Progress, warm-up included
	Outstanding int64         // requests due and not ended
	// SoFar, if not nil, gives the result as it would be if the run ended now.
	SoFar func() *Result
}

// collector merges the loops' statistics deltas into a Result.
type collector struct {
	result     *Result
	origin     time.Duration
	stoppedAt  time.Duration // when the run was told to stop, or never
	lastAt     time.Duration
	running    int
	loops      []loopState
	tick       int // the last that every loop has reported
	intervalAt int // the tick at which the last Interval ended
	recent     Tally
	second     Tally // since the last Interval
	scratch    stats.Histogram
	view       Progress
	unrelayed  *StatsDelta // nil unless the plan has a Relay

	cpuAtOrigin time.Duration
	cpuFrom     time.Duration
}

type loopState struct {
	tick        int
	outstanding int64
	at          time.Duration // the time of the loop's last delta
	busy, alive time.Duration // within the measured window
}

func newCollector(plan Plan, loops, connections int) *collector {
	c := &collector{
		result: &Result{
			Plan:             plan,
			Loops:            loops,
			Connections:      connections,
			sampleEvery:      1,
			ticksPerInterval: int(time.Second / Tick),
		},
		stoppedAt: never,
		running:   loops,
		loops:     make([]loopState, loops),
		tick:      tickAt(-plan.Warmup),
	}
	for i := range c.loops {
		c.loops[i].tick = c.tick
	}
	c.cpuAtOrigin, c.cpuFrom = processCPU(), transport.Now()
	if plan.Relay != nil {
		c.unrelayed = new(StatsDelta)
	}
	return c
}

// take merges b, and reports whether that completed a tick.
func (c *collector) take(b *StatsDelta) bool {
	c.result.Tally.Merge(&b.measured)
	c.second.Merge(&b.measured)
	c.recent.Merge(&b.measured)
	c.recent.Merge(&b.warmup)
	c.lastAt = max(c.lastAt, b.at)
	if c.unrelayed != nil {
		c.unrelayed.add(b)
	}

	l := &c.loops[b.loop]
	if since := max(l.at, c.origin); b.at > since && since < c.windowEnd() {
		l.alive += b.at - since
		l.busy += max(b.at-since-b.slept, 0)
	}
	l.tick, l.at, l.outstanding = b.tick, b.at, b.outstanding
	if b.final {
		l.tick = math.MaxInt
		c.running--
	}
	reached := slices.MinFunc(c.loops, func(a, b loopState) int { return cmp.Compare(a.tick, b.tick) }).tick
	if c.running == 0 || reached <= c.tick {
		return false
	}
	for c.tick < reached {
		c.tick++
		c.endTick(c.tick == reached)
	}
	return true
}

func (c *collector) relay(tick int) {
	if b := c.unrelayed; b != nil {
		b.tick, b.at, b.outstanding = tick, c.lastAt-c.origin, c.outstanding()
		c.result.Plan.Relay(b)
		b.reset()
	}
}

func (c *collector) windowEnd() time.Duration {
	if window := c.result.Plan.Window(); window > 0 {
		return min(c.origin+window, c.stoppedAt)
	}
	return c.stoppedAt
}

func (c *collector) outstanding() (n int64) {
	for _, l := range c.loops {
		n += l.outstanding
	}
	return n
}

// endTick keeps the series. A tick that is not the latest was skipped by a
// stalled loop, so its counts can't be told from those of the next.
func (c *collector) endTick(latest bool) {
	r := c.result
	if c.tick <= 0 {
		c.cpuAtOrigin, c.cpuFrom = processCPU(), transport.Now()
		return
	}
	at := time.Duration(c.tick) * Tick
	if c.origin+at <= c.windowEnd() {
		r.addSample(c.tick, sample{at: at, outstanding: float64(c.outstanding()), ok: r.OK, flowsOK: r.Flows.OK})
	}
	if latest && c.tick/r.ticksPerInterval > c.intervalAt/r.ticksPerInterval {
		c.intervalAt = c.tick
		c.endInterval(at)
	}
}

func (c *collector) endInterval(at time.Duration) {
	c.result.addInterval(Interval{
		End:         at,
		OK:          c.second.OK,
		NotOK:       c.second.NotOK(),
		Outstanding: c.outstanding(),
		Latency:     c.second.Outcomes(&c.scratch).Latency.Pack(),
	})
	c.second.Reset()
}

func (c *collector) progress() *Progress {
	c.view = Progress{
		Plan:        c.result.Plan,
		Elapsed:     time.Duration(c.tick) * Tick,
		Total:       &c.result.Tally,
		Recent:      &c.recent,
		Outstanding: c.outstanding(),
	}
	return &c.view
}

func (c *collector) finish() *Result {
	r := c.result
	r.Elapsed = max(c.lastAt-c.origin, 0)
	if c.second.Ended() > 0 {
		c.endInterval(r.Elapsed)
	}
	r.Window = max(c.windowEnd()-c.origin, 0)
	switch p := r.Plan; {
	case r.LastStart > 0 && (p.Arrivals != nil || p.Count > 0 && p.Varying()):
		// The last start has its interval too.
		starts := max(r.Flows.Started+r.Flows.Unsent, 2)
		r.Window, r.Plan.Rate = min(r.Window, max(r.LastStart+r.LastStart/time.Duration(starts-1), Tick)), 0
		r.samples = slices.DeleteFunc(r.samples, func(s sample) bool { return s.at > r.Window })
	case p.Arrivals != nil || p.Count > 0 && (!p.Open() || p.Poisson || p.Varying()):
		r.Window = min(r.Window, r.Elapsed)
	case p.Count > 0 && r.Window < min(Tick, r.Service.Mean()):
		// All were due before one could end, so the rate that was asked for was never borne.
		r.Window = max(r.Window, r.Elapsed)
	case p.Count > 0 && r.Queued > 0:
		// With only a count to end it, a backlog is sent late rather than dropped.
		late := r.Elapsed - r.Service.Mean()
		if p.Duration > 0 {
			late = min(late, p.Duration)
		}
		r.Window = max(r.Window, late)
	}
	if r.Plan.Rate == 0 && r.Plan.Varying() {
		r.Plan.Rate = float64(r.Flows.Started+r.Flows.Unsent) / max(r.Window, Tick).Seconds()
	}
	for _, l := range c.loops {
		if l.alive >= 2*Tick {
			r.Busy = max(r.Busy, float64(l.busy)/float64(l.alive))
		}
	}
	if wall := transport.Now() - c.cpuFrom; wall > 0 {
		r.CPU = min(float64(processCPU()-c.cpuAtOrigin)/float64(wall), float64(runtime.NumCPU()))
	}
	return r
}
