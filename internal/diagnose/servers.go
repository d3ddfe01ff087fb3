package diagnose

import (
	"maps"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/observe"
)

// server describes the goroutines on which requests are handled.
type server struct {
	roots []string // where those goroutines begin
	idle  func(observe.Stack) bool
}

// serverSet is the servers of one process.
type serverSet []server

var knownServers = serverSet{
	{
		roots: []string{"net/http.(*conn).serve", "net/http.(*Server).Serve.", "serverConn).runHandler", "serverConn).scheduleHandler."},
		idle: func(s observe.Stack) bool {
			return !has(s, ".ServeHTTP", "runHandler") && has(s, "(*connReader).", "Handshake", "closeWriteAndWait", "serverConn).serve", "serverConn).readPreface")
		},
	},
	{
		roots: []string{"fasthttp.(*workerPool).getCh", "fasthttp.(*workerPool).workerFunc"},
		idle: func(s observe.Stack) bool {
			return !has(s, "(*Server).serveConn") || len(beneathSite(s)) == len(s) && has(s, "net.(*conn).Read")
		},
	},
	{
		roots: []string{"grpc.(*Server).serveStreams.", "grpc.(*Server).serverWorker", "grpc.(*Server).initServerWorkers."},
		idle:  func(s observe.Stack) bool { return !has(s, "handleStream") },
	},
	{roots: []string{hubWorker}, idle: func(observe.Stack) bool { return false }},
}

// hubWorker is where kit/hub's goroutines begin. They end when they have nothing to do.
const hubWorker = "kit/hub.(*crew["

// servedByHub reports whether kit/hub was at work. A trace doesn't show its system calls.
func servedByHub(o *observe.Observation) bool {
	return slices.ContainsFunc(o.Activity.Spans, func(s observe.Span) bool { return strings.Contains(s.Root, hubWorker) })
}

func (set serverSet) of(root string) *server {
	for i := range set {
		if containsAny(root, set[i].roots) {
			return &set[i]
		}
	}
	return nil
}

// serves reports whether a span is part of some request's time.
func (set serverSet) serves(span observe.Span) bool {
	s := set.of(span.Root)
	if s == nil {
		// A very deep stack is cut short of its root.
		return has(span.Stack, ".ServeHTTP")
	}
	return span.State < observe.InSyscall || !isPolling(span.Stack) && (span.State == observe.InSyscall || !s.idle(span.Stack))
}

// isPolling reports whether the stack is an event loop's wait for something to do.
func isPolling(stack observe.Stack) bool {
	return has(stack[:min(len(stack), 3)], "EpollWait", "epollWait", "Kevent", "unix.Poll")
}

// knownRate counts the requests a second that known servers answered.
func knownRate(a *observe.Activity) float64 {
	var plain, streams float64
	for _, root := range slices.Sorted(maps.Keys(a.Ends)) {
		switch {
		case containsAny(root, []string{"(*connReader).backgroundRead", "(*connReader).startBackgroundRead"}):
			plain += a.Ends[root]
		case containsAny(root, []string{"serverConn).runHandler", "serverConn).scheduleHandler.", "grpc.(*Server).serveStreams."}):
			streams += a.Ends[root]
		}
	}
	// net/http doesn't read in the background behind a body that was left unread.
	return max(plain, callsPerSecond(a, func(s observe.Span) bool { return isSocketWrite(s.Stack) && has(s.Stack, ").finishRequest") })) + streams +
		callsPerSecond(a, func(s observe.Span) bool {
			return isSocketWrite(s.Stack) && has(s.Stack, "fasthttp.(*Server).serveConn") && len(beneathSite(s.Stack)) == len(s.Stack)
		})
}

// callsPerSecond counts system calls.
func callsPerSecond(a *observe.Activity, match func(observe.Span) bool) (perSecond float64) {
	for _, s := range a.Spans {
		if s.State == observe.InSyscall && match(s) && !isObserving(s.Stack) {
			perSecond += s.PerSecond
		}
	}
	return perSecond
}

// socketUse is how often goroutines of each root read and write sockets, other
// than through a client library.
func socketUse(a *observe.Activity) (reads, writes ranking[string]) {
	for _, s := range a.Spans {
		switch {
		case s.State != observe.InSyscall || knownServers.of(s.Root) != nil || isObserving(s.Stack) || clientOf(s.Stack) != nil || has(s.Stack, inbound...):
		case isSocketWrite(s.Stack):
			writes.add(s.Root, s.PerSecond)
		case has(s.Stack[:min(len(s.Stack), 4)], ".Read", ".read", ".Recv", ".recv") && !has(s.Stack, "os.(*File)."):
			reads.add(s.Root, s.PerSecond)
		}
	}
	return reads, writes
}

// ownRate is the requests a second that a process answered, by its trace alone.
func ownRate(o *observe.Observation) (rate float64, known bool) {
	if o.Activity == nil || !o.Activity.Traced {
		return 0, false
	}
	if rate = knownRate(o.Activity) - o.Looks; rate < fewestCounted {
		_, writes := socketUse(o.Activity)
		rate = max(rate, writes.top().amount)
	}
	return max(rate, 0), true
}

// fewestCounted is the lowest rate that a short trace can measure.
const fewestCounted = 3

// serversOf infers the server if no known one answered the load: it is the
// goroutines that read and write sockets about as often as requests come, or
// else those and the ones that come and go that often.
func serversOf(o *observe.Observation) (set serverSet, inferred bool) {
	a := o.Activity
	if a == nil || !a.Traced || o.Rate < fewestCounted || knownRate(a)-o.Looks >= 0.1*o.Rate || servedByHub(o) {
		return knownServers, false
	}
	often := 0.3 * o.Rate
	reads, writes := socketUse(a)
	var both, either []string
	for _, e := range slices.Concat(reads.entries, writes.entries) {
		if min(reads.of(e.key), writes.of(e.key)) >= often {
			both = append(both, e.key)
		} else if e.amount >= often {
			either = append(either, e.key)
		}
	}
	roots := both
	set = slices.Clone(knownServers)
	if len(both) == 0 && len(either) > 0 {
		for _, root := range slices.Sorted(maps.Keys(a.Ends)) {
			if a.Ends[root] >= often && root != "" {
				set = append(set, server{[]string{root}, func(observe.Stack) bool { return false }})
			}
		}
		roots = either
	}
	for _, root := range roots {
		set = append(set, server{[]string{root}, idleIn(a, root)})
	}
	return set, len(roots) > 0
}

// idleIn takes the outermost wait of a root's goroutines for their wait for the
// next request: whatever a handler waits for is further in. A goroutine that is
// handed connections has two such waits, one of each kind.
func idleIn(a *observe.Activity, root string) func(observe.Stack) bool {
	depth := func(stack observe.Stack) (n int) {
		o := originOf(stack)
		for _, f := range stack {
			if !o.standard(f) {
				n++
			}
		}
		return n
	}
	kind := func(stack observe.Stack) Kind {
		if has(stack, "internal/poll.(*FD).") {
			return Network
		}
		return kindOf(observe.Span{State: observe.Waiting, Stack: stack})
	}
	outermost := map[Kind]int{}
	for _, s := range a.Spans {
		if k := kind(s.Stack); s.Root == root && s.State >= observe.InSyscall && (k == Network || k == Channel && s.State == observe.Waiting) && clientOf(s.Stack) == nil && !isSocketWrite(s.Stack) {
			if least, seen := outermost[k]; !seen || depth(s.Stack) < least {
				outermost[k] = depth(s.Stack)
			}
		}
	}
	if reading, reads := outermost[Network]; reads && outermost[Channel] >= reading {
		delete(outermost, Channel)
	}
	return func(stack observe.Stack) bool {
		least, idles := outermost[kind(stack)]
		return idles && depth(stack) <= least && clientOf(stack) == nil
	}
}
