package breaker

import (
	"sync/atomic"
	"time"
)

// maxSuccessRun is how long a run takes successes. The machine learns of them before its next decision.
const maxSuccessRun = time.Millisecond

// successRun counts successes that can't change the breaker's state, so that they need not take its lock.
type successRun struct {
	// tally is zero while there is no run, and otherwise one more than the count.
	tally  atomic.Int64
	endsAt atomic.Int64
	// started is how many calls had started when the last success was counted.
	started atomic.Int64
}

// countSuccess reports false if the machine must record the success itself. It needs no lock.
func (g *generation) countSuccess(now time.Duration) bool {
	r := &g.successes
	for {
		tally := r.tally.Load()
		if tally == 0 || now >= time.Duration(r.endsAt.Load()) {
			return false
		}
		r.noteStarted(g.started.Load())
		if r.tally.CompareAndSwap(tally, tally+1) {
			return true
		}
	}
}

// noteStarted never lowers the count, as a goroutine that was delayed otherwise would.
func (r *successRun) noteStarted(count int64) {
	for {
		known := r.started.Load()
		if known >= count || r.started.CompareAndSwap(known, count) {
			return
		}
	}
}

// beginRun follows a success. The run stays within the window's newest bucket.
func (m *machine) beginRun(now time.Duration) {
	w := &m.evidence.window
	if m.current.phase != closed || m.options.watchesInFlight() || w.total.calls < m.options.MinCalls {
		return
	}
	bucketEnd := time.Duration(w.index+1) * w.width
	m.current.successes.endsAt.Store(int64(min(now+maxSuccessRun, bucketEnd)))
	m.current.successes.tally.Store(1)
}

// endRun records the successes that were only counted.
func (m *machine) endRun() {
	count := m.current.successes.tally.Swap(0) - 1
	if count <= 0 {
		return
	}
	m.current.ended += count
	m.evidence.addRun(int(count))
}

// addRun counts quick successes in the newest bucket.
func (e *evidence) addRun(count int) {
	growth := e.generation.inFlightAmongFirst(e.generation.successes.started.Load()) - e.inFlight
	e.inFlight += growth
	newest := time.Duration(e.window.index) * e.window.width
	e.window.add(counts{calls: count, succeeded: count, growth: growth}, newest)
}
