package load

import (
	"cmp"
	"container/heap"
	"net/http"
	"time"

	"github.com/brunt-dev/brunt/internal/load/transport"
)

// This file moves a loop's users through their flows.

func (l *loop) newUser() *Call {
	if c := l.free.take(); c != nil {
		return c
	}
	if l.plan.Arrivals != nil {
		return &Call{flow: new(Single)}
	}
	return &Call{flow: l.plan.NewFlow(l.index)}
}

// start begins the schedule's next flow.
func (l *loop) start(due time.Duration) {
	c, now := l.newUser(), transport.Now()
	if l.plan.Arrivals != nil {
		c.flow.(*Single).Request = l.schedule.arrival
	}
	l.take(1)
	if due > l.lastFull {
		l.tallyAt(due).Lag.Record(now - due)
	}
	l.open(c, due, now)
}

// take passes n starts of the schedule.
func (l *loop) take(n int64) {
	due := l.schedule.next
	l.schedule.take(n)
	if l.schedule.ranOut {
		l.current.measured.LastStart = max(due-l.origin, 1)
	}
}

// restart begins a closed-model user's next flow, if the plan has one.
func (l *loop) restart(c *Call, due time.Duration) {
	if due >= l.end || l.quota == 0 || l.abandoning {
		return
	}
	if due >= l.origin {
		l.quota--
	}
	if due > c.Done {
		c.Due, c.starting, c.holding = due, true, false
		heap.Push(&l.pausing, c)
		return
	}
	l.open(c, due, due)
}

// open begins a run of c's flow.
func (l *loop) open(c *Call, due, now time.Duration) {
	c.tally, c.starting, c.idle = l.tallyAt(due), false, true
	step := c.flow.Next(nil)
	if step.End.Exhausted {
		l.current.measured.Exhausted, l.quota = true, 0
		l.schedule.stopAt(due)
		return
	}
	l.flows++
	c.tally.Flows.Started++
	l.placeStart(c.tally, due)
	l.advance(c, &step, due, now)
}

// advance has c take a step, which is due at the given time.
func (l *loop) advance(c *Call, step *Step, due, now time.Duration) {
	switch {
	case step.Request == nil && step.Pause <= 0 && len(step.Fork) == 0:
		c.Done = due
		l.finish(c, step.End, false)
	case l.plan.Steady && due >= l.end, due-l.plan.Timeout/2 > l.end:
		l.cut(c, now)
	case step.Request != nil:
		// It goes out with the others once all pending responses are read: the
		// kernel does a run of sends faster than a mix.
		c.Request, c.Completion, c.idle = step.Request, Completion{Due: due}, false
		if l.plan.Steady {
			c.tally = l.tallyAt(due)
		}
		c.tally.Scheduled++
		c.tally.Occupancy += float64(now-due) / 1e9
		l.moveGauge(c, +1, now)
		l.laneOf(c.Request).waiting.insert(c)
		l.waiting++
	case len(step.Fork) > 0:
		// One more than there are, so that none that ends at once ends the fork.
		c.branches, c.Done, c.idle = len(step.Fork)+1, due, false
		for _, flow := range step.Fork {
			branch, first := &Call{flow: flow, tally: c.tally, parent: c}, flow.Next(nil)
			l.advance(branch, &first, due, now)
		}
		l.join(c, due)
	default:
		l.pause(c, step, due, now)
	}
}

func (l *loop) pause(c *Call, step *Step, from, now time.Duration) {
	c.Due, c.holding = from+step.Pause, step.Hold
	if l.plan.SkipPauses || step.Pause == Forever && l.plan.Duration == 0 {
		c.Due = from
	}
	c.idle = c.idle && c.Due == from
	if l.ended && !l.fit(c) {
		l.cut(c, now)
		return
	}
	heap.Push(&l.pausing, c)
}

// fit reports whether c's pause ends soon enough after the run for its flow to go on.
func (l *loop) fit(c *Call) bool {
	if c.holding {
		c.Due = min(c.Due, max(l.end, c.Done))
	}
	if c.starting || l.plan.Steady {
		return c.Due < l.end
	}
	return c.Due <= l.end+l.plan.Timeout/2 || c.Due <= c.Done
}

// cutPauses is for the end of the run.
func (l *loop) cutPauses(now time.Duration) {
	paused := l.pausing
	l.pausing, l.ended = nil, true
	for _, c := range paused {
		if l.fit(c) && !l.abandoning {
			heap.Push(&l.pausing, c)
		} else if !c.starting {
			l.cut(c, now)
		}
	}
}

func (l *loop) endPauses(now time.Duration) {
	// So many at a time, since a flow that only pauses would keep us here.
	for range len(l.pausing) {
		if l.pausing.firstDue() > now {
			return
		}
		if c := heap.Pop(&l.pausing).(*Call); c.starting {
			l.open(c, c.Due, now)
		} else {
			l.resume(c, c.Due, now)
		}
	}
}

func (l *loop) resume(c *Call, at, now time.Duration) {
	c.Completion = Completion{Done: at}
	step := c.flow.Next(&c.Completion)
	l.advance(c, &step, at, now)
}

// join goes on with c once the last of its branches has ended.
func (l *loop) join(c *Call, at time.Duration) {
	c.Done, c.branches = max(c.Done, at), c.branches-1
	if c.branches > 0 {
		return
	}
	if c.branchCut || l.abandoning {
		c.branchCut = false
		l.cut(c, c.Done)
		return
	}
	l.resume(c, c.Done, max(c.Done, l.gauge.since))
}

// explainStatus says what to do about a status that does not count as success.
func explainStatus(status int) string {
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		return "the server refused the request; check the credentials that it carries"
	}
	return "the status was not one that counts as success; if it should, use --expect-status, or expect in a scenario"
}

func (l *loop) complete(c *Call) {
	l.sent.remove(c)
	l.lastCompletion = c.Done
	if c.Cause == NoError && c.Status != 0 && !c.Request.Expect.Has(c.Status) {
		c.Fail(BadStatus, explainStatus(int(c.Status)))
	}
	if c.Cause == NoError && c.Degraded && !l.plan.AllowDegraded {
		c.Fail(Degraded, "it was a fallback with a Brunt-Degraded header; --allow-degraded makes that a success")
	}
	if c.Cause == NoError {
		// Clipping keeps one stall from passing for the usual.
		took := c.Done - c.Written
		l.usualService = cmp.Or(l.usualService, took)
		l.usualService += (min(took, 2*l.usualService) - l.usualService) / 8
	}
	group := c.Request.Group
	step := c.flow.Next(&c.Completion)
	c.tally.record(&c.Completion, group)
	if c.Cause != NoError && c.Status != 0 && c.tally == &l.current.measured {
		l.failures.record(&c.Completion, group)
	}
	l.place(c.tally, &c.Completion, 1)
	l.moveGauge(c, -1, c.Done)
	c.idle = c.Cause != NoError && c.Written == 0
	l.advance(c, &step, c.Done, c.Done)
}

// cut ends c's flow for no fault of the target's.
func (l *loop) cut(c *Call, now time.Duration) {
	c.flow.Cut(now)
	c.Done = now
	l.finish(c, End{}, true)
}

// finish counts the end of c's flow, and lets its user go on.
func (l *loop) finish(c *Call, end End, cut bool) {
	if parent := c.parent; parent != nil {
		parent.branchCut = parent.branchCut || cut
		l.join(parent, c.Done)
		return
	}
	t := c.tally
	l.flows--
	if l.plan.Steady {
		t = l.tallyAt(c.Done)
	}
	switch {
	case cut:
		t.Flows.Cut++
	case end.Failed:
		t.Flows.Failed++
	default:
		t.Flows.OK++
	}
	t.recordGroup(end.Group, end.Took, !end.Failed, false)
	switch {
	case l.plan.Open():
		l.free.put(c)
	case c.idle:
		l.restart(c, c.Done+max(l.plan.Pause, failurePause))
	default:
		l.restart(c, c.Done+l.plan.Pause)
	}
}
