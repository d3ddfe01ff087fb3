package trace

import (
	"maps"
	"slices"

	"golang.org/x/exp/trace"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// Goroutines that began before the trace are known only by the function that they run. One function may run the workers
// of several queues, so those are told apart by whom they wake.

// workerTotals is about the long-lived goroutines that are no server's.
type workerTotals struct {
	spent map[*goroutine]map[*spanTotal]trace.Time
	// wakers has those that ended waits at each stack.
	wakers map[stackID]map[*goroutine]bool
}

func newWorkerTotals() workerTotals {
	return workerTotals{spent: map[*goroutine]map[*spanTotal]trace.Time{}, wakers: map[stackID]map[*goroutine]bool{}}
}

func (g *goroutine) isLongLivedHelper() bool {
	return g.creator == "" && g.spawn == 0 && g.server == nil
}

func (w workerTotals) charge(g *goroutine, total *spanTotal, spent trace.Time) {
	if !g.isLongLivedHelper() {
		return
	}
	if w.spent[g] == nil {
		w.spent[g] = map[*spanTotal]trace.Time{}
	}
	w.spent[g][total] += spent
}

func (w workerTotals) woke(waker *goroutine, waiter stackID) {
	if !waker.isLongLivedHelper() {
		return
	}
	if w.wakers[waiter] == nil {
		w.wakers[waiter] = map[*goroutine]bool{}
	}
	w.wakers[waiter][waker] = true
}

func (w workerTotals) countByRoot() map[string]int {
	counts := map[string]int{}
	for g := range w.spent {
		counts[g.root]++
	}
	return counts
}

// workersOf returns the time of the goroutines with a root that end waits at a stack, or nil if all of those do.
func (t *totals) workersOf(waiter stackID, root string, all int) []evidence.Span {
	spent, count := map[*spanTotal]trace.Time{}, 0
	for g := range t.workers.wakers[waiter] {
		if g.root != root || t.workers.spent[g] == nil {
			continue
		}
		count++
		for total, time := range t.workers.spent[g] {
			spent[total] += time
		}
	}
	if count >= all {
		return nil
	}
	var spans []evidence.Span
	for _, total := range slices.SortedFunc(maps.Keys(spent), compareSpans) {
		if total.key.placed() {
			spans = append(spans, t.span(total.key, t.mean(spent[total])))
		}
	}
	return spans
}
