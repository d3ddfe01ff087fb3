package trace

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"golang.org/x/exp/trace"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// minTail is the fewest requests that are called the tail, however short the trace.
const minTail = 5

// activity closes the waits that are still open, and returns nil if no time was traced.
func (t *totals) activity() *evidence.Activity {
	if t.now <= t.first {
		return nil
	}
	for _, g := range t.goroutines {
		t.leave(g)
		t.flushCPU(g)
	}
	for _, b := range t.hooks.borrowed {
		t.endBorrowing(b)
	}
	t.placeEarlyWaits()
	return &evidence.Activity{
		Traced:     true,
		Seconds:    seconds(t.now - t.first),
		Procs:      t.procs,
		Busy:       t.mean(t.busy),
		Spans:      t.allSpans(),
		Handoffs:   t.allHandoffs(),
		Ends:       t.rates(t.ends),
		Tail:       t.tail(),
		Routes:     t.routes(),
		Slowest:    t.slowest(),
		Hooked:     t.hooks.seen,
		Calls:      t.calls(),
		Borrowings: t.borrowings(),
		Dials:      t.rates(t.hooks.dials),
	}
}

func seconds(d trace.Time) float64 { return float64(d) / 1e9 }

// mean is how many goroutines there were on average, where they spent so much time in all.
func (t *totals) mean(spent trace.Time) float64 { return float64(spent) / float64(t.now-t.first) }

func (t *totals) rate(count int) float64 { return float64(count) / seconds(t.now-t.first) }

func (t *totals) rates(counts map[string]int) map[string]float64 {
	rates := map[string]float64{}
	for name, count := range counts {
		rates[name] = t.rate(count)
	}
	return rates
}

func (r *routeTotal) String() string {
	if r == nil {
		return ""
	}
	return r.name
}

func (c *callTotal) numberOrZero() int {
	if c == nil {
		return 0
	}
	return c.number
}

func compareSpans(x, y *spanTotal) int {
	a, b := x.key, y.key
	return cmp.Or(
		cmp.Compare(a.stack, b.stack), cmp.Compare(a.state, b.state), cmp.Compare(a.spawn, b.spawn),
		strings.Compare(a.root, b.root), strings.Compare(a.creator, b.creator), strings.Compare(a.reason, b.reason),
		strings.Compare(a.route.String(), b.route.String()), cmp.Compare(a.call.numberOrZero(), b.call.numberOrZero()),
		cmp.Compare(x.time, y.time),
	)
}

func compareHandoffKeys(a, b handoffKey) int {
	return cmp.Or(
		cmp.Compare(a.waiter, b.waiter), cmp.Compare(a.waker, b.waker),
		cmp.Compare(a.waiterSpawn, b.waiterSpawn), cmp.Compare(a.wakerSpawn, b.wakerSpawn),
	)
}

func (t *totals) sortedSpans() []*spanTotal {
	return slices.SortedFunc(maps.Values(t.spans), compareSpans)
}

func (t *totals) span(key spanKey, goroutines float64) evidence.Span {
	return evidence.Span{
		Root: key.root, Creator: key.creator, Spawn: t.frames(key.spawn), Route: key.route.String(),
		State: key.state, Reason: key.reason, Stack: t.frames(key.stack), Call: key.call.numberOrZero(),
		Goroutines: goroutines,
	}
}

// placed reports whether the span has a place. A wait that began before the trace may have none.
func (k spanKey) placed() bool { return k.state < evidence.InSyscall || k.stack != 0 }

func (t *totals) allSpans() []evidence.Span {
	var spans []evidence.Span
	for _, total := range t.sortedSpans() {
		if !total.key.placed() {
			continue
		}
		span := t.span(total.key, t.mean(total.time))
		span.PerSecond, span.Requests = t.rate(total.arrivals), t.rate(total.requests)
		if span.State == evidence.Waiting {
			waiters := t.countWaiters(total.key.stack, 0)
			span.Peak, span.Occupied = waiters.peak, t.mean(waiters.occupied)
		}
		spans = append(spans, span)
	}
	return spans
}

func (t *totals) allHandoffs() []evidence.Handoff {
	var handoffs []evidence.Handoff
	helpers := t.workers.countByRoot()
	for _, key := range slices.SortedFunc(maps.Keys(t.handoffs), compareHandoffKeys) {
		if key.waiter == 0 {
			continue
		}
		total := t.handoffs[key]
		var workers []evidence.Span
		// A library's own goroutines, such as the readers of connections, are no queue's workers.
		if golang.OwnIndex(t.frames(key.waker)) >= 0 {
			workers = t.workersOf(key.waiter, total.wakerRoot, helpers[total.wakerRoot])
		}
		handoffs = append(handoffs, evidence.Handoff{
			Waiter: t.frames(key.waiter), WaiterSpawn: t.frames(key.waiterSpawn),
			Waker: t.frames(key.waker), WakerSpawn: t.frames(key.wakerSpawn), WakerRoot: total.wakerRoot,
			Goroutines: t.mean(total.time), PerSecond: t.rate(total.count), Workers: workers,
		})
	}
	return handoffs
}

// routes leaves out requests that had no pattern, and merges those that turned out to have the same one.
func (t *totals) routes() []evidence.Route {
	merged := map[string]routeTotal{}
	for _, route := range t.requests.routes {
		sum := merged[route.name]
		sum.begun += route.begun
		sum.ended += route.ended
		sum.took += route.took
		merged[route.name] = sum
	}
	delete(merged, "")
	var routes []evidence.Route
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		sum := merged[name]
		mean := seconds(sum.took) / float64(max(sum.ended, 1))
		routes = append(routes, evidence.Route{Name: name, PerSecond: t.rate(sum.begun), Seconds: mean})
	}
	return routes
}

// shares divides the time of some requests among their spans.
func (t *totals) shares(requests ...*request) (spans []evidence.Span, took trace.Time) {
	spent := map[*spanTotal]trace.Time{}
	for _, r := range requests {
		took += r.took
		for total, time := range r.spent {
			spent[total] += time
		}
	}
	for _, total := range slices.SortedFunc(maps.Keys(spent), compareSpans) {
		if spent[total] > 0 && total.key.placed() {
			spans = append(spans, t.span(total.key, float64(spent[total])/float64(took)))
		}
	}
	return spans, took
}

// tail counts requests that have not ended too, since the slowest are the likeliest to outlast the trace.
func (t *totals) tail() *evidence.Tail {
	requests := t.requests.tail
	for _, id := range slices.Sorted(maps.Keys(t.goroutines)) {
		g := t.goroutines[id]
		if r := g.request; r != nil && r.owner == g && r.began > t.first && r.began < t.now {
			r.took = t.now - r.began
			requests = append(requests, r)
		}
	}
	requests = slices.DeleteFunc(requests, t.servesObserver)
	if len(requests) == 0 {
		return nil
	}
	slices.SortStableFunc(requests, slowestFirst)
	requests = requests[:min(len(requests), max(t.requests.ended/100, minTail))]
	spans, took := t.shares(requests...)
	mean := seconds(took) / float64(len(requests))
	return &evidence.Tail{Seconds: mean, Longest: seconds(requests[0].took), Spans: spans}
}

// servesObserver reports whether a request is one of brunt's own for a profile, which takes seconds by design.
func (t *totals) servesObserver(r *request) bool {
	for total := range r.spent {
		if golang.ServesObserver(t.frames(total.key.stack)) {
			return true
		}
	}
	return false
}

func (t *totals) slowest() []evidence.Request {
	var slowest []evidence.Request
	for _, r := range t.requests.slowest {
		spans, took := t.shares(r)
		slowest = append(slowest, evidence.Request{
			TraceID: r.traceID, Route: r.route.String(), Seconds: seconds(took), Spans: spans,
		})
	}
	return slowest
}

func (t *totals) calls() []evidence.Call {
	if len(t.hooks.calls) == 0 {
		return nil
	}
	calls := make([]evidence.Call, len(t.hooks.calls))
	for _, total := range t.hooks.calls {
		call := total.call
		call.Route = total.route.String()
		for _, count := range []*float64{
			&call.RoundTrips, &call.Commands, &call.Requests, &call.Failures, &call.Retries,
		} {
			*count /= seconds(t.now - t.first)
		}
		calls[total.number-1] = call
	}
	return calls
}

func (t *totals) borrowings() []evidence.Borrowing {
	keys := slices.SortedFunc(maps.Keys(t.hooks.borrowings), func(a, b borrowingKey) int {
		return cmp.Or(
			strings.Compare(a.pool, b.pool), cmp.Compare(a.stack, b.stack),
			cmp.Compare(a.spawn, b.spawn), cmp.Compare(a.release, b.release),
		)
	})
	var borrowings []evidence.Borrowing
	for _, key := range keys {
		total := t.hooks.borrowings[key]
		borrowings = append(borrowings, evidence.Borrowing{
			Pool: key.pool, Stack: t.frames(key.stack), Spawn: t.frames(key.spawn), Release: t.frames(key.release),
			PerSecond: t.rate(total.count), Held: t.mean(total.held), Abandoned: t.mean(total.abandoned),
		})
	}
	return borrowings
}
