package limiter

import "time"

const (
	// tickInterval is how often time is looked at while work waits.
	tickInterval = 5 * time.Millisecond
	// lanes is enough for cache hits, ordinary calls, reports and long polls.
	lanes = 4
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

	// These are when the last work began and ended that was served quickly, with no sign of a queue.
	timelyBegan, timelyAt time.Duration
	underPressure         bool // as of the last arrival
	inFlight, waiting     int
	admitted, refused     uint64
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
	slot := int(a.class % classSlots)
	class := &s.classes[slot]
	l := &s.lanes[class.lane]
	l.applyPressure(now, a.underPressure)
	if s.underPressure && !a.underPressure {
		for i := range s.lanes {
			s.lanes[i].applyPressure(now, false)
		}
	}
	s.underPressure = a.underPressure
	l.control.advance(now, l.counted, l.waiting)
	if a.underPressure && a.priority == Low {
		s.refused++
		return nil
	}
	s.retire(now, l)
	if s.waiting > 0 || l.isOverloaded() {
		s.dispatch(now)
	}

	if l.counted == 0 {
		l.busySince = now
	}
	fits := s.hasPlace(l)
	extra := !fits && s.hasExtraPlace(l) && l.isMuchQuicker(now, class)
	if !fits && !extra && !s.mayQueue(now, l, a) {
		s.refused++
		return nil
	}
	r := s.pool.get()
	r.priority, r.caller = a.priority, a.caller
	r.slot, r.class = slot, class
	r.lane, r.arrived, r.extra = l, now, extra
	if fits || extra {
		s.admit(now, r)
	} else {
		s.enqueue(now, r)
	}
	return r
}

// canLendPlaces reports whether arrivals need no decision for as long as there are free places.
func (s *scheduler) canLendPlaces() bool {
	for i := range s.lanes {
		if s.lanes[i].isOverloaded() {
			return false
		}
	}
	return s.waiting == 0 && !s.underPressure
}

// freePlaces is how many requests a lane can admit through the journal. That is none while its limit is being
// tested or held. The lanes share Max.
func (s *scheduler) freePlaces(lane int) int {
	l := &s.lanes[lane]
	if l.control.phase != open {
		return 0
	}
	return max(min(l.limit()-l.counted, (s.options.Max-s.inFlight)/lanes), 0)
}

// arriveAdmitted is arrive for a request that has taken one of those places.
func (s *scheduler) arriveAdmitted(now time.Duration, r *request) {
	l := r.lane
	l.control.advance(now, l.counted, l.waiting)
	s.retire(now, l)
	if l.counted == 0 {
		l.busySince = now
	}
	s.admit(now, r)
}

func (s *scheduler) hasPlace(l *lane) bool {
	return l.counted < l.limit() && s.inFlight < s.options.Max
}

func (s *scheduler) hasExtraPlace(l *lane) bool {
	return l.extras < maxExtra && s.inFlight < s.options.Max && l.pressureLimit == 0
}

func (s *scheduler) enqueue(now time.Duration, r *request) {
	l := r.lane
	if l.waiting == 0 {
		l.waitingSince, l.grownAt, l.joined = now, now, 0
	}
	l.flow++
	l.joined++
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
	r.class.inFlight++
	s.inFlight++
	s.admitted++
	r.admission = s.admitted
}

func (s *scheduler) refuse(r *request) {
	s.dequeue(r)
	r.refused = true
	s.refused++
	s.notify(r)
}

// dispatch gives any free places to waiting work. Priority goes before lane, since the lanes share Max.
func (s *scheduler) dispatch(now time.Duration) {
	for p := Critical; p >= Low; p-- {
		for i := range s.lanes {
			l := &s.lanes[i]
			q := l.queueOf(p)
			for q.len > 0 && s.hasPlace(l) {
				s.admitWaiter(now, q.next())
			}
			if q.overloaded && s.hasPlace(l) {
				q.endOverload(now)
			}
		}
	}
}

func (s *scheduler) admitWaiter(now time.Duration, r *request) {
	r.lane.queueOf(r.priority).admitted++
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
	r.caller = nil
	r.outcome, r.took = o, now-r.began
	r.class.inFlight--
	s.inFlight--
	switch {
	case r.queued && o == abandoned && !r.detached:
		l.recordDeparture(now - r.arrived)
	case r.queued && o == served:
		l.patience.recordAnswer(now - r.arrived)
	}
	if o == served {
		overtookOthers := uint64(s.inFlight) >= s.admitted-r.admission+fewInFlight/2
		if overtookOthers && r.took < shortSilence && isTimely(r.took, r.class.latency) {
			s.timelyBegan, s.timelyAt = r.began, now
		}
		r.class.recordLatency(r.took)
	}
	if r.detached {
		l.endUnwanted(r)
		s.pool.put(r)
	} else {
		r.lingers = o == abandoned && r.queued && s.options.Remote
		l.finish(now, r)
		s.voteOnFinish(now, r)
	}
	s.retire(now, l)
	if s.waiting > 0 {
		s.dispatch(now)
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
		case r.hasLostCaller(now):
			// It is measured now, since in a collapse it may not end for a long time.
			l.admitted.remove(r)
			r.outcome, r.took, r.lingers = abandoned, now-r.began, true
			l.keepUnwanted(r)
			l.finish(now, r)
			l.measure(now, r)
			r.outcome, r.detached = running, true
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

// tick does what depends on the passing of time. It must be called every tickInterval while work waits.
func (s *scheduler) tick(now time.Duration) {
	for i := range s.lanes {
		l := &s.lanes[i]
		if l.waiting == 0 {
			continue
		}
		l.control.advance(now, l.counted, l.waiting)
		s.retire(now, l)
		l.grow(now, s.answersOthers(now, l))
		s.shed(now, l)
	}
	s.dispatch(now)
	for i := range s.lanes {
		s.admitCritical(now, &s.lanes[i])
		s.probe(now, &s.lanes[i])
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
		if l.isOverloaded() && l.counted >= l.limit() {
			stats.Overloaded = true
		}
	}
	stats.Limit = busiest.limit()
	return stats
}
