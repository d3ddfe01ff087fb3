package load

import (
	"cmp"
	"container/heap"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/load/transport"
)

// A loop's invariants. A Call is a user, and is in exactly one place:
//
//	thinking  its next request is not due yet
//	waiting   due, and not yet handed to the driver
//	sent      with the driver
//	free      between flows
//
// A request is Scheduled when it enters waiting or sent, or is dropped from the
// schedule, and has exactly one outcome. It belongs to the warm-up or to the
// measured part by when its flow started.

const (
	// batchEvery is the least time between two batches of starts. Below 3,000
	// a second it changes nothing; above, waking for each start would cost more
	// than sending it.
	batchEvery = time.Second / 3000
	// A turn starts this much and then reads replies, which free connections.
	// Otherwise a short stall of ours would open a connection per late request.
	startsPerTurn = 256
	dialCost      = 16
	// endGrace lets starts that were due in time go out after the end, when it
	// was only we who were late.
	endGrace = 100 * time.Millisecond
	// failurePause keeps a closed-model user from spinning on a dead port.
	failurePause = 10 * time.Millisecond
)

// order is what the engine tells its loops while they run.
type order = int32

const (
	carryOn order = iota
	drain         // start nothing more, and wait for what is in flight
	abandon       // stop now
)

type loop struct {
	poller transport.Poller
	driver Driver
	orders *atomic.Int32
	outbox

	plan     Plan
	origin   time.Duration // when the measured part begins
	end      time.Duration // when starts cease, or never
	schedule schedule      // open model
	quota    uint64        // closed model: measured starts left

	thinking      callHeap
	waiting, sent callList
	free          []*Call

	nextBatch    time.Duration
	lastFull     time.Duration // when due work last found the driver full
	usualService time.Duration // a moving average of successes'
	gatherer     gatherer
	gauge        gauge
}

// gauge integrates the number of measured requests in waiting and sent.
type gauge struct {
	level int
	since time.Duration
}

func (l *loop) moveGauge(c *Call, by int, now time.Duration) {
	if c.tally == &l.current.measured {
		c.tally.Occupancy += float64(l.gauge.level) * float64(now-l.gauge.since) / 1e9
		l.gauge = gauge{l.gauge.level + by, now}
	}
}

func (l *loop) run(plan Plan, origin time.Duration, index, loops int) {
	l.begin(plan, origin, index, loops)
	for {
		now := transport.Now()
		switch order := l.orders.Load(); {
		case order == abandon || now-plan.Timeout-endGrace > l.end:
			l.cease(now)
			l.abandon(now)
		case order == drain && now < l.end:
			if l.end = now; plan.Open() {
				l.schedule.end = l.schedule.endAt(now)
			}
		}
		l.expire(now)
		l.wakeThinkers(now)
		more := l.dispatch(now)
		if now >= l.end && (l.lastFull == now || now-endGrace >= l.end) {
			l.cease(now)
		}
		if l.sent.len+l.waiting.len+len(l.thinking) == 0 && l.schedule.due() == never {
			l.publish(now, 0, true)
			return
		}
		if now >= l.nextTick {
			l.gatherer.retune(l.current, now)
			l.publish(now, int64(l.sent.len+l.waiting.len)+l.schedule.backlog(now), false)
		}
		if more {
			l.poller.Wait(now)
		} else {
			l.await(now, l.deadline(now))
		}
	}
}

func (l *loop) await(now, deadline time.Duration) {
	inFlight := l.sent.len
	if pause := min(l.gatherer.pause(inFlight), deadline-now); pause > 0 {
		l.current.slept += l.poller.Pause(pause)
	}
	l.current.slept += l.poller.Wait(deadline)
	l.gatherer.lastBatch = inFlight - l.sent.len
}

func (l *loop) begin(plan Plan, origin time.Duration, index, loops int) {
	l.poller.Wait(0) // learn which connections were closed since the last run
	l.plan, l.origin, l.end, l.quota = plan, origin, never, ^uint64(0)
	l.schedule = newSchedule(plan, origin, index, loops)
	l.free, l.nextBatch, l.lastFull, l.gatherer = nil, 0, 0, gatherer{since: origin - plan.Warmup}
	l.outbox.begin(origin, origin-plan.Warmup)
	if plan.Duration > 0 {
		l.end = origin + plan.Duration
	}
	if plan.Open() || index >= plan.Users {
		return
	}
	if plan.Count > 0 {
		l.quota = share(plan.Count, index, min(loops, plan.Users))
	}
	for range share(uint64(plan.Users), index, loops) {
		l.restart(l.newUser(), origin-plan.Warmup)
	}
}

// deadline is when the loop next has something to do, replies aside.
func (l *loop) deadline(now time.Duration) time.Duration {
	at := min(l.nextTick, l.thinking.firstDue())
	oldest := min(l.sent.firstDue(), l.waiting.firstDue(), l.schedule.due())
	if oldest != never {
		at = min(at, oldest+l.plan.Timeout)
	}
	if l.lastFull != now {
		at = min(at, max(l.schedule.due(), l.nextBatch))
	}
	if now < l.end {
		at = min(at, l.end)
	}
	return at
}

// dispatch hands due requests to the driver, and reports whether more are
// ready than one turn may start.
func (l *loop) dispatch(now time.Duration) (more bool) {
	for budget := startsPerTurn; budget > 0; budget-- {
		due := l.schedule.due()
		if l.waiting.len == 0 && (due > now || now < l.nextBatch && due > l.nextBatch-batchEvery) {
			return false
		}
		switch l.driver.Room() {
		case Full:
			l.lastFull = now
			return false
		case MustDial:
			budget -= dialCost
		}
		// A flow under way goes before a new one, or overload would finish none.
		if c := l.waiting.head; c != nil {
			l.waiting.remove(c)
			l.submit(c)
			continue
		}
		if now >= l.nextBatch {
			l.nextBatch = now + batchEvery
		}
		l.schedule.take(1)
		l.start(due)
	}
	return true
}

// start begins an open-model flow.
func (l *loop) start(due time.Duration) {
	c, now := l.newUser(), transport.Now()
	c.tally = l.tallyAt(due)
	c.Request, c.Completion = c.flow.Next(nil).Request, Completion{Due: due}
	if due > l.lastFull {
		c.tally.Lag.Record(now - due)
	}
	l.admit(c, now)
	l.submit(c)
}

// restart begins a closed-model user's next flow, if the plan has one.
func (l *loop) restart(c *Call, due time.Duration) {
	if due >= l.end || l.quota == 0 {
		return
	}
	if due >= l.origin {
		l.quota--
	}
	c.tally = l.tallyAt(due)
	l.proceed(c, c.flow.Next(nil).Request, due)
}

func (l *loop) tallyAt(due time.Duration) *Tally {
	if due < l.origin {
		return &l.current.warmup
	}
	return &l.current.measured
}

func (l *loop) newUser() *Call {
	if last := len(l.free) - 1; last >= 0 {
		c := l.free[last]
		l.free = l.free[:last]
		return c
	}
	return &Call{flow: l.plan.NewFlow()}
}

// proceed gives a user its next request. It goes out with the others once all
// pending replies are read: the kernel does a run of sends faster than a mix.
func (l *loop) proceed(c *Call, request *Request, due time.Duration) {
	last := c.Done
	c.Request, c.Completion = request, Completion{Due: due}
	if due > last {
		heap.Push(&l.thinking, c)
		return
	}
	l.admit(c, last)
	l.waiting.insert(c)
}

func (l *loop) wakeThinkers(now time.Duration) {
	for l.thinking.firstDue() <= now {
		c := heap.Pop(&l.thinking).(*Call)
		l.admit(c, now)
		l.waiting.insert(c)
	}
}

func (l *loop) admit(c *Call, now time.Duration) {
	c.tally.Scheduled++
	c.tally.Occupancy += float64(now-c.Due) / 1e9
	l.moveGauge(c, +1, now)
}

func (l *loop) submit(c *Call) {
	c.tally.Sent++
	if c.Due <= l.lastFull {
		c.tally.Queued++
	}
	l.sent.insert(c)
	l.driver.Submit(c)
}

func (l *loop) complete(c *Call) {
	l.sent.remove(c)
	if c.Cause == NoError && !c.Request.Expect.Has(c.Status) {
		c.Fail(BadStatus, "the status was not one that counts as success; if it should, use --expect-status")
	}
	if c.Cause == NoError {
		// Clipping keeps one stall from passing for the usual.
		took := c.Done - c.Written
		l.usualService = cmp.Or(l.usualService, took)
		l.usualService += (min(took, 2*l.usualService) - l.usualService) / 8
	}
	step := c.flow.Next(&c.Completion)
	c.tally.record(&c.Completion)
	l.moveGauge(c, -1, c.Done)
	if step.Request != nil {
		l.proceed(c, step.Request, c.Done+step.Think)
		return
	}
	l.endFlow(c)
}

func (l *loop) endFlow(c *Call) {
	switch {
	case l.plan.Open():
		l.free = append(l.free, c)
	case c.Cause != NoError && c.Written == 0:
		l.restart(c, c.Done+max(l.plan.Pause, failurePause))
	default:
		l.restart(c, c.Done+l.plan.Pause)
	}
}
