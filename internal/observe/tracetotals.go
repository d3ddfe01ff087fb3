package observe

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/exp/trace"
)

// traceTotals follows each goroutine through a trace, and sums its time by
// place. Its memory grows with goroutines alive and distinct stacks, not events.
type traceTotals struct {
	stackTable
	goroutines map[trace.GoID]*goroutine
	spans      map[spanKey]*total
	handoffs   map[handoffKey]trace.Time
	earlyWakes map[stackID]int // by waker: waits that it ended, of those from before the trace
	crowds     map[stackID]*crowd
	wakerRoots map[stackID]string
	ends       map[string]int // by root
	requests
	first, last trace.Time
	procs       int
	busy        trace.Time
}

// syscallKeepsProc is about how long a system call holds its processor before
// the runtime gives that to another goroutine.
const syscallKeepsProc = trace.Time(100 * time.Microsecond)

type goroutine struct {
	root, creator string
	state         State
	reason        string
	stack         stackID
	since         trace.Time
	// spare marks a collector's worker that runs only because a processor is idle.
	spare     bool
	assisting bool
	request   *request                 // nil unless it is serving a labelled one
	onCPU     [Runnable + 1]trace.Time // by State; kept here until the root is known
}

// crowd follows how many goroutines wait at one stack.
type crowd struct {
	now, peak, arrivals int
	since, occupied     trace.Time
}

func (t *traceTotals) moveCrowd(stack stackID, by int) {
	c := t.crowds[stack]
	if c == nil {
		c = new(crowd)
		t.crowds[stack] = c
	}
	if c.now > 0 {
		c.occupied += t.last - c.since
	}
	c.now, c.since = max(c.now+by, 0), t.last
	c.peak = max(c.peak, c.now)
}

type spanKey struct {
	root, creator string
	route         string
	state         State
	reason        string
	stack         stackID
}

type total struct {
	time  trace.Time
	count int
}

// handoffKey has no waiter for a wait that began before the trace did.
type handoffKey struct{ waiter, waker stackID }

func newTraceTotals() *traceTotals {
	return &traceTotals{
		stackTable: stackTable{stacks: []Stack{nil}, byPCs: map[string]stackID{}, byHandle: map[trace.Stack]stackID{}},
		goroutines: map[trace.GoID]*goroutine{},
		spans:      map[spanKey]*total{},
		handoffs:   map[handoffKey]trace.Time{},
		earlyWakes: map[stackID]int{},
		crowds:     map[stackID]*crowd{},
		wakerRoots: map[stackID]string{},
		ends:       map[string]int{},
		requests:   requests{routes: map[string]*route{}},
	}
}

func (t *traceTotals) take(e trace.Event) {
	if e.Kind() == trace.EventSync {
		clear(t.byHandle)
		return
	}
	if t.last = e.Time(); t.first == 0 {
		t.first = t.last
	}
	switch e.Kind() {
	case trace.EventStateTransition:
		if change := e.StateTransition(); change.Resource.Kind == trace.ResourceGoroutine {
			t.transition(e, change)
		}
	case trace.EventMetric:
		if m := e.Metric(); m.Name == "/sched/gomaxprocs:threads" {
			t.procs = int(m.Value.Uint64())
		}
	case trace.EventLog:
		if g := t.goroutines[e.Goroutine()]; g != nil {
			t.takeLabel(g, e)
		}
	case trace.EventLabel:
		if g := t.goroutines[e.Goroutine()]; g != nil {
			g.spare = e.Label().Label == "GC (idle)"
		}
	case trace.EventRangeBegin, trace.EventRangeEnd:
		if g := t.goroutines[e.Goroutine()]; g != nil && e.Range().Name == "GC mark assist" {
			t.leave(g)
			g.assisting = e.Kind() == trace.EventRangeBegin
		}
	}
}

func (t *traceTotals) transition(e trace.Event, change trace.StateTransition) {
	id := change.Resource.Goroutine()
	from, to := change.Goroutine()
	g := t.goroutines[id]
	if g == nil {
		g = &goroutine{since: t.last}
		t.goroutines[id] = g
	}
	stack := t.intern(change.Stack)
	t.learnRoot(g, stack)
	switch from {
	case to: // restated in each generation, at times with a stack that we lacked
		g.stack = cmp.Or(g.stack, stack)
		return
	case trace.GoUndetermined:
		g.since = t.first
	case trace.GoNotExist:
		if creator := t.goroutines[e.Goroutine()]; creator != nil {
			g.creator = creator.root
		}
	default:
		if from == trace.GoWaiting {
			t.moveCrowd(g.stack, -1)
		}
		if from == trace.GoWaiting && g.reason != "network" {
			if waker := t.intern(e.Stack()); waker != 0 {
				if t.handoffs[handoffKey{g.stack, waker}] += t.last - g.since; g.stack == 0 {
					t.earlyWakes[waker]++
				}
				if w := t.goroutines[e.Goroutine()]; w != nil && w.root != "" {
					t.wakerRoots[waker] = w.root
				}
			}
		}
		t.leave(g)
	}
	g.reason, g.stack, g.spare = "", 0, false
	switch to {
	case trace.GoRunning:
		g.state = Running
	case trace.GoRunnable:
		g.state = Runnable
	case trace.GoSyscall:
		g.state, g.stack = InSyscall, stack
	case trace.GoWaiting:
		g.state, g.reason, g.stack = Waiting, change.Reason, stack
		if t.moveCrowd(stack, +1); from == trace.GoRunning && g.reason != "network" && g.reason != "sleep" {
			t.crowds[stack].arrivals++
		}
	case trace.GoNotExist:
		t.retire(g)
		t.ends[g.root]++
		delete(t.goroutines, id)
	}
}

func (t *traceTotals) learnRoot(g *goroutine, stack stackID) {
	if frames := t.stacks[stack]; g.root == "" && len(frames) > 0 {
		g.root = frames[len(frames)-1].Func
	}
}

// leave charges the time since g's last change to the state it was in.
func (t *traceTotals) leave(g *goroutine) {
	spent := t.last - g.since
	g.since = t.last
	switch {
	case g.state >= InSyscall:
		t.add(g, spanKey{state: g.state, reason: g.reason, stack: g.stack}, spent, 1)
		if g.state == InSyscall {
			t.busy += min(spent, syscallKeepsProc)
		}
	case g.state == Runnable:
		g.onCPU[Runnable] += spent
	case g.spare:
	case g.assisting:
		g.onCPU[Assisting] += spent
		t.busy += spent
	default:
		g.onCPU[Running] += spent
		t.busy += spent
	}
}

func (t *traceTotals) retire(g *goroutine) {
	for state, spent := range g.onCPU {
		if spent > 0 {
			t.add(g, spanKey{state: State(state)}, spent, 0)
		}
	}
	clear(g.onCPU[:])
}

func (t *traceTotals) add(g *goroutine, key spanKey, spent trace.Time, count int) {
	if key.root, key.creator = g.root, g.creator; g.request != nil {
		key.route = g.request.route.name
		g.request.charge(key, spent)
	}
	sum := t.spans[key]
	if sum == nil {
		sum = new(total)
		t.spans[key] = sum
	}
	sum.time += spent
	sum.count += count
}

// activity closes the waits still open, and returns nil if no time was traced.
func (t *traceTotals) activity() *Activity {
	length := float64(t.last - t.first)
	if length <= 0 {
		return nil
	}
	for _, g := range t.goroutines {
		t.leave(g)
		t.retire(g)
	}
	t.placeEarlyWaits()
	a := &Activity{Traced: true, Seconds: length / 1e9, Procs: t.procs, Busy: float64(t.busy) / length, Ends: map[string]float64{}}
	for root, n := range t.ends {
		a.Ends[root] = float64(n) / length * 1e9
	}
	a.Routes, a.Slowest = t.routesOver(length), t.slowestRequests()
	for _, key := range slices.SortedFunc(maps.Keys(t.spans), compareSpanKeys) {
		if sum := t.spans[key]; key.state < InSyscall || key.stack != 0 {
			span := t.span(key, float64(sum.time)/length)
			span.PerSecond = float64(sum.count) / length * 1e9
			if key.state == Waiting {
				t.moveCrowd(key.stack, 0)
				span.Peak, span.Occupied = t.crowds[key.stack].peak, float64(t.crowds[key.stack].occupied)/length
			}
			a.Spans = append(a.Spans, span)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(t.handoffs), compareHandoffKeys) {
		if key.waiter != 0 {
			a.Handoffs = append(a.Handoffs, Handoff{Waiter: t.stacks[key.waiter], Waker: t.stacks[key.waker], WakerRoot: t.wakerRoots[key.waker], Goroutines: float64(t.handoffs[key]) / length})
		}
	}
	return a
}

func (t *traceTotals) span(key spanKey, goroutines float64) Span {
	return Span{Root: key.root, Creator: key.creator, Route: key.route, State: key.state, Reason: key.reason, Stack: t.stacks[key.stack], Goroutines: goroutines}
}

func compareSpanKeys(a, b spanKey) int {
	return cmp.Or(cmp.Compare(a.stack, b.stack), cmp.Compare(a.state, b.state), strings.Compare(a.root, b.root), strings.Compare(a.creator, b.creator), strings.Compare(a.reason, b.reason), strings.Compare(a.route, b.route))
}

func compareHandoffKeys(a, b handoffKey) int {
	return cmp.Or(cmp.Compare(a.waiter, b.waiter), cmp.Compare(a.waker, b.waker))
}
