package load

import (
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/load/transport"
)

// A loop's invariants. A Call is a user, or a branch of one, and is in exactly
// one place:
//
//	pausing   its flow is to go on, or start again, later
//	waiting   due, in its driver's lane
//	sent      with the driver
//	forked    until its branches have ended
//	free      between flows
//
// A request is Scheduled when it enters waiting or sent, or is dropped from the
// schedule, and has exactly one outcome. Unless the plan is Steady, it belongs to
// the warm-up or to the measured part by when its flow started.

const (
	// batchEvery is the least time between two batches of starts. Below 3,000
	// a second it changes nothing; above, waking for each start would cost more
	// than sending it.
	batchEvery = time.Second / 3000
	// A turn starts this much and then reads responses, which free connections.
	// Otherwise a short stall of ours would open a connection per late request.
	startsPerTurn = 256
	dialCost      = 16
	// endGrace lets starts that were due in time go out after the end, when it
	// was only we who were late.
	endGrace = 100 * time.Millisecond
	// failurePause keeps a closed-model user from spinning on a dead port.
	failurePause = 10 * time.Millisecond
)

// loopCommand is what the engine tells its loops while they run.
type loopCommand = int32

const (
	carryOn loopCommand = iota
	drain               // start nothing more, and wait for what is in flight
	abandon             // stop now
)

// lane is a driver, and the calls that wait for room in it.
type lane struct {
	Driver
	waiting callList
}

type loop struct {
	poller  transport.Poller
	lanes   []lane // by Request.Via; the last is for exchanges on streams
	command *atomic.Int32
	// mayRelease is the engine's word that Plan.ReleaseIdle applies.
	mayRelease *atomic.Bool
	outbox

	plan     Plan
	origin   time.Duration // when the measured part begins
	end      time.Duration // when starts cease, or never
	ended    bool          // starts have ceased, and the pauses have been cut to fit
	schedule schedule      // open model
	quota    uint64        // closed model: measured starts left

	pausing    callHeap
	sent       callList
	waiting    int // in all lanes
	free       spares
	flows      int // under way
	maxFlows   int
	abandoning bool

	lastCompletion time.Duration
	releasing      bool // the drain has stalled, so idle connections are being closed

	nextBatch    time.Duration
	lastFull     time.Duration // when due work last found a driver full
	usualService time.Duration // a moving average of successes'
	gatherer     gatherer
	gauge        gauge
	failures     failureSamples // failures of the measured part; the engine takes them when the loop has ended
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

func (l *loop) run(plan Plan, origin time.Duration, loops int) {
	l.begin(plan, origin, loops)
	for {
		now := transport.Now()
		switch command := l.command.Load(); {
		case command == abandon || now-plan.Timeout-endGrace > l.end:
			l.stopStarting(now)
			l.abandon(now)
		case command == drain && now < l.end:
			l.end = now
			l.schedule.stopAt(now + 1)
		}
		if now >= l.end && !l.ended {
			l.cutPauses(now)
		}
		l.expire(now)
		l.releaseIdle(now)
		l.endPauses(now)
		more := l.dispatch(now)
		l.poller.Flush()
		if now >= l.end && (l.lastFull == now || now-endGrace >= l.end) {
			l.stopStarting(now)
		}
		for i := range l.lanes {
			l.lanes[i].Flush()
		}
		if l.sent.len+l.waiting+len(l.pausing) == 0 && l.schedule.next == never {
			l.publish(now, 0, true)
			return
		}
		if now >= l.nextTick {
			l.gatherer.retune(l.current, now)
			l.free.trim(now)
			l.publish(now, int64(l.sent.len+l.waiting)+l.schedule.backlog(now), false)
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

func (l *loop) begin(plan Plan, origin time.Duration, loops int) {
	l.poller.Wait(0) // learn which connections were closed since the last run
	l.plan = plan
	l.origin = origin
	l.end = never
	l.ended = false
	l.abandoning = false
	l.quota = ^uint64(0)
	l.schedule, l.maxFlows = newSchedule(plan, origin, l.index, loops), MaxFlows/loops
	if plan.FlowCap > 0 {
		l.maxFlows = max(plan.FlowCap/loops, 1)
	}
	l.free = spares{}
	l.nextBatch = 0
	l.lastFull = 0
	l.gatherer = gatherer{since: origin - plan.Warmup}
	l.releasing = false
	l.outbox.begin(origin, origin-plan.Warmup)
	if plan.Duration > 0 {
		l.end = origin + plan.Duration
	}
	if plan.Open() || l.index >= plan.Users {
		return
	}
	if plan.Count > 0 {
		l.quota = share(plan.Count, l.index, min(loops, plan.Users))
	}
	for range share(uint64(plan.Users), l.index, loops) * uint64(max(plan.Each, 1)) {
		l.restart(l.newUser(), origin-plan.Warmup)
	}
}

// deadline is when the loop next has something to do, responses aside.
func (l *loop) deadline(now time.Duration) time.Duration {
	at, oldest := min(l.nextTick, l.pausing.firstDue()), min(l.sent.firstDue(), l.schedule.next)
	for i := range l.lanes {
		oldest = min(oldest, l.lanes[i].waiting.firstDue())
	}
	if oldest != never {
		at = min(at, oldest+l.plan.Timeout)
	}
	if l.lastFull != now {
		at = min(at, max(l.schedule.next, l.nextBatch))
	}
	if now < l.end {
		at = min(at, l.end)
	}
	return at
}

func (l *loop) laneOf(r *Request) *lane {
	if r.Wire == nil {
		return &l.lanes[len(l.lanes)-1]
	}
	return &l.lanes[r.Via]
}

// dispatch hands due requests to the drivers, and reports whether more are
// ready than one turn may start.
func (l *loop) dispatch(now time.Duration) (more bool) {
	for budget := startsPerTurn; budget > 0; budget-- {
		// A flow under way goes before a new one, or overload would finish none.
		if l.waiting > 0 {
			lane, room := l.nextLane()
			if lane == nil {
				l.lastFull = now
				return false
			}
			if room == MustDial {
				budget -= dialCost
			}
			c := lane.waiting.head
			lane.waiting.remove(c)
			l.waiting--
			l.submit(lane, c)
			continue
		}
		due := l.schedule.next
		if due > now || now < l.nextBatch && due > l.nextBatch-batchEvery {
			return false
		}
		if l.flows >= l.maxFlows {
			l.lastFull, l.tallyAt(now).FlowsFull = now, l.plan.FlowCap == 0
			return false
		}
		// With one driver, a start that would only wait is left in the schedule.
		if len(l.lanes) == 2 && l.lanes[0].Room() == Full {
			l.lastFull = now
			return false
		}
		if now >= l.nextBatch {
			l.nextBatch = now + batchEvery
		}
		// Starting a flow may run a script, which the requests before it must not wait for.
		l.poller.Flush()
		l.start(due)
	}
	return true
}

// nextLane has a call that waits and room for it, or is nil.
func (l *loop) nextLane() (*lane, Room) {
	for i := range l.lanes {
		if lane := &l.lanes[i]; lane.waiting.len > 0 {
			if room := lane.Room(); room != Full {
				return lane, room
			}
		}
	}
	return nil, Full
}

func (l *loop) tallyAt(due time.Duration) *Tally {
	if due < l.origin {
		return &l.current.warmup
	}
	return &l.current.measured
}

func (l *loop) submit(lane *lane, c *Call) {
	c.tally.Sent++
	if c.Due <= l.lastFull {
		c.tally.Queued++
	}
	l.sent.insert(c)
	lane.Submit(c)
}
