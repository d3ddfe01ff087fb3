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
	procs    int
}

func newHelpers(all []part, a *observe.Activity, servers serverSet) helpers {
	h := helpers{byRoot: map[string][]part{}, handoffs: a.Handoffs, servers: servers, procs: a.Procs}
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
		if w.Creator != "" || w.kind != Channel || !slices.Contains([]string{"", p.Root}, h.wakerOf(w.Stack)) && h.servers.of(h.wakerOf(w.Stack)) == nil {
			work, working = append(work, w), working+w.Goroutines
		}
	}
	if working == 0 {
		return []part{p}
	}
	// A library's reader on a shared connection is always "busy" waiting for it.
	library := !slices.ContainsFunc(work, func(w part) bool { return w.site.File != "" }) && !slices.ContainsFunc(h.handoffs, func(o observe.Handoff) bool {
		return o.WakerRoot == root && siteOf(o.Waker).File != ""
	})
	if spawned < all/2 && working > 0.9*all && !library && h.tooFew(p, work, working) {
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

// tooFew reports whether p waits for busy workers because of their number.
func (h helpers) tooFew(p part, work []part, workers float64) bool {
	var kinds ranking[Kind]
	var longest part
	for _, w := range work {
		if kinds.add(w.kind, w.Goroutines); w.Goroutines > longest.Goroutines {
			longest = w
		}
	}
	switch computing := kinds.of(Running) + kinds.of(Runnable) + kinds.of(GC); {
	case kinds.of(Lock)+kinds.of(Pool) > workers/2: // they are in a queue themselves
		return false
	case computing > workers/2:
		return workers < float64(h.procs)-0.5
	case longest.PerSecond == 0 || p.PerSecond < 2*longest.PerSecond:
		return true
	}
	// One that takes all that has gathered is always busy, and keeps nobody for more than two turns.
	return p.Goroutines/p.PerSecond > 2.5*workers/longest.PerSecond
}
