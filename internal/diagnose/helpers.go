package diagnose

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/observe"
)

// A request that waits on a channel is waiting for whoever wakes it. If that is
// another request, they take turns. If it is a helper, the request's time is
// really the helper's, unless all the helpers are busy: then it is in a queue.

// queue is a place where requests wait their turn.
type queue struct {
	// workers is how many goroutines serve it, and work is what they do. Both are
	// empty where requests let each other through, as at a semaphore.
	workers float64
	work    []part
}

// helpers is the goroutines that don't serve requests themselves.
type helpers struct {
	byRoot   map[string][]part
	handoffs []observe.Handoff
	servers  serverSet
}

func newHelpers(all []part, handoffs []observe.Handoff, servers serverSet) helpers {
	h := helpers{byRoot: map[string][]part{}, handoffs: handoffs, servers: servers}
	for _, p := range all {
		if servers.of(p.Root) == nil {
			h.byRoot[p.Root] = append(h.byRoot[p.Root], p)
		}
	}
	return h
}

// wakerOf is the root of the goroutines that mostly end waits at stack, or "".
func (h helpers) wakerOf(stack observe.Stack) string {
	var roots ranking[string]
	for _, handoff := range h.handoffs {
		if slices.Equal(handoff.Waiter, stack) {
			roots.add(handoff.WakerRoot, handoff.Goroutines)
		}
	}
	return roots.top().key
}

// follow returns the parts that p's time really went to. Their seconds add up to p's.
func (h helpers) follow(p part, depth int) []part {
	const deepest = 3
	if has(beneathSite(p.Stack), limiters...) && p.kind != Lock {
		p.queue = new(queue)
		return []part{p}
	}
	if p.kind != Channel || depth == deepest || has(p.Stack, "singleflight.", "abortPendingRead") {
		return []part{p}
	}
	root := h.wakerOf(p.Stack)
	switch {
	case root == "":
		return []part{p}
	case root == p.Root || h.servers.of(root) != nil:
		p.queue = new(queue)
		return []part{p}
	}

	var work []part
	var all, working, spawned float64
	for _, w := range h.byRoot[root] {
		if all += w.Goroutines; w.Creator != "" {
			spawned += w.Goroutines
		}
		// A long-lived helper that is waiting to be given something is idle.
		if w.Creator != "" || w.kind != Channel || h.wakerOf(w.Stack) != p.Root && h.wakerOf(w.Stack) != "" {
			work, working = append(work, w), working+w.Goroutines
		}
	}
	if working == 0 {
		return []part{p}
	}
	// A library's reader on a shared connection is always "busy" waiting for it.
	library := !slices.ContainsFunc(work, func(w part) bool { return w.site.File != "" })
	if full := spawned < all/2 && working > 0.9*all && !library; full && !slices.ContainsFunc(work, func(w part) bool { return (w.kind == Lock || w.kind == Pool) && w.Goroutines > working/2 }) {
		p.queue = &queue{workers: all, work: work}
		return []part{p}
	}
	var followed []part
	for _, w := range work {
		if w.seconds = p.seconds * w.Goroutines / working; library {
			w.site = p.site
		}
		followed = append(followed, h.follow(w, depth+1)...)
	}
	return followed
}
