// Package limiter keeps an overloaded service at its best throughput, by refusing
// what it can't do in time. It finds the limit on concurrent work by itself.
//
//	l := limiter.New(limiter.Options{Name: "api"})
//	http.ListenAndServe(address, l.Middleware(mux, nil))
//
// While the service keeps up, the limit stays well above what is in use, and a
// queue absorbs bursts. It starts no goroutine and, once warm, allocates nothing.
package limiter

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

// ErrOverloaded is the answer to work that is refused.
var ErrOverloaded = errors.New("limiter: overloaded")

// Priority says what is refused first. The zero value is Normal.
type Priority int8

const (
	// Low goes last, and is the first to be refused.
	Low Priority = iota - 1
	// Normal goes before Low.
	Normal
	// Critical goes first, and may wait for all of MaxWait even in an overload.
	Critical
	// Exempt is never refused or counted. It is for health checks and long-lived streams.
	Exempt
)

// Options configures a Limiter. A zero field takes its default.
type Options struct {
	// Name reports the limiter to the probe, until Close. Without one it is not reported.
	Name string
	// Min and Max bound the limit. The defaults are 1 and 10,000.
	Min, Max int
	// MaxWait is the longest that work waits in a burst; by default 500 ms. In a
	// lasting overload the queue is kept to about a twentieth of that.
	MaxWait time.Duration
	// BurstWait, if it is longer, replaces MaxWait for as long as nothing shows an overload.
	// It lets a service whose calls take longer than MaxWait work off a burst.
	BurstWait time.Duration
	// MaxQueue is how many may wait; by default 10,000.
	MaxQueue int
	// Pressure, such as a governor's, is asked on each Acquire, and must be quick.
	// While it is true, Low is refused and the limit keeps halving. Then that is put back.
	Pressure func() bool
	// Remote says that the work is done by another process, as in a proxy. Otherwise
	// Acquire yields the processor, so that work that waits for one is counted too.
	Remote bool
}

// Limiter is safe for concurrent use.
type Limiter struct {
	options    Options
	epoch      time.Time
	unregister func()

	mu                sync.Mutex // guards the rest
	control           control
	queue             queue
	admitted, refused uint64
}

// New returns a limiter that starts out generous.
func New(o Options) *Limiter {
	o.Min = max(o.Min, 1)
	o.Max, o.MaxQueue = max(cmp.Or(o.Max, 10_000), o.Min), cmp.Or(o.MaxQueue, 10_000)
	if o.MaxWait <= 0 {
		o.MaxWait = 500 * time.Millisecond
	}
	l := &Limiter{options: o, epoch: time.Now(), control: newControl(o), unregister: func() {}}
	if o.Name != "" {
		l.unregister = probe.RegisterGuard("limiter "+o.Name, l.report)
	}
	return l
}

// Close ends the reporting to the probe. The limiter still works.
func (l *Limiter) Close() { l.unregister() }

// Permit is leave to do one piece of work. Call one of Done, Abandon and Return, exactly once.
type Permit struct {
	limiter *Limiter
	began   time.Duration
}

// Acquire may wait in the queue. It fails with ErrOverloaded, at once if the wait
// would outlast ctx's deadline, or with ctx's error. Done does nothing on the
// Permit of a failure.
func (l *Limiter) Acquire(ctx context.Context, p Priority) (Permit, error) {
	if p >= Exempt {
		return Permit{}, nil
	}
	began, w, err := l.enter(ctx, max(p, Low))
	if w != nil {
		began, err = l.wait(ctx, w)
	}
	if err != nil {
		return Permit{}, err
	}
	// A handler that never blocks runs to its end before the next begins, so a
	// backlog would build in the scheduler while only one was ever in flight here.
	if !l.options.Remote {
		runtime.Gosched()
	}
	return Permit{l, began}, nil
}

// enter admits or refuses, or returns a place in the queue.
func (l *Limiter) enter(ctx context.Context, p Priority) (began time.Duration, _ *waiter, _ error) {
	pressed := l.options.Pressure != nil && l.options.Pressure()
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &l.control
	c.advance(time.Since(l.epoch), l.queue.len)
	if err := ctx.Err(); err != nil {
		c.window.abandoned++
		return 0, nil, err
	}
	c.arrive(c.inFlight < c.limit, pressed)
	l.fill()
	if pressed && p == Low {
		l.refused++
		return 0, nil, ErrOverloaded
	} else if c.inFlight < c.limit {
		l.admit()
		return c.now, nil, nil
	}
	ahead := l.queue.ahead(p)
	deadline, bounded := ctx.Deadline()
	if ahead >= c.room(p) || bounded && time.Until(deadline) < c.timeToServe(ahead) {
		c.window.overflowed = c.window.overflowed || ahead >= c.room(p)
		l.refused++
		return 0, nil, ErrOverloaded
	}
	w := l.queue.push(p)
	l.trim()
	return 0, w, nil
}

func (l *Limiter) admit() {
	l.control.inFlight++
	l.admitted++
}

// trim refuses those of the lowest priority that have waited longest, until the rest fit.
func (l *Limiter) trim() {
	for w := l.queue.lowest(); w != nil && l.queue.len > l.control.room(w.priority); w = l.queue.lowest() {
		l.refused++
		l.queue.answer(w, false)
	}
}

func (l *Limiter) wait(ctx context.Context, w *waiter) (began time.Duration, err error) {
	for left, waiting := max(l.options.BurstWait, l.options.MaxWait), true; waiting; left -= l.options.MaxWait {
		w.timer.Reset(min(left, l.options.MaxWait))
		select {
		case <-w.timer.C:
			waiting = left > l.options.MaxWait && !l.Stats().Overloaded
		case <-w.answered:
			waiting = false
		case <-ctx.Done():
			waiting, err = false, ctx.Err()
		}
	}
	w.timer.Stop()
	l.mu.Lock()
	defer l.mu.Unlock()
	if w.queued {
		l.control.window.overflowed = l.control.window.overflowed || err == nil
		l.control.advance(time.Since(l.epoch), l.queue.len)
		l.queue.answer(w, false)
		l.control.window.abandoned++
		l.refused++
	}
	if l.queue.recycle(w); w.admitted {
		return w.began, nil
	}
	return 0, cmp.Or(err, ErrOverloaded)
}

// Done ends the work, with its error or nil. A timeout (one with a Timeout method
// that is true, as context.DeadlineExceeded has) is a sign of overload, and no other error is.
func (p Permit) Done(err error) {
	timeout, known := errors.AsType[timeoutError](err)
	p.end(func(*control, time.Duration) (counts, timedOut bool) { return true, known && timeout.Timeout() })
}

// Abandon ends work whose caller gave up on it. That counts as a timeout if other work
// is waiting, or if it had taken far longer than is usual; and otherwise not at all.
func (p Permit) Abandon() {
	p.end(func(c *control, took time.Duration) (counts, timedOut bool) {
		return p.limiter.queue.len > 0 || c.overdue(took), true
	})
}

// Return ends work that says nothing about the service's load, such as a call that was never made.
func (p Permit) Return() {
	p.end(func(*control, time.Duration) (counts, timedOut bool) { return false, false })
}

func (p Permit) end(judge func(c *control, took time.Duration) (counts, timedOut bool)) {
	l := p.limiter
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &l.control
	c.advance(time.Since(l.epoch), l.queue.len)
	if counts, timedOut := judge(c, c.now-p.began); counts {
		c.complete(c.now-p.began, timedOut, l.queue.len)
	} else {
		c.inFlight--
	}
	l.fill()
	l.trim()
}

// fill gives any free places to those who wait.
func (l *Limiter) fill() {
	for c := &l.control; c.inFlight < c.limit && l.queue.len > 0; {
		l.admit()
		w := l.queue.highest()
		w.began = c.now
		l.queue.answer(w, true)
	}
}

type timeoutError interface {
	error
	Timeout() bool
}

// Stats is a limiter at one moment.
type Stats struct {
	Limit, InFlight, Waiting int
	Overloaded               bool
	Admitted, Refused        uint64 // since New; those that gave up waiting count as refused
}

// Stats may be called at any time.
func (l *Limiter) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Stats{l.control.limit, l.control.inFlight, l.queue.len, l.control.overloaded(), l.admitted, l.refused}
}

func (l *Limiter) report() probe.Guard {
	s, state := l.Stats(), "keeping up"
	if s.Overloaded {
		state = "overloaded"
	}
	return probe.Guard{State: state, Calls: s.Admitted + s.Refused, Refused: s.Refused, Figures: map[string]float64{"limit": float64(s.Limit), "in_flight": float64(s.InFlight), "waiting": float64(s.Waiting)}}
}
