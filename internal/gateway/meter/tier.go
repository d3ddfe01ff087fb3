package meter

import (
	"sync"
	"sync/atomic"
	"time"
)

// Window is the time over which objectives are judged.
const Window = 5 * time.Minute

// Bounds are the upper ones of the latency buckets, in seconds. One more bucket has the rest.
var Bounds = [...]float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30}

// Tier is how one tier's requests have fared.
type Tier struct {
	Buckets                [len(Bounds) + 1]atomic.Uint64
	Waited                 atomic.Int64 // microseconds
	failed, degraded, late atomic.Uint64

	mu    sync.Mutex // guards marks
	marks []Tally    // the oldest first
}

// Result is one request's.
type Result struct {
	Waited                 time.Duration // for the response to begin
	Failed, Degraded, Late bool
}

// Record counts a failure as late too.
func (t *Tier) Record(r Result) {
	bucket := 0
	for seconds := r.Waited.Seconds(); bucket < len(Bounds) && seconds > Bounds[bucket]; {
		bucket++
	}
	t.Buckets[bucket].Add(1)
	t.Waited.Add(r.Waited.Microseconds())
	if r.Failed {
		t.failed.Add(1)
	} else if r.Degraded {
		t.degraded.Add(1)
	}
	if r.Failed || r.Late {
		t.late.Add(1)
	}
}

// Tally is counts over some time.
type Tally struct {
	Since                            time.Time
	Requests, Failed, Degraded, Late uint64
}

// Total is since the start.
func (t *Tier) Total() Tally {
	// The parts are read before the whole, so they are never more.
	tally := Tally{Failed: t.failed.Load(), Degraded: t.degraded.Load(), Late: t.late.Load()}
	for i := range t.Buckets {
		tally.Requests += t.Buckets[i].Load()
	}
	return tally
}

// Mark is to be called every second or so, from the start.
func (t *Tier) Mark(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	mark := t.Total()
	mark.Since = now
	for t.marks = append(t.marks, mark); now.Sub(t.marks[0].Since) > Window; {
		t.marks = t.marks[1:]
	}
}

// Recent is since the oldest mark that is not before a time.
func (t *Tier) Recent(since time.Time) Tally {
	t.mu.Lock()
	defer t.mu.Unlock()
	var then Tally
	for _, then = range t.marks {
		if !then.Since.Before(since) {
			break
		}
	}
	now := t.Total()
	return Tally{
		then.Since, now.Requests - then.Requests, now.Failed - then.Failed, now.Degraded - then.Degraded,
		now.Late - then.Late,
	}
}

// Availability is the share that did not fail. With no requests, none did.
func (t Tally) Availability() float64 { return t.without(t.Failed) }

// Timeliness is the share that neither failed nor was late.
func (t Tally) Timeliness() float64 { return t.without(t.Late) }

func (t Tally) without(bad uint64) float64 { return max(1-float64(bad)/float64(max(t.Requests, 1)), 0) }
