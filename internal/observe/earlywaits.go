package observe

import (
	"maps"
	"slices"
)

// placeEarlyWaits gives a place to waits that began before the trace, and so
// have no stack: they were where others with the same waker were. Without this,
// a long queue would look shorter the longer it is.
func (t *traceTotals) placeEarlyWaits() {
	usualWaiter := map[stackID]stackID{}
	for _, key := range slices.SortedFunc(maps.Keys(t.handoffs), compareHandoffKeys) {
		if usual := usualWaiter[key.waker]; key.waiter != 0 && (usual == 0 || t.handoffs[key] > t.handoffs[handoffKey{usual, key.waker}]) {
			usualWaiter[key.waker] = key.waiter
		}
	}
	t.matchLongQueues(usualWaiter)
	usualSpan := map[stackID]*total{}
	for key, sum := range t.spans {
		if usual := usualSpan[key.stack]; usual == nil || sum.time > usual.time {
			usualSpan[key.stack] = sum
		}
	}
	for waker, waiter := range usualWaiter {
		early := t.handoffs[handoffKey{0, waker}]
		t.handoffs[handoffKey{waiter, waker}] += early
		usualSpan[waiter].time += early
	}
}

// matchLongQueues is for a queue that takes longer than the trace, so that
// nobody is seen both to join and to leave it. It is a place that at least
// half as many join as a waker lets go, and where they still are.
func (t *traceTotals) matchLongQueues(usualWaiter map[stackID]stackID) {
	const fewest = 10
	left := map[stackID]bool{}
	for key := range t.handoffs {
		left[key.waiter] = true
	}
	for _, waker := range slices.Sorted(maps.Keys(t.earlyWakes)) {
		woken := t.earlyWakes[waker]
		if usualWaiter[waker] != 0 || woken < fewest {
			continue
		}
		var best stackID
		for _, stack := range slices.Sorted(maps.Keys(t.crowds)) {
			if c := t.crowds[stack]; !left[stack] && 2*c.arrivals >= woken && 2*c.now >= c.arrivals && (best == 0 || c.arrivals < t.crowds[best].arrivals) {
				best = stack
			}
		}
		if best != 0 {
			usualWaiter[waker] = best
		}
	}
}
