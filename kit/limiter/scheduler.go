package limiter

import "time"

const (
	// tickInterval is how often time is looked at while work waits.
	tickInterval = 5 * time.Millisecond
	// lanes is enough for cache hits, ordinary calls, reports and long polls.
	lanes = 4
	// A class moves to a slower lane when it takes demoteRatio times as long as a class that overtakes it, and back when it
	// takes less than promoteRatio times as long as the work there. Work of up to minLaneLatency is all alike.
	demoteRatio    = 8
	promoteRatio   = 4
	minLaneLatency = time.Millisecond
	// In a lasting overload, work waits for minShortWait or half of the usual latency. That keeps the service busy.
	minShortWait = 25 * time.Millisecond
)

// scheduler decides which work runs, waits or is refused. It has no clock, lock or goroutine of its own, so it can be
// simulated.
type scheduler struct {
	options Options
	// notify is called when a waiting request is admitted or refused.
	notify func(*request)

	lanes   [lanes]lane
	classes [classSlots]classStats
	pool    requestPool

	inFlight, waiting int
	admitted, refused uint64
}

func newScheduler(o Options, notify func(*request)) *scheduler {
	s := &scheduler{options: o, notify: notify}
	for i := range s.lanes {
		s.lanes[i] = lane{index: int8(i), control: newControl(o.Min, o.Max)}
	}
	return s
}

// arrive returns nil for work that is refused. If the request is queued, notify is called for it later, or has been.
func (s *scheduler) arrive(now time.Duration, a arrival) *request {
	class := &s.classes[a.class%classSlots]
	l := &s.lanes[class.lane]
	l.applyPressure(now, a.underPressure)
	l.control.advance(now, l.counted, l.waiting > 0)
	if a.underPressure && a.priority == Low {
		s.refused++
		return nil
	}
	s.retire(now, l)
	s.dispatch(now, l)

	fits := s.hasPlace(l)
	extra := !fits && s.hasExtraPlace(l) && l.isMuchQuicker(now, class)
	if !fits && !extra && !s.mayQueue(now, l, a) {
		s.refused++
		return nil
	}
	r := s.pool.get()
	r.priority, r.class, r.lane, r.arrived, r.extra = a.priority, class, l, now, extra
	if fits || extra {
		s.admit(now, r)
	} else {
		s.enqueue(now, r)
	}
	return r
}

func (s *scheduler) hasPlace(l *lane) bool {
	return l.counted < l.limit() && s.inFlight < s.options.Max
}

func (s *scheduler) hasExtraPlace(l *lane) bool {
	return l.extras < maxExtra && s.inFlight < s.options.Max && l.pressureLimit == 0
}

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

func (s *scheduler) enqueue(now time.Duration, r *request) {
	l := r.lane
	if l.waiting == 0 {
		l.waitingSince, l.grownAt = now, now
	}
	r.queued, r.waiting = true, true
	l.queueOf(r.priority).add(r)
	l.waiting++
	s.waiting++
}

func (s *scheduler) dequeue(r *request) {
	r.waiting = false
	r.lane.queueOf(r.priority).remove(r)
	r.lane.waiting--
	s.waiting--
}

func (s *scheduler) admit(now time.Duration, r *request) {
	r.lane.start(now, r)
	s.inFlight++
	s.admitted++
}

func (s *scheduler) refuse(r *request) {
	s.dequeue(r)
	r.refused = true
	s.refused++
	s.notify(r)
}

// dispatch gives any free places to waiting work.
func (s *scheduler) dispatch(now time.Duration, l *lane) {
	for p := Critical; p >= Low && s.hasPlace(l); {
		q := l.queueOf(p)
		if q.len == 0 {
			q.endOverload()
			p--
			continue
		}
		s.admitNext(now, q)
	}
}

func (s *scheduler) admitNext(now time.Duration, q *queue) {
	r := q.next()
	q.admitted++
	s.dequeue(r)
	s.admit(now, r)
	s.notify(r)
}

// withdraw ends a queued request that will not run: it was refused, or its caller gave up.
func (s *scheduler) withdraw(now time.Duration, r *request) {
	switch {
	case r.waiting:
		s.dequeue(r)
		s.refused++
		r.lane.recordDeparture(now - r.arrived)
		s.pool.put(r)
	case r.refused:
		s.pool.put(r)
	default: // It was admitted just as its caller gave up.
		r.lane.recordDeparture(now - r.arrived)
		s.finish(now, r, ignored)
	}
}

// finish ends admitted work.
func (s *scheduler) finish(now time.Duration, r *request, o outcome) {
	l := r.lane
	r.generation++
	r.outcome, r.took = o, now-r.began
	s.inFlight--
	switch {
	case r.queued && o == abandoned && !r.detached:
		l.recordDeparture(now - r.arrived)
	case r.queued && o == served:
		l.patience.recordAnswer(now - r.arrived)
	}
	if o == served || o != ignored && r.took > r.class.latency {
		r.class.recordLatency(r.took)
	}
	if r.detached {
		s.pool.put(r)
	} else {
		r.lingers = o == abandoned && r.queued && s.options.Remote
		l.finish(now, r)
		s.voteOnFinish(now, r)
	}
	s.retire(now, l)
	if s.waiting == 0 {
		return
	}
	for i := range s.lanes {
		s.dispatch(now, &s.lanes[i])
	}
}

// retire takes work off the front of a lane's list: what has ended is measured, and what was overtaken is detached.
func (s *scheduler) retire(now time.Duration, l *lane) {
	for r := l.admitted.oldest; r != nil; r = l.admitted.oldest {
		switch {
		case r.lingers && now-r.began < l.recent:
			return
		case r.outcome != running:
			if r.lingers {
				l.uncount(r)
			}
			l.admitted.remove(r)
			l.measure(now, r)
			s.pool.put(r)
		case l.isOvertaken(now, r):
			l.admitted.remove(r)
			l.uncount(r)
			r.detached = true
			l.control.allow(l.control.limit + 1)
			if isOvertakenByOtherClass(r) {
				s.vote(now, r, 1)
			}
		default:
			return
		}
	}
}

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
	if direction > 0 && from.control.collapsed {
		// The work that timed out is likely to have been this class's alone.
		from.control.reopen(now, initialLimit)
	}
	for i := range from.queues {
		var next *request
		for waiter := from.queues[i].oldest; waiter != nil; waiter = next {
			next = waiter.next
			if waiter.class == class {
				s.dequeue(waiter)
				waiter.lane = &s.lanes[class.lane]
				s.enqueue(now, waiter)
			}
		}
	}
}

// tick does what depends on the passing of time. It must be called every tickInterval while work waits.
func (s *scheduler) tick(now time.Duration) {
	for i := range s.lanes {
		l := &s.lanes[i]
		if l.waiting == 0 {
			continue
		}
		l.control.advance(now, l.counted, true)
		s.retire(now, l)
		l.grow(now)
		s.shed(now, l)
		s.dispatch(now, l)
		s.probe(now, l)
	}
}

func (s *scheduler) probe(now time.Duration, l *lane) {
	if s.inFlight >= s.options.Max || l.pressureLimit > 0 || !l.mayProbe(now) {
		return
	}
	for p := Critical; p >= Low; p-- {
		if q := l.queueOf(p); q.len > 0 {
			l.probedAt = now
			s.admitNext(now, q)
			return
		}
	}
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
		if callersLeave || tooLongToServe || saturated && age >= maxWait || l.pressureLimit > 0 {
			q.startOverload(now)
		}
		q.updateLasting(now)

		allowed := maxWait
		if saturated && known {
			allowed = min(allowed, usefulWait)
		}
		if saturated && known && p == Critical {
			allowed = min(maxWait, max(usefulWait, l.patience.median-l.usualLatency()))
		}
		if saturated && q.lasting && p != Critical {
			allowed = min(allowed, max(minShortWait, l.usualLatency()/2))
		}
		for q.len > 0 && now-q.oldest.arrived >= allowed {
			s.refuse(q.oldest)
		}
	}
}

func (s *scheduler) stats() Stats {
	stats := Stats{InFlight: s.inFlight, Waiting: s.waiting, Admitted: s.admitted, Refused: s.refused}
	busiest := &s.lanes[0]
	for i := range s.lanes {
		l := &s.lanes[i]
		if l.waiting > busiest.waiting {
			busiest = l
		}
		for j := range l.queues {
			stats.Overloaded = stats.Overloaded || l.queues[j].overloaded && l.counted >= l.limit()
		}
	}
	stats.Limit = busiest.limit()
	return stats
}
