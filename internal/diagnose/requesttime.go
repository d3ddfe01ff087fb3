package diagnose

import (
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/observe"
)

// Kind is a way for a request to spend time.
type Kind string

// The rows of a time budget.
const (
	Running  Kind = "running"
	GC       Kind = "gc"
	Runnable Kind = "runnable"
	Lock     Kind = "lock"
	Channel  Kind = "channel"
	Pool     Kind = "pool"
	Network  Kind = "network"
	Syscall  Kind = "syscall"
	Sleep    Kind = "sleep"
)

// part is a span of the trace, classified.
type part struct {
	observe.Span
	kind     Kind
	site     Site
	handler  string  // the function that a router called, if the stack shows it
	client   *client // the library that it waits in, if we know it
	outbound bool    // it waits for a dependency
	seconds  float64 // for each request
	queue    *queue  // what a Channel part waits its turn at, if it does
}

func callsOut(p part) bool { return p.outbound }

// requestTime is where an average request's time goes.
type requestTime struct {
	parts []part // on request paths
	all   []part // on any goroutine
	total float64
	rate  float64

	servers  serverSet
	inferred bool    // some of servers are not known ones
	dialling bool    // waits for an HTTP connection are mostly for a new one, and so not for a pool
	streams  float64 // goroutines that were left out as such
}

const slowestRate = 0.1

func newRequestTime(o *observe.Observation) *requestTime {
	// A service that answers nothing still shows where its requests are stuck.
	t := &requestTime{rate: max(o.Rate, slowestRate)}
	if t.servers, t.inferred = serversOf(o); o.Activity == nil {
		return t
	}
	t.dialling = isDialling(o.Activity)
	for _, span := range o.Activity.Spans {
		if isObserving(span.Stack) {
			continue
		}
		p := classify(span, t.dialling)
		p.seconds = span.Goroutines / t.rate
		t.all = append(t.all, p)
	}
	helpers := newHelpers(t.all, o.Activity, t.servers)
	for _, p := range t.all {
		if !t.servers.serves(p.Span) {
			continue
		}
		parts := helpers.follow(p, 0)
		if helpers.isStream(p, parts, o) {
			t.streams += p.Goroutines
			continue
		}
		for _, followed := range parts {
			followed.Route, followed.handler = p.Route, handlerOf(p.Stack)
			t.parts = append(t.parts, followed)
		}
		t.total += p.seconds
	}
	return t
}

func (t *requestTime) sum(match func(part) bool) (seconds float64) {
	for _, p := range t.parts {
		if match(p) {
			seconds += p.seconds
		}
	}
	return seconds
}

// atStack sums p with its twins: one place has a part for each kind of
// goroutine, such as those started before the trace and during it.
func (t *requestTime) atStack(p part) (goroutines, perSecond float64) {
	for _, twin := range t.all {
		if twin.State == p.State && slices.Equal(twin.Stack, p.Stack) {
			goroutines, perSecond = goroutines+twin.Goroutines, perSecond+twin.PerSecond
		}
	}
	return goroutines, perSecond
}

func isDialling(a *observe.Activity) bool {
	var waits float64
	for _, s := range a.Spans {
		if s.State == observe.Waiting && has(s.Stack, "net/http.(*Transport).getConn") {
			waits += s.PerSecond
		}
	}
	return dialsPerSecond(a) > waits/2
}

func classify(span observe.Span, dialling bool) part {
	p := part{Span: span, site: siteOf(span.Stack), kind: kindOf(span)}
	if p.kind == Running || p.kind == Runnable || p.kind == GC || p.kind == Lock {
		return p
	}
	p.client = clientOf(span.Stack)
	switch {
	case p.client == nil:
		p.outbound = p.kind == Network && !has(span.Stack, inbound...)
	case p.kind == Channel && waitsForPool(span.Stack, p.client) && !(dialling && has(span.Stack, "(*Transport).getConn")):
		p.kind = Pool
	case has(span.Stack, inbound...):
		p.client = nil
	default:
		p.outbound = true
		if p.kind == Channel { // the library's own goroutines are on the network for it
			p.kind = Network
		}
		// The call, not a driver that happens to live in the user's tree.
		if i := indexOf(span.Stack, p.client.frames...); i > ownIndex(span.Stack) {
			p.site = siteOf(span.Stack[i:])
		}
	}
	return p
}

// waitsForPool tells waiting for a free connection from making a new one, which
// happens further beneath the same function.
func waitsForPool(stack observe.Stack, c *client) bool {
	i := indexOf(stack, c.poolWaits...)
	return i >= 0 && i-callerIndex(stack) <= 2 && len(beneathSite(stack)) > i
}

// kindOf goes by the stack, since a wait that began before the trace has no reason.
func kindOf(span observe.Span) Kind {
	switch span.State {
	case observe.Running:
		return Running
	case observe.Assisting:
		return GC
	case observe.Runnable:
		return Runnable
	case observe.InSyscall:
		return Syscall
	}
	inner := span.Stack
	if i := callerIndex(inner); i >= 0 {
		inner = inner[:i+1]
	}
	switch {
	case span.Reason == "preempted":
		return Runnable
	case strings.Contains(span.Reason, "GC") || has(inner, "runtime.mallocgc", "runtime.gcStart", "runtime.gcAssist", "runtime.gcMark", "runtime.GC", "sync.(*Pool)."):
		return GC
	case span.Reason == "network" || has(inner, "internal/poll.runtime_pollWait"):
		return Network
	case span.Reason == "sleep" || has(inner, "time.Sleep"):
		return Sleep
	case has(inner, "sync.(*Mutex).", "sync.(*RWMutex).", "internal/poll.(*fdMutex).", "internal/poll.runtime_Semacquire") && !has(inner, "sync.(*Cond)."):
		return Lock
	}
	return Channel
}
