package model

import (
	"cmp"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// A request that waits on a channel is waiting for whoever wakes it. If that is another request, they take turns. If
// it is a helper goroutine, the request's time is really the helper's, unless all the helpers are busy: then it is in
// a queue.

// Queue is a place where requests wait their turn.
type Queue struct {
	// Workers is how many goroutines serve it, and Work is what they do. Both are empty where requests let each other
	// through, as at a semaphore.
	Workers float64
	Work    []*ClassifiedSpan
}

// helpers is the goroutines that don't serve requests themselves.
type helpers struct {
	families map[string][]*ClassifiedSpan
	// wakers has the families that end the waits at each stack, and handoffs the same in full.
	wakers   map[string]*Ranking[waker]
	handoffs map[string][]evidence.Handoff
	// programs is the families that run some of the program's own code.
	programs map[string]bool
}

type waker struct{ root, family string }

func newHelpers(s *Step, a *evidence.Activity) *helpers {
	h := &helpers{
		families: map[string][]*ClassifiedSpan{}, wakers: map[string]*Ranking[waker]{},
		handoffs: map[string][]evidence.Handoff{}, programs: map[string]bool{},
	}
	for _, p := range s.Spans {
		if !s.IsServer(p.Root) {
			h.families[p.family] = append(h.families[p.family], p)
			h.programs[p.family] = h.programs[p.family] || golang.OwnIndex(p.Stack) >= 0
		}
	}
	for _, handoff := range a.Handoffs {
		spawn := handoff.WakerSpawn
		if spawn == nil {
			spawn = s.lineage.usualSpawn(handoff.WakerRoot)
		}
		family := familyOf(handoff.WakerRoot, spawn)
		key := handoff.Waiter.Key()
		if h.wakers[key] == nil {
			h.wakers[key] = new(Ranking[waker])
		}
		h.wakers[key].Add(waker{handoff.WakerRoot, family}, handoff.Goroutines)
		h.handoffs[key] = append(h.handoffs[key], handoff)
		h.programs[family] = h.programs[family] || golang.OwnIndex(handoff.Waker) >= 0
	}
	return h
}

// wakerOf returns the goroutines that mostly end a part's waits. Its fields are empty if none was seen to.
func (h *helpers) wakerOf(p *ClassifiedSpan) waker {
	if wakers := h.wakers[p.stackKey]; wakers != nil {
		return wakers.Top().Key
	}
	return waker{}
}

// follow divides an amount of a part's time among what it really went to.
func (s *Step) follow(p *ClassifiedSpan, amount float64) []Time {
	route := s.routeOf(p.Route, p.Stack, p.Spawn, p.Path)
	return s.followFrom(Time{ClassifiedSpan: p, Amount: amount, Path: p.Path, Route: route}, 0)
}

func (s *Step) followFrom(t Time, depth int) []Time {
	p := t.ClassifiedSpan
	if p.Kind != golang.Lock && golang.RateLimiter.In(golang.LibraryCalls(p.Stack)) {
		p.Queue = new(Queue)
		return []Time{t}
	}
	sharesResult := golang.SharedResult.In(golang.LibraryCalls(p.Stack)) || golang.AbortRead.In(p.Stack)
	if p.Kind != golang.Channel || depth == thresholds.MaxHelperDepth || sharesResult {
		return []Time{t}
	}
	waker := s.helpers.wakerOf(p)
	if waker.root == "" {
		return []Time{t}
	}
	if waker.family == p.family || s.IsServer(waker.root) || s.wokenBySameCode(p) {
		p.Queue = new(Queue)
		return []Time{t}
	}
	family := s.workOf(waker.family, t)
	if family.working == 0 {
		return []Time{t}
	}
	// A library's reader on a shared connection is always "busy" waiting for it.
	for _, workers := range []familyWork{family, s.workersFor(p, waker, family)} {
		allBusy := !workers.spawned && workers.working > thresholds.WorkersBusy*workers.size &&
			s.helpers.programs[waker.family]
		if allBusy && s.tooFewWorkers(p, workers) {
			p.Queue = &Queue{Workers: workers.size, Work: workers.work}
			return []Time{t}
		}
	}
	var times []Time
	for _, work := range family.work {
		next := Time{
			ClassifiedSpan: work,
			Amount:         t.Amount * work.Goroutines / family.working,
			Path:           work.Path,
			Route:          t.Route,
		}
		if len(work.Path) == 0 || !s.helpers.programs[waker.family] {
			next.Path = t.Path
		}
		times = append(times, s.followFrom(next, depth+1)...)
	}
	return times
}

// wokenBySameCode reports whether a wait is at a semaphore that goroutines of several requests share: it is ended from
// the function that it is in, by a goroutine that a request started.
func (s *Step) wokenBySameCode(p *ClassifiedSpan) bool {
	if len(p.Path) == 0 || p.Spawn == nil {
		return false
	}
	return slices.ContainsFunc(s.helpers.handoffs[p.stackKey], func(handoff evidence.Handoff) bool {
		return handoff.WakerRoot == p.Root
	})
}

// familyWork is what a family of goroutines does when it isn't idle.
type familyWork struct {
	work []*ClassifiedSpan
	// size is the mean number of its goroutines, and working the number that are not idle.
	size, working float64
	// spawned says that they are mostly started for one job each.
	spawned bool
}

func (s *Step) workOf(family string, waiter Time) familyWork {
	members := s.helpers.families[family]
	// Goroutines that one piece of middleware starts belong to every route.
	sameRoute := slices.DeleteFunc(slices.Clone(members), func(p *ClassifiedSpan) bool {
		return p.Route != waiter.ClassifiedSpan.Route
	})
	if waiter.ClassifiedSpan.Route != "" && len(sameRoute) > 0 {
		members = sameRoute
	}
	var f familyWork
	var spawned float64
	for _, p := range members {
		f.size += p.Goroutines
		isSpawned := p.Creator != "" || p.Spawn != nil
		if isSpawned {
			spawned += p.Goroutines
		}
		// A long-lived helper that is waiting to be given something is idle.
		by := s.helpers.wakerOf(p).root
		idle := !isSpawned && p.Kind == golang.Channel && (by == "" || by == waiter.Root || s.IsServer(by))
		if !idle {
			f.work = append(f.work, p)
			f.working += p.Goroutines
		}
	}
	f.spawned = spawned >= f.size/2
	return f
}

// workersFor narrows a family to the goroutines that end a part's waits. It is empty if the evidence doesn't tell them
// from the rest.
func (s *Step) workersFor(p *ClassifiedSpan, by waker, family familyWork) familyWork {
	handoffs := s.helpers.handoffs[p.stackKey]
	i := slices.IndexFunc(handoffs, func(h evidence.Handoff) bool { return h.WakerRoot == by.root && h.Workers != nil })
	if i < 0 || family.spawned {
		return familyWork{}
	}
	var f familyWork
	for _, span := range handoffs[i].Workers {
		f.size += span.Goroutines
		key := span.Stack.Key()
		j := slices.IndexFunc(family.work, func(work *ClassifiedSpan) bool {
			return work.State == span.State && work.stackKey == key && work.Span.Call == span.Call
		})
		if j < 0 {
			continue
		}
		f.working += span.Goroutines
		if span.Goroutines >= thresholds.Majority*family.work[j].Goroutines {
			f.work = append(f.work, family.work[j])
		}
	}
	if f.work == nil || f.size < thresholds.Majority { // A worker is there for the whole trace.
		return familyWork{}
	}
	return f
}

// tooFewWorkers reports whether a part waits for busy workers because of their number.
func (s *Step) tooFewWorkers(p *ClassifiedSpan, f familyWork) bool {
	var kinds Ranking[golang.Kind]
	for _, work := range f.work {
		kinds.Add(work.Kind, work.Goroutines)
	}
	if kinds.Of(golang.Lock)+kinds.Of(golang.Pool) > f.working/2 { // They are in a queue themselves.
		return false
	}
	if kinds.Of(golang.Running)+kinds.Of(golang.Runnable)+kinds.Of(golang.GC) > f.working/2 {
		return f.working < float64(s.Activity.Procs)-0.5
	}
	longest := slices.MaxFunc(f.work, func(a, b *ClassifiedSpan) int { return cmp.Compare(a.Goroutines, b.Goroutines) })
	_, turns := s.AtStack(longest)
	waiters, arrivals := s.AtStack(p)
	if turns == 0 || arrivals < 2*turns {
		return true
	}
	// A worker that takes all that has gathered is always busy, and keeps nobody for more than two turns.
	return waiters/arrivals > thresholds.BatchTurns*f.working/turns
}
