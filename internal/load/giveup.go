package load

import "time"

// expire ends every request that has had its time.
func (l *loop) expire(now time.Duration) {
	dueBy := now - l.plan.Timeout
	for l.sent.firstDue() <= dueBy {
		c := l.sent.head
		c.Fail(Timeout, l.laneOf(c.Request).Abort(c))
		c.Done = now
		l.complete(c)
	}
	// A queued request that is sent with too little time left would time out and
	// cost its connection, and then so would every one behind it.
	dueBy += min(2*l.usualService, l.plan.Timeout/2)
	for i := range l.lanes {
		for lane := &l.lanes[i]; lane.waiting.firstDue() <= dueBy; {
			c := l.dropWaiting(lane, now, true)
			end := c.flow.Cut(now)
			end.Failed = true
			l.finish(c, end, false)
		}
	}
	l.dropStarts(dueBy, now, true)
}

// releaseIdle closes the idle connections from the moment when a drain stalls, if the plan allows that.
func (l *loop) releaseIdle(now time.Duration) {
	const minStall, serviceTimes = 300 * time.Millisecond, 10
	if !l.plan.ReleaseIdle || now < l.end {
		return
	}
	isStalled := now-max(l.end, l.lastCompletion) > max(minStall, serviceTimes*l.usualService)
	l.releasing = l.releasing || isStalled && l.mayRelease.Load()
	if !l.releasing {
		return
	}
	for i := range l.lanes {
		l.lanes[i].Trim(0)
	}
}

// stopStarting starts no more flows. Those that are due and not started are unsent.
func (l *loop) stopStarting(now time.Duration) {
	l.end = min(l.end, now)
	l.dropStarts(now, now, false)
	l.schedule.stopAt(now)
}

// abandon cuts off every flow under way.
func (l *loop) abandon(now time.Duration) {
	l.abandoning = true
	for c := l.sent.head; c != nil; c = l.sent.head {
		l.laneOf(c.Request).Abort(c)
		l.sent.remove(c)
		l.moveGauge(c, -1, now)
		c.tally.Unfinished++
		c.tally.BodyBytes += uint64(c.BodyBytes)
		c.tally.NotOKLatency.Record(now - c.Due)
		c.tally.recordGroup(c.Request.Group, now-c.Due, false, false)
		l.placeLost(c.tally, c.Due, now, 1, false)
		l.cut(c, now)
	}
	for i := range l.lanes {
		for lane := &l.lanes[i]; lane.waiting.len > 0; {
			l.cut(l.dropWaiting(lane, now, false), now)
		}
	}
	l.cutPauses(now)
}

func (l *loop) dropWaiting(lane *lane, now time.Duration, expired bool) *Call {
	c := lane.waiting.head
	lane.waiting.remove(c)
	l.waiting--
	l.moveGauge(c, -1, now)
	c.Done = now
	c.tally.recordUnsent(now-c.Due, 1)
	c.tally.recordGroup(c.Request.Group, now-c.Due, false, expired)
	l.placeLost(c.tally, c.Due, now, 1, expired)
	if expired {
		c.tally.Expired++
	}
	if c.Due <= l.lastFull {
		c.tally.Queued++
	}
	return c
}

// dropStarts counts as unsent the starts that were due by the given time. A
// long backlog goes in slices of 0.1%, finer than the histogram can tell.
func (l *loop) dropStarts(dueBy, now time.Duration, expired bool) {
	for s := &l.schedule; s.next <= dueBy; {
		due := s.next
		n := int64(1)
		if due >= l.origin && l.plan.Arrivals == nil {
			n = max(s.backlog(dueBy)/1000, 1)
		}
		l.take(n)
		t := l.tallyAt(due)
		t.Scheduled += uint64(n)
		t.Flows.Unsent += uint64(n)
		t.recordUnsent(now-due, uint64(n))
		l.placeLost(t, due, now, uint64(n), expired)
		if expired {
			t.Expired += uint64(n)
		}
		t.Occupancy += float64(n) * (now - due).Seconds()
		if due <= l.lastFull {
			t.Queued += uint64(n)
		} else {
			t.Lag.RecordN(now-due, uint64(n))
		}
	}
}
