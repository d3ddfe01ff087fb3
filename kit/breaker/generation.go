package breaker

import (
	"sync/atomic"
	"time"
)

// phase is a State, with the two halves of HalfOpen told apart.
type phase uint8

const (
	closed phase = iota
	open
	probing
	recovering
)

// generation is the time from one change of phase to the next. A call belongs to the generation in which it began,
// and counts only while that lasts.
type generation struct {
	phase     phase
	began     time.Duration
	reopenAt  time.Duration // while open: the end of the cool-down
	reason    Reason        // why the breaker had last opened when it began
	opened    uint64        // how many times the breaker had opened by then
	started   atomic.Int64
	ended     int64 // guarded by the breaker's lock
	successes successRun
}

func (g *generation) state() State {
	switch g.phase {
	case closed:
		return Closed
	case open:
		return Open
	}
	return HalfOpen
}

// share returns the share of calls to let through during a recovery of the given length.
// It is 1 or more once the recovery is over.
func (g *generation) share(now, recovery time.Duration) float64 {
	const first = 0.1
	progress := float64(max(now-g.began, 0)) / float64(recovery)
	return first + (1-first)*progress
}

// admit starts a call. It needs no lock.
func (g *generation) admit(now time.Duration) ticket {
	return ticket{generation: g, number: g.started.Add(1), began: now}
}

func (g *generation) inFlight() int { return g.inFlightAmongFirst(g.started.Load()) }

// inFlightAmongFirst is a lower bound on how many of the first n calls have not ended.
func (g *generation) inFlightAmongFirst(n int64) int { return int(max(n-g.ended, 0)) }

// ticket identifies a call that was let through.
type ticket struct {
	generation *generation // nil if the call bypassed the breaker
	number     int64       // in its generation, from 1
	began      time.Duration
}

// outcome is how a call ended.
type outcome uint8

const (
	succeeded outcome = iota
	canceled
	// failed is evidence about the whole dependency.
	failed
	// rejected is an error that the dependency answered with. It may be peculiar to that request.
	rejected
	// unanswered is a timeout or a broken connection. It too may be peculiar to that request.
	unanswered
)
