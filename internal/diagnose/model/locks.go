package model

import (
	"cmp"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// lockCall is the line that called Lock or Unlock.
func lockCall(stack evidence.Stack) evidence.Frame {
	if i := golang.CallerIndex(stack); i >= 0 {
		return stack[i]
	}
	return evidence.Frame{}
}

// buildLocks groups the waits for mutexes: two lines take the same one if one Unlock ends the waits at both. A logger's
// mutex is left to the rule about logging.
func (m *Model) buildLocks() []*Resource {
	same := groups[evidence.Frame]{}
	handoffs := slices.DeleteFunc(m.handoffs(), func(h evidence.Handoff) bool { return !golang.Unlock.In(h.Waker) })
	for _, handoff := range handoffs {
		same.join(lockCall(handoff.Waiter), lockCall(handoff.Waker))
	}
	lockOf := func(stack evidence.Stack) evidence.Frame { return same.root(lockCall(stack)) }
	var waits Ranking[evidence.Frame]
	for _, t := range m.Loaded.Request {
		if t.Kind == golang.Lock && !golang.IsLogging(t.Stack) {
			waits.Add(lockOf(t.Stack), t.Amount)
		}
	}
	var locks []*Resource
	for _, entry := range waits.Sorted() {
		r := &Resource{Kind: Mutex, Servers: 1}
		r.waits = func(p *ClassifiedSpan) bool { return p.Kind == golang.Lock && lockOf(p.Stack) == entry.Key }
		// A lock with a short queue is no cause, but it may be the next limit.
		wait := m.Measure(r.waits)
		isMinor := max(wait.Share, wait.TailShare) < thresholds.NegligibleShare
		waiters := wait.Seconds * m.Loaded.Rate
		isPrograms := slices.ContainsFunc(m.Loaded.Request, func(t Time) bool {
			return r.waits(t.ClassifiedSpan) && Deepest(t.ClassifiedSpan.Path).Frame() == lockCall(t.Stack)
		})
		if isMinor && (waiters < thresholds.MinLockWaiters || !isPrograms) {
			continue
		}
		var releases []evidence.Stack
		for _, handoff := range handoffs {
			if lockOf(handoff.Waker) == entry.Key {
				releases = append(releases, handoff.Waker)
			}
		}
		m.addHolders(r, releases)
		r.Busy = r.exclusiveBusy()
		// One lock that is held so much would have at least this queue. With less, they are many locks of one type.
		minQueue := r.Busy * r.Busy / (2 * (1 - r.Busy))
		if isMinor && (r.Busy < thresholds.MinLockUse || waiters < minQueue/2) {
			continue
		}
		m.nameLock(r)
		locks = append(locks, r)
	}
	return locks
}

// addHolders gives a lock or a semaphore the work that is done between taking it and the releases.
func (m *Model) addHolders(r *Resource, releases []evidence.Stack) {
	taken := acquisitions{}
	var held sections
	queued := map[string]bool{}
	for _, s := range m.steps() {
		for _, p := range s.Spans {
			if !r.waits(p) {
				continue
			}
			taken.add(p.Stack)
			queued[p.stackKey] = true
			if len(releases) == 0 && r.Kind == Mutex {
				held.add(untilReturn(lockCall(p.Stack)))
			}
		}
	}
	for _, release := range releases {
		held.add(m.lockSection(taken, release))
	}
	r.Demands = m.heldWork(r, held, func(stack evidence.Stack, _ *Call) bool { return queued[stack.Key()] })
	r.sumBusy()
}

// exclusiveHolders is the mean number that hold a lock for writing.
func (r *Resource) exclusiveHolders() float64 {
	var holders float64
	for _, d := range r.Demands {
		if !d.Section.Shared {
			holders += d.Busy
		}
	}
	return holders
}

// exclusiveBusy is the share of the time that a lock is held. Readers overlap, so together they count as one at most.
func (r *Resource) exclusiveBusy() float64 {
	var writers, readers float64
	for _, d := range r.Demands {
		if d.Section.Shared {
			readers += d.Busy
		} else {
			writers += d.Busy
		}
	}
	return min(writers+min(readers, 1), 1)
}

// nameLock names a lock after the line at which its largest holder takes it.
func (m *Model) nameLock(r *Resource) {
	site := m.Site(m.AcquirePlace(r))
	r.ID, r.Name = "lock "+site.String(), "the lock at "+site.String()
}

// TopHolder returns the demands of the line that holds a lock, a slot or a connection the most, among those that
// match. The first is the largest of them.
func (r *Resource) TopHolder(match func(*Demand) bool) []*Demand {
	var lines Ranking[evidence.Frame]
	for _, d := range r.Select(match) {
		lines.Add(d.Place.Frame(), r.Weight(d))
	}
	top := lines.Top()
	if top.Amount == 0 {
		return nil
	}
	demands := r.Select(func(d *Demand) bool { return match(d) && d.Place.Frame() == top.Key })
	slices.SortStableFunc(demands, func(a, b *Demand) int { return cmp.Compare(r.Weight(b), r.Weight(a)) })
	return demands
}

// Any matches every demand.
func Any(*Demand) bool { return true }

// AcquirePlace returns the line at which the largest holder takes a lock. If that is not known, it is where the most
// requests wait.
func (m *Model) AcquirePlace(r *Resource) Place {
	holders := r.TopHolder(Any)
	if holders == nil {
		return Deepest(m.TopPath(r.waits))
	}
	from, work := holders[0].Section.From, holders[0].Place
	i := slices.IndexFunc(work.Path, func(frame evidence.Frame) bool { return frame.Func == from.Func })
	if from.Line == 0 || i < 0 {
		return work
	}
	path := slices.Clone(work.Path[i:])
	path[0].Line = from.Line
	// A helper that runs a callback under the lock has nothing to change.
	if i > work.Index && len(m.callers[from.Func]) > 1 && len(path) > 1 {
		return Place{Path: path, Index: 1}
	}
	return Deepest(path)
}
