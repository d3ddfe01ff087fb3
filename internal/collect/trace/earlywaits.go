package trace

import (
	"maps"
	"slices"

	"golang.org/x/exp/trace"
)

// placeEarlyWaits gives a place to waits that began before the trace, and so have no stack: they were where others
// with the same waker were, in the same proportions. Without this, a long queue would look shorter the longer it is.
func (t *totals) placeEarlyWaits() {
	keys := slices.SortedFunc(maps.Keys(t.handoffs), compareHandoffKeys)
	waiters := map[stackID][]handoffKey{} // by waker
	for _, key := range keys {
		if key.waiter != 0 {
			waiters[key.waker] = append(waiters[key.waker], key)
		}
	}
	t.matchLongQueues(keys, waiters)
	longest := t.longestSpans()
	for _, key := range keys {
		if key.waiter != 0 {
			continue
		}
		early, usual := t.handoffs[key], waiters[key.waker]
		var sum trace.Time
		for _, other := range usual {
			sum += t.handoff(other).time + 1
		}
		for _, other := range usual {
			handoff := t.handoff(other)
			share := trace.Time(float64(early.time) * float64(handoff.time+1) / float64(sum))
			handoff.time += share
			if handoff.wakerRoot == "" {
				handoff.wakerRoot = early.wakerRoot
			}
			if span := longest[other.waiter]; span != nil {
				span.time += share
			}
		}
	}
}

// longestSpans returns the span with the most time at each stack.
func (t *totals) longestSpans() map[stackID]*spanTotal {
	longest := map[stackID]*spanTotal{}
	for _, span := range t.sortedSpans() {
		if other := longest[span.key.stack]; other == nil || span.time > other.time {
			longest[span.key.stack] = span
		}
	}
	return longest
}

// matchLongQueues is for a queue that takes longer than the trace, so that nobody is seen both to join and to leave
// it. It is a place that at least half as many join as a waker lets go, and where they still are.
func (t *totals) matchLongQueues(keys []handoffKey, waiters map[stackID][]handoffKey) {
	const minWoken = 10
	left := map[stackID]bool{}
	for _, key := range keys {
		left[key.waiter] = true
	}
	stacks := slices.Sorted(maps.Keys(t.occupancy))
	for _, key := range keys {
		woken := t.handoffs[key].count
		if key.waiter != 0 || waiters[key.waker] != nil || woken < minWoken {
			continue
		}
		var best stackID
		for _, stack := range stacks {
			o := t.occupancy[stack]
			standing := !left[stack] && 2*o.arrivals >= woken && 2*o.now >= o.arrivals
			if standing && (best == 0 || o.arrivals < t.occupancy[best].arrivals) {
				best = stack
			}
		}
		if best != 0 {
			key.waiter = best
			waiters[key.waker] = []handoffKey{key}
		}
	}
}
