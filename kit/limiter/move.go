package limiter

import "time"

// This file moves classes between lanes.

const (
	// A class moves to a slower lane when it takes demoteRatio times as long as a class that overtakes it, and back
	// when it takes less than promoteRatio times as long as the work there. Work of up to minLaneLatency is all alike.
	demoteRatio    = 8
	promoteRatio   = 4
	minLaneLatency = time.Millisecond
)

// isOvertakenByOtherClass reports whether work may belong in a slower lane. A class that overtakes itself has met a
// stall, or has slow and quick work that can't be told apart.
func isOvertakenByOtherClass(r *request) bool {
	l := r.lane
	return l.index < lanes-1 && r.sequence < l.newestServed && r.class != l.newestServedClass
}

func isSlowForLane(r *request) bool {
	return isOvertakenByOtherClass(r) && r.took >= demoteRatio*max(r.lane.newestServedClass.latency, minLaneLatency)
}

// isQuickForLane reports whether work was about as quick as that of the lane before its own. Nothing leaves a lane that
// has found its knee.
func (s *scheduler) isQuickForLane(r *request) bool {
	l := r.lane
	if l.index == 0 || l.control.phase != open {
		return false
	}
	return r.took < promoteRatio*max(s.lanes[l.index-1].usualLatency(), minLaneLatency)
}

func (s *scheduler) voteOnFinish(now time.Duration, r *request) {
	switch {
	case r.outcome != served:
	case isSlowForLane(r):
		s.vote(now, r, 1)
	case s.isQuickForLane(r):
		s.vote(now, r, -1)
	default:
		s.vote(now, r, 0)
	}
}

// vote counts a request toward moving its class. If that moves, the class's waiting work goes with it.
func (s *scheduler) vote(now time.Duration, r *request, direction int8) {
	class, from := r.class, r.lane
	if class.lane != from.index || !class.vote(direction) {
		return
	}
	if direction > 0 && from.control.recovery.active {
		// The work that timed out is likely to have been this class's alone.
		from.control.reopen(now, initialLimit)
	}
	to := &s.lanes[class.lane]
	if from.control.phase == open && from.waiting == 0 {
		to.adopt(now, class, from)
	}
	if to.counted == 0 {
		to.busySince = now
	}
	for i := range from.queues {
		var next *request
		for waiter := from.queues[i].oldest; waiter != nil; waiter = next {
			next = waiter.next
			if waiter.class == class {
				s.dequeue(waiter)
				waiter.lane = to
				s.enqueue(now, waiter)
			}
		}
	}
}

// adopt makes room for a class that met no queue in its last lane. A lane that has measured nothing starts from what is
// known of the class, since the first answers to a flow are its quickest, and would make a baseline that is far too
// low.
func (l *lane) adopt(now time.Duration, class *classStats, from *lane) {
	c := &l.control
	c.allow(2 * float64(class.inFlight))
	c.decayedAt = now
	wasMostOfItsLane := 2*class.inFlight > from.counted
	if c.baseline.latency > 0 || !wasMostOfItsLane || class.measured < maxOpenSamples {
		return
	}
	c.baseline = from.control.baseline
	c.baseline.latency = max(c.baseline.latency, class.latency.Seconds())
	c.spread, c.calmRounds = from.control.spread, from.control.calmRounds
	c.usualConcurrency = from.control.usualConcurrency
}
