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
	if direction > 0 && from.control.hold.collapsed {
		// The work that timed out is likely to have been this class's alone.
		from.control.reopen(now, initialLimit)
	}
	to := &s.lanes[class.lane]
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
