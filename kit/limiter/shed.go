package limiter

import "time"

// This file decides which work is refused.

// In a lasting overload, work waits for minShortWait or half of the usual latency. That keeps the service busy.
const minShortWait = 25 * time.Millisecond

// isSaturated reports whether more work in flight is known not to help, or is not allowed.
func (s *scheduler) isSaturated(l *lane) bool {
	return l.control.isSaturated() || l.pressureLimit > 0 || s.inFlight >= s.options.Max
}

// mayQueue reports whether work may wait. If the queue is full, it refuses less important work to make room.
func (s *scheduler) mayQueue(now time.Duration, l *lane, a arrival) bool {
	q := l.queueOf(a.priority)
	ahead := l.ahead(a.priority)
	if q.overloaded {
		ahead -= q.len
	}
	if a.budget > 0 && s.isSaturated(l) && a.budget < l.timeToServe(ahead) {
		l.recordDeparture(a.budget)
		return false
	}
	if s.waiting < s.options.MaxQueue {
		return true
	}
	victim := s.leastImportant()
	if victim == nil || victim.priority > a.priority {
		return false
	}
	if victim.priority == a.priority && victim.lane == l {
		if !s.isSaturated(l) {
			return false
		}
		q.startOverload(now)
	}
	s.refuse(victim)
	return true
}

// leastImportant returns the oldest request in the longest queue of the lowest priority, or nil.
func (s *scheduler) leastImportant() *request {
	for p := Low; p <= Critical; p++ {
		longest := s.lanes[0].queueOf(p)
		for i := range s.lanes {
			if q := s.lanes[i].queueOf(p); q.len > longest.len {
				longest = q
			}
		}
		if longest.len > 0 {
			return longest.oldest
		}
	}
	return nil
}

// shed finds the queues that are overloaded, and refuses the work in them that can't be served in time.
func (s *scheduler) shed(now time.Duration, l *lane) {
	l.patience.forget(now, l.queueOf(Low).lasting || l.queueOf(Normal).lasting)
	l.patience.estimate(now, l.queues[:])
	saturated := s.isSaturated(l)
	maxWait := s.options.MaxWait
	if !saturated {
		maxWait = max(maxWait, s.options.BurstWait)
	}
	usefulWait, known := l.usefulWait()

	for p := Low; p <= Critical; p++ {
		q := l.queueOf(p)
		if q.len == 0 {
			continue
		}
		age := now - q.oldest.arrived
		callersLeave := known && age >= usefulWait
		tooLongToServe := saturated && l.timeToServe(l.ahead(p)) > maxWait+l.recent
		waitedTooLong := saturated && age >= maxWait
		if callersLeave || tooLongToServe || waitedTooLong || l.pressureLimit > 0 {
			q.startOverload(now)
		}
		q.updateLasting(now)

		allowed := maxWait
		if saturated && known {
			allowed = min(allowed, usefulWait)
		}
		if saturated && known && p == Critical {
			allowed = min(maxWait, max(usefulWait, l.patience.atMost()-l.usualLatency()))
		}
		if saturated && q.lasting && p != Critical {
			allowed = min(allowed, max(minShortWait, l.usualLatency()/2))
		}
		for q.len > 0 && now-q.oldest.arrived >= allowed {
			q.refusedAt = now
			s.refuse(q.oldest)
		}
	}
}

// ahead counts the waiting work of at least that priority.
func (l *lane) ahead(p Priority) int {
	var count int
	for ; p <= Critical; p++ {
		count += l.queueOf(p).len
	}
	return count
}

// timeToServe is about how long a saturated service would take to finish work behind so many others.
func (l *lane) timeToServe(ahead int) time.Duration {
	return l.recent + l.recent*time.Duration(ahead+1)/time.Duration(l.limit())
}

// recordDeparture counts a caller who gave up, unless it would have done so with no queue at all.
func (l *lane) recordDeparture(age time.Duration) {
	if age > l.usualLatency() {
		l.patience.recordDeparture(age)
	}
}

// usefulWait is how long work can wait and still be served before its caller gives up. It reports false while callers
// are not known to.
func (l *lane) usefulWait() (time.Duration, bool) {
	patience := l.patience.median
	margin := max(l.recent+l.recent/4, patience/8)
	return max(patience-margin, patience/4), patience > 0
}
