//go:build !race

package limiter

import (
	"cmp"
	"container/heap"
	"context"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"time"
)

// The simulator drives a scheduler from a list of events, with no goroutines and no clock, so an hour takes a moment
// and a seed always gives the same result. That leaves the race detector nothing to find, so it is spared them.

type latency func(*rand.Rand) time.Duration

func fixed(d time.Duration) latency {
	return func(r *rand.Rand) time.Duration { return d*98/100 + time.Duration(r.Int64N(int64(d/25)+1)) }
}

func exponential(d time.Duration) latency {
	return func(r *rand.Rand) time.Duration { return time.Duration(min(r.ExpFloat64(), 6) * float64(d)) }
}

func uniform(d time.Duration) latency {
	return func(r *rand.Rand) time.Duration { return d/2 + time.Duration(r.Int64N(int64(d))) }
}

// slowdown gives how many times longer work takes, when so much is in a backend with so many workers.
type slowdown func(inside, workers float64) float64

func noSlowdown(_, _ float64) float64             { return 1 }
func slowsGently(inside, workers float64) float64 { return 1 + max(inside-workers, 0)/(5*workers) }
func slowsByRoot(inside, workers float64) float64 { return math.Sqrt(max(inside/workers, 1)) }

func slowsBySquare(inside, workers float64) float64 { return math.Pow(max(inside/workers, 1), 2) }

// backend serves in order of arrival, and finishes all that it was sent.
type backend struct {
	workers int // zero for unlimited
	slows   slowdown
	// shares makes it serve all at once, as a processor does, in ten slices each.
	shares bool
	// startsAll makes it start all work at once, slowed for good by what was in flight then.
	startsAll bool

	busy  int
	queue []*call
}

// traffic is calls of one kind, at a Poisson rate between two times, or a burst at the first.
type traffic struct {
	from, to time.Duration
	rate     float64
	burst    int
	takes    latency
	patience time.Duration // zero for ever
	class    Class
	priority Priority
	backend  *backend // nil for unlimited
}

type call struct {
	*traffic
	work, done               time.Duration
	arrived, admitted, ended time.Duration
	request                  *request
	sent, gone, refused      bool
	served                   bool // in time
}

// The simulations make much garbage from a small heap, so Go's default would spend a third of their time collecting.
func TestMain(m *testing.M) {
	debug.SetGCPercent(400)
	m.Run()
}

type event struct {
	at    time.Duration
	order int
	do    func()
}

func (e event) compare(other event) int {
	if e.at == other.at {
		return e.order - other.order
	}
	return cmp.Compare(e.at, other.at)
}

type events []event

func (e events) Len() int           { return len(e) }
func (e events) Less(i, j int) bool { return e[i].compare(e[j]) < 0 }
func (e events) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)        { *e = append(*e, x.(event)) }
func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

type simulator struct {
	// inProcess keeps a permit until the work ends. A proxy ends it when the caller leaves.
	inProcess bool
	// Between these times, an unlimited backend does no work.
	frozenFrom, frozenTo time.Duration

	scheduler *scheduler
	now       time.Duration
	events    events
	scheduled int
	ticking   bool
	waiters   map[*request]*call
	calls     []*call
}

func newSimulator(inProcess bool) *simulator {
	s := &simulator{inProcess: inProcess, waiters: map[*request]*call{}}
	s.scheduler = newScheduler(Options{Remote: !inProcess}.withDefaults(), func(r *request) {
		c := s.waiters[r]
		s.at(s.now, func() { s.answer(c) })
	})
	return s
}

func (s *simulator) at(t time.Duration, do func()) {
	s.scheduled++
	heap.Push(&s.events, event{t, s.scheduled, do})
}

func (s *simulator) run(random *rand.Rand, all ...traffic) results {
	for _, t := range all {
		add := func(at time.Duration) {
			c := &call{traffic: &t, work: t.takes(random), arrived: at}
			s.calls = append(s.calls, c)
			s.at(at, func() { s.arrive(c) })
		}
		for i := range t.burst {
			add(t.from + time.Duration(i)*20*time.Microsecond)
		}
		gap := func() time.Duration { return time.Duration(random.ExpFloat64() / t.rate * float64(time.Second)) }
		if t.rate > 0 {
			for at := t.from + gap(); at < t.to; at += gap() {
				add(at)
			}
		}
	}
	// The arrivals are known in advance. Keeping them out of the heap makes that small and quick.
	planned := s.events
	s.events = nil
	slices.SortFunc(planned, event.compare)
	for len(planned)+len(s.events) > 0 {
		var e event
		if len(planned) > 0 && (len(s.events) == 0 || planned[0].compare(s.events[0]) < 0) {
			e, planned = planned[0], planned[1:]
		} else {
			e = heap.Pop(&s.events).(event)
		}
		s.now = e.at
		e.do()
	}
	return s.calls
}

func (s *simulator) arrive(c *call) {
	c.request = s.scheduler.arrive(s.now, arrival{priority: c.priority, class: c.class, caller: s.callerOf(c)})
	if c.request == nil {
		c.refused, c.ended = true, s.now
		return
	}
	if c.patience > 0 {
		s.at(s.now+c.patience, func() { s.leave(c) })
	}
	if !c.request.queued {
		s.send(c)
		return
	}
	s.waiters[c.request] = c
	s.keepTicking()
}

func (c *call) Err() error {
	if c.gone {
		return context.Canceled
	}
	return nil
}

func (s *simulator) callerOf(c *call) caller {
	if s.inProcess {
		return c
	}
	return nil
}

func (s *simulator) keepTicking() {
	if s.ticking || s.scheduler.waiting == 0 {
		return
	}
	s.ticking = true
	s.at(s.now+tickInterval, func() {
		s.ticking = false
		s.scheduler.tick(s.now)
		s.keepTicking()
	})
}

func (s *simulator) answer(c *call) {
	switch {
	case c.gone:
	case c.request.refused:
		c.refused, c.ended = true, s.now
		s.scheduler.withdraw(s.now, c.request)
	default:
		s.send(c)
	}
}

func (s *simulator) leave(c *call) {
	if c.refused || c.served {
		return
	}
	c.gone, c.ended = true, s.now
	if !c.sent {
		s.scheduler.withdraw(s.now, c.request)
	} else if !s.inProcess {
		s.scheduler.finish(s.now, c.request, abandoned)
	}
}

func (s *simulator) send(c *call) {
	c.sent, c.admitted = true, s.now
	if c.backend == nil {
		end := s.now + c.work
		if s.now < s.frozenTo && end > s.frozenFrom {
			end += s.frozenTo - max(s.now, s.frozenFrom)
		}
		s.at(end, func() { s.complete(c) })
		return
	}
	c.backend.queue = append(c.backend.queue, c)
	s.work(c.backend)
}

func (s *simulator) work(b *backend) {
	for (b.startsAll || b.busy < b.workers) && len(b.queue) > 0 {
		factor := b.slows(float64(b.busy+len(b.queue)), float64(b.workers))
		c := b.queue[0]
		b.queue = b.queue[1:]
		b.busy++
		slice := c.work - c.done
		if b.shares {
			slice = min(slice, c.work/10+1)
		}
		c.done += slice
		last := c.done == c.work
		s.at(s.now+time.Duration(factor*float64(slice)), func() {
			b.busy--
			if !last {
				b.queue = append(b.queue, c)
			}
			s.work(b)
			if last {
				s.complete(c)
			}
		})
	}
}

func (s *simulator) complete(c *call) {
	if !c.gone {
		c.served, c.ended = true, s.now
		s.scheduler.finish(s.now, c.request, served)
	} else if s.inProcess {
		s.scheduler.finish(s.now, c.request, abandoned)
	}
}

type results []*call

func (r results) where(match func(*call) bool) results {
	var matched results
	for _, c := range r {
		if match(c) {
			matched = append(matched, c)
		}
	}
	return matched
}

func (r results) between(from, to time.Duration) results {
	return r.where(func(c *call) bool { return c.arrived >= from && c.arrived < to })
}

func (r results) served() int  { return len(r.where(func(c *call) bool { return c.served })) }
func (r results) refused() int { return len(r.where(func(c *call) bool { return c.refused })) }

func (r results) servedShare() float64 { return float64(r.served()) / float64(len(r)) }

// longestDelay is the longest that a call was in the queue.
func (r results) longestDelay() time.Duration {
	var longest time.Duration
	for _, c := range r {
		left := c.ended
		if c.sent {
			left = c.admitted
		}
		longest = max(longest, left-c.arrived)
	}
	return longest
}
