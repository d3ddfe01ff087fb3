package load

import (
	"math"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

// Limits on a Plan and a Config, which callers check.
const (
	MaxRate        = 10e6
	MinRate        = 1.0 / 3600
	MaxDuration    = 30 * 24 * time.Hour
	MaxConnections = 1_000_000
	MaxLoops       = 256
)

// Plan is one run. It needs a Duration or a Count; with both, the first to be
// reached ends it.
type Plan struct {
	// NewFlow makes a user. It is called from every loop's goroutine.
	NewFlow func() Flow
	// Rate is flow starts a second, evenly spaced: the open model. At zero the
	// model is closed, and each of Users starts again Pause after it has ended.
	Rate  float64
	Users int
	Pause time.Duration

	Warmup   time.Duration // load before the measured part
	Duration time.Duration
	Count    uint64        // of flow starts
	Timeout  time.Duration // for a request, from when it was due; bounds the drain too
}

// Open reports whether p follows the open model.
func (p Plan) Open() bool { return p.Rate > 0 }

// Starts is how many flows an open plan schedules in its measured part.
func (p Plan) Starts() uint64 {
	n := stats.CeilCount(p.Rate * p.Duration.Seconds())
	if p.Duration == 0 || p.Count > 0 && p.Count < n {
		return p.Count
	}
	return n
}

// Window is how long the measured part is meant to last, or zero if only the
// replies can tell.
func (p Plan) Window() time.Duration {
	if p.Open() && p.Count > 0 && p.Starts() == p.Count {
		return time.Duration(float64(p.Count) / p.Rate * float64(time.Second))
	}
	return p.Duration
}

// schedule is one loop's part of an open plan. Start i is due i/rate after the
// origin, warm-up has the negative i, and loops take them in turn. Due starts
// wait here, as arithmetic, so a backlog of any length costs no memory.
type schedule struct {
	origin    time.Duration
	interval  float64 // nanoseconds from one i to the next
	next, end int64
	stride    int64
}

func newSchedule(p Plan, origin time.Duration, loop, loops int) schedule {
	if !p.Open() {
		return schedule{stride: 1}
	}
	return schedule{
		origin:   origin,
		interval: float64(time.Second) / p.Rate,
		next:     int64(loop) - int64(p.Rate*p.Warmup.Seconds()),
		end:      int64(p.Starts()),
		stride:   int64(loops),
	}
}

const never = time.Duration(math.MaxInt64)

// due is when the next start is due, or never.
func (s *schedule) due() time.Duration {
	if s.next >= s.end {
		return never
	}
	return s.origin + time.Duration(float64(s.next)*s.interval)
}

// endAt is the first i that is not yet due at the given time.
func (s *schedule) endAt(now time.Duration) int64 {
	return min(s.end, int64(math.Floor(float64(now-s.origin)/s.interval))+1)
}

// backlog is how many starts are due and not taken.
func (s *schedule) backlog(now time.Duration) int64 {
	if s.due() > now {
		return 0
	}
	return max((s.endAt(now)-s.next+s.stride-1)/s.stride, 1)
}

func (s *schedule) take(n int64) { s.next += n * s.stride }

// share is loop's part when total is dealt out among loops.
func share(total uint64, loop, loops int) uint64 {
	return (total + uint64(loops-1-loop)) / uint64(loops)
}
