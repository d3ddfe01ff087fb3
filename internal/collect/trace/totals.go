package trace

import (
	"cmp"
	"time"

	"golang.org/x/exp/trace"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// syscallKeepsProc is about how long a system call holds its processor before the runtime gives that to another
// goroutine.
const syscallKeepsProc = trace.Time(100 * time.Microsecond)

// totals is the state of one pass over a trace.
type totals struct {
	stackTable
	requests requestTotals
	hooks    hookTotals
	workers  workerTotals

	goroutines map[trace.GoID]*goroutine
	servers    map[string]*golang.Server // by root; nil for one that is no server's
	spans      map[spanKey]*spanTotal
	handoffs   map[handoffKey]*handoffTotal
	occupancy  map[stackID]*occupancy
	ends       map[string]int // by root

	first, now trace.Time
	procs      int
	busy       trace.Time
}

type goroutine struct {
	root, creator string
	rootFinal     bool
	server        *golang.Server
	spawn         stackID

	state  evidence.State
	reason string
	stack  stackID
	since  trace.Time
	// idleMarking marks a collector's worker that runs only because a processor is idle.
	idleMarking bool
	assisting   bool
	// onCPU is the time in each State before InSyscall. It is kept here until the root is known.
	onCPU [evidence.Runnable + 1]trace.Time

	// request is the one that it serves, or that started it.
	request *request
	// labelled says that its requests' ends are logged, so they need not be inferred.
	labelled bool
	// calls is its latest call on each channel.
	calls      [channels]*callTotal
	latestCall *callTotal
}

type spanKey struct {
	root, creator string
	route         *routeTotal
	state         evidence.State
	reason        string
	stack, spawn  stackID
	call          *callTotal
}

type spanTotal struct {
	key      spanKey
	time     trace.Time
	arrivals int
	requests int
}

// handoffKey has no waiter for a wait that began before the trace did.
type handoffKey struct {
	waiter, waiterSpawn stackID
	waker, wakerSpawn   stackID
}

type handoffTotal struct {
	wakerRoot string
	time      trace.Time
	count     int
}

// occupancy follows how many goroutines wait at one stack.
type occupancy struct {
	now, peak, arrivals int
	since, occupied     trace.Time
}

func newTotals() *totals {
	return &totals{
		stackTable: newStackTable(),
		requests:   requestTotals{routes: map[string]*routeTotal{}},
		hooks:      newHookTotals(),
		workers:    newWorkerTotals(),
		goroutines: map[trace.GoID]*goroutine{},
		servers:    map[string]*golang.Server{},
		spans:      map[spanKey]*spanTotal{},
		handoffs:   map[handoffKey]*handoffTotal{},
		occupancy:  map[stackID]*occupancy{},
		ends:       map[string]int{},
	}
}

func (t *totals) take(event trace.Event) {
	if event.Kind() == trace.EventSync {
		clear(t.byHandle)
		return
	}
	t.now = event.Time()
	t.first = cmp.Or(t.first, t.now)
	g := t.goroutines[event.Goroutine()]
	switch event.Kind() {
	case trace.EventStateTransition:
		if change := event.StateTransition(); change.Resource.Kind == trace.ResourceGoroutine {
			t.transition(event, change, g)
		}
	case trace.EventMetric:
		if metric := event.Metric(); metric.Name == "/sched/gomaxprocs:threads" {
			t.procs = int(metric.Value.Uint64())
		}
	case trace.EventLog:
		if g != nil {
			t.takeLog(g, event)
		}
	case trace.EventLabel:
		if g != nil {
			g.idleMarking = event.Label().Label == "GC (idle)"
		}
	case trace.EventRangeBegin, trace.EventRangeEnd:
		if g != nil && event.Range().Name == "GC mark assist" {
			t.leave(g)
			g.assisting = event.Kind() == trace.EventRangeBegin
		}
	}
}

// transition moves a goroutine to its next state. actor is the goroutine that caused that, or nil.
func (t *totals) transition(event trace.Event, change trace.StateTransition, actor *goroutine) {
	id := change.Resource.Goroutine()
	from, to := change.Goroutine()
	g := t.goroutines[id]
	if g == nil {
		g = &goroutine{since: t.now}
		t.goroutines[id] = g
	}
	stack := t.intern(change.Stack)
	t.learnRoot(g, stack)
	switch from {
	case to: // Each generation restates the state, at times with a stack that was missing.
		g.stack = cmp.Or(g.stack, stack)
		return
	case trace.GoUndetermined:
		g.since = t.first
	case trace.GoNotExist:
		t.start(g, actor, t.intern(event.Stack()))
	case trace.GoWaiting:
		t.wake(g, actor, event)
		t.leave(g)
	default:
		t.leave(g)
	}
	if to == trace.GoWaiting || to == trace.GoSyscall {
		t.inferRequest(g, stack)
	}
	g.reason, g.stack, g.idleMarking = "", 0, false
	switch to {
	case trace.GoRunning:
		g.state = evidence.Running
	case trace.GoRunnable:
		g.state = evidence.Runnable
	case trace.GoSyscall:
		g.state, g.stack = evidence.InSyscall, stack
	case trace.GoWaiting:
		g.state, g.reason, g.stack = evidence.Waiting, change.Reason, stack
		waiters := t.countWaiters(stack, +1)
		if from == trace.GoRunning && g.reason != "network" && g.reason != "sleep" {
			waiters.arrivals++
		}
	case trace.GoNotExist:
		t.flushCPU(g)
		t.endRequest(g)
		t.ends[g.root]++
		delete(t.goroutines, id)
		delete(t.workers.spent, g) // It was not long-lived after all.
	}
}

// start records where a new goroutine came from.
func (t *totals) start(g, creator *goroutine, at stackID) {
	if creator == nil {
		return
	}
	t.learnRoot(creator, at)
	g.creator = creator.root
	if g.server != nil {
		return
	}
	t.inferRequest(creator, at)
	g.spawn = t.join(at, creator.spawn)
	g.request = creator.request
}

func (t *totals) wake(g, waker *goroutine, event trace.Event) {
	t.countWaiters(g.stack, -1)
	if g.reason == "network" {
		return
	}
	key := handoffKey{waiter: g.stack, waiterSpawn: g.spawn, waker: t.intern(event.Stack())}
	if key.waker == 0 {
		return
	}
	if waker != nil {
		t.learnRoot(waker, key.waker)
		key.wakerSpawn = waker.spawn
		// Only a request's wait can be in a queue.
		if g.request != nil {
			t.workers.woke(waker, g.stack)
		}
	}
	handoff := t.handoff(key)
	handoff.time += t.now - g.since
	handoff.count++
	if waker != nil {
		handoff.wakerRoot = cmp.Or(waker.root, handoff.wakerRoot)
	}
}

func (t *totals) handoff(key handoffKey) *handoffTotal {
	if t.handoffs[key] == nil {
		t.handoffs[key] = new(handoffTotal)
	}
	return t.handoffs[key]
}

func (t *totals) countWaiters(stack stackID, change int) *occupancy {
	o := t.occupancy[stack]
	if o == nil {
		o = new(occupancy)
		t.occupancy[stack] = o
	}
	if o.now > 0 {
		o.occupied += t.now - o.since
	}
	o.now = max(o.now+change, 0)
	o.since = t.now
	o.peak = max(o.peak, o.now)
	return o
}

func (t *totals) learnRoot(g *goroutine, stack stackID) {
	info := t.stacks[stack]
	if g.rootFinal || info.root == "" {
		return
	}
	g.root, g.rootFinal = info.root, info.rootFinal
	server, known := t.servers[g.root]
	if !known {
		server = golang.ServerOf(golang.Servers, g.root)
		t.servers[g.root] = server
	}
	g.server = server
}

// leave charges the time since the goroutine's last change to the state that it was in.
func (t *totals) leave(g *goroutine) {
	spent := t.now - g.since
	g.since = t.now
	switch {
	case g.state >= evidence.InSyscall:
		call := g.calls[t.stacks[g.stack].channel]
		total := t.charge(g, spanKey{state: g.state, reason: g.reason, stack: g.stack, call: call}, spent)
		total.arrivals++
		if g.state == evidence.InSyscall {
			t.busy += min(spent, syscallKeepsProc)
		}
	case g.state == evidence.Runnable:
		g.onCPU[evidence.Runnable] += spent
	case g.idleMarking:
	case g.assisting:
		g.onCPU[evidence.Assisting] += spent
		t.busy += spent
	default:
		g.onCPU[evidence.Running] += spent
		t.busy += spent
	}
}

// flushCPU charges the time that the goroutine has had on, and waited for, a processor.
func (t *totals) flushCPU(g *goroutine) {
	for state, spent := range g.onCPU {
		if spent > 0 {
			t.charge(g, spanKey{state: evidence.State(state)}, spent)
		}
	}
	clear(g.onCPU[:])
}

func (t *totals) charge(g *goroutine, key spanKey, spent trace.Time) *spanTotal {
	key.root, key.creator, key.spawn = g.root, g.creator, g.spawn
	if g.request != nil {
		key.route = g.request.route
	}
	total := t.spans[key]
	if total == nil {
		total = &spanTotal{key: key}
		t.spans[key] = total
	}
	total.time += spent
	t.workers.charge(g, total, spent)
	if g.request != nil {
		g.request.charge(g, total, spent)
	}
	return total
}
