// Package limiter keeps an overloaded service at its best throughput, and leaves a healthy one alone. It needs no
// settings.
//
//	l := limiter.New(limiter.Options{Name: "api"})
//	http.ListenAndServe(address, l.Middleware(mux, nil))
//
// It makes two separate decisions. The first is how much work may be in flight. That limit starts small and grows
// quickly, and it comes down only when latency is seen to rise with concurrency. Work beyond it waits in a queue.
// The second decision is whether to refuse work that waits. That happens only when the service is known to be saturated
// and the work can no longer be served in time. The limiter learns how long callers wait from those who give up.
//
// Work that stays long while later work finishes, such as a long poll or an event stream, stops counting toward the
// limit. A Class of work that mostly does so gets a limit of its own.
//
// Once it is warm, a limiter allocates nothing. It runs a timer only while work waits. Callers never wait for its
// lock. While the service is healthy and under its limit, they don't wait for each other at all.
package limiter

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/kit/internal/lockfree"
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
	// Critical goes first. Even in a lasting overload, it may wait for as long as it could still be served in time.
	Critical
	// Exempt is never refused or counted. It is for health checks.
	Exempt
)

// Options configures a Limiter. A zero field takes its default.
type Options struct {
	// Name reports the limiter to the probe, until Close. Without one it is not reported.
	Name string
	// Min is the lowest that the limit may go. The default is 1.
	Min int
	// Max is the most work that may be in flight, long polls and streams included. The default is 100,000.
	Max int
	// MaxWait is the longest that work waits in the queue. The default is 30 s. In an overload, work waits no longer
	// than callers are seen to, and once the overload has lasted a second, what can't be served is refused quickly.
	MaxWait time.Duration
	// BurstWait, if it is longer, replaces MaxWait for as long as nothing shows that the service is saturated.
	BurstWait time.Duration
	// MaxQueue is how many may wait. The default is 10,000.
	MaxQueue int
	// Pressure, such as a governor's, is asked on each Acquire, and must be quick. While it is true, Low is refused and
	// the limit keeps halving. The limit is restored afterwards.
	Pressure func() bool
	// Remote says that the work is done by another process, as in a proxy. Otherwise Acquire yields the processor, so
	// that work that waits for one is counted too.
	Remote bool
}

func (o Options) withDefaults() Options {
	o.Min = max(o.Min, 1)
	o.Max = max(cmp.Or(o.Max, 100_000), o.Min)
	o.MaxQueue = cmp.Or(o.MaxQueue, 10_000)
	if o.MaxWait <= 0 {
		o.MaxWait = 30 * time.Second
	}
	return o
}

// Limiter is safe for concurrent use.
type Limiter struct {
	options    Options
	epoch      time.Time
	unregister func()
	journal    journal
	inbox      lockfree.Queue[postedTask]

	mu        sync.Mutex // guards the rest
	scheduler *scheduler
	timer     *time.Timer
	timerSet  bool
}

// New returns a limiter that knows nothing of the service yet.
func New(o Options) *Limiter {
	l := &Limiter{options: o.withDefaults(), epoch: time.Now(), unregister: func() {}}
	l.scheduler = newScheduler(l.options, wake)
	l.journal.scheduler = l.scheduler
	if o.Name != "" {
		l.unregister = probe.RegisterGuard("limiter "+o.Name, l.report)
	}
	return l
}

// Close ends the reporting to the probe. The limiter still works.
func (l *Limiter) Close() { l.unregister() }

// Acquire is AcquireClass for work that is all of one class.
func (l *Limiter) Acquire(ctx context.Context, p Priority) (Permit, error) {
	return l.AcquireClass(ctx, p, 0)
}

// AcquireClass may wait in the queue. It fails with ErrOverloaded or with ctx's error. If the service is saturated and
// the wait would outlast ctx's deadline, it fails at once. The Permit of a failure does nothing.
func (l *Limiter) AcquireClass(ctx context.Context, p Priority, class Class) (Permit, error) {
	return l.acquire(ctx, arrival{priority: p, class: class})
}

func (l *Limiter) acquire(ctx context.Context, a arrival) (Permit, error) {
	if a.priority >= Exempt {
		return Permit{}, nil
	}
	if err := ctx.Err(); err != nil {
		return Permit{}, err
	}
	a.priority = max(a.priority, Low)
	decided := l.enter(ctx, a)
	permit := decided.permit
	if decided.waits {
		if err := l.wait(ctx, permit.request); err != nil {
			return Permit{}, err
		}
	}
	if permit.request == nil {
		return Permit{}, ErrOverloaded
	}
	// A handler that never blocks runs to its end before the next begins, so a backlog would build in Go's scheduler
	// while only one was ever in flight here.
	if !l.options.Remote {
		runtime.Gosched()
	}
	return permit, nil
}

func (l *Limiter) enter(ctx context.Context, a arrival) decision {
	a.underPressure = l.options.Pressure != nil && l.options.Pressure()
	if deadline, has := ctx.Deadline(); has {
		a.budget = max(time.Until(deadline), 1)
	}
	now := l.now()
	if !a.underPressure {
		l.refresh(now, a.class)
		if r := l.journal.arrive(now, a); r != nil {
			permit := l.permitFor(r)
			l.catchUp()
			return decision{permit: permit}
		}
	}
	return l.submit(task{kind: arriveTask, at: now, arrival: a})
}

func (l *Limiter) permitFor(r *request) Permit { return Permit{l, r, r.generation.Load()} }

// refresh keeps an arrival from being judged by old places, unless another goroutine has the lock.
func (l *Limiter) refresh(now time.Duration, class Class) {
	if l.journal.isStale(now) && l.mu.TryLock() {
		l.journal.refresh(now, class)
		l.release()
	}
}

// catchUp replays a long journal, unless another goroutine is at work on it.
func (l *Limiter) catchUp() {
	if l.journal.isLong() && l.mu.TryLock() {
		l.journal.catchUp()
		l.release()
	}
}

// wake tells the goroutine in wait that its request has left the queue.
func wake(r *request) { r.answered <- struct{}{} }

func (l *Limiter) wait(ctx context.Context, r *request) error {
	select {
	case <-r.answered:
		if !r.refused {
			return nil
		}
	case <-ctx.Done():
	}
	l.submit(task{kind: withdrawTask, at: l.now(), request: r})
	return cmp.Or(ctx.Err(), ErrOverloaded)
}

func (l *Limiter) now() time.Duration { return time.Since(l.epoch) }

// setTimer keeps the scheduler's time moving while work waits. It needs the lock.
func (l *Limiter) setTimer() {
	if l.timerSet || l.scheduler.waiting == 0 {
		return
	}
	l.timerSet = true
	after := min(tickInterval, l.options.MaxWait)
	if l.timer == nil {
		l.timer = time.AfterFunc(after, l.tick)
	} else {
		l.timer.Reset(after)
	}
}

func (l *Limiter) tick() {
	l.lock()
	defer l.unlock()
	l.timerSet = false
	l.scheduler.tick(l.journal.advance(l.now()))
	l.setTimer()
}

// Permit is leave to do one piece of work. Call one of Done, Abandon, Fail and Return. Any later call does nothing.
type Permit struct {
	limiter    *Limiter
	request    *request
	generation uint64
}

type timeoutError interface {
	error
	Timeout() bool
}

// Done ends the work, with its error or nil. A timeout (an error whose Timeout method is true, as that of
// context.DeadlineExceeded is) and context.Canceled count as Abandon. Any other error counts as work that was served.
func (p Permit) Done(err error) {
	if err == nil {
		p.end(served)
		return
	}
	timeout, canTimeOut := errors.AsType[timeoutError](err)
	if canTimeOut && timeout.Timeout() || errors.Is(err, context.Canceled) {
		p.end(abandoned)
		return
	}
	p.end(served)
}

// Abandon ends work whose caller gave up on it. That is a sign of overload only if the work itself took longer than
// usual. Time in the limiter's queue doesn't count toward that.
func (p Permit) Abandon() { p.end(abandoned) }

// Fail ends work that gave an error, such as a 5xx. That is a sign of overload only if it took far longer than usual.
func (p Permit) Fail() { p.end(errored) }

// Return ends work that says nothing about the service's load, such as a call that was never made.
func (p Permit) Return() { p.end(ignored) }

func (p Permit) end(o outcome) {
	l := p.limiter
	if l == nil || !p.request.generation.CompareAndSwap(p.generation, p.generation+1) {
		return
	}
	now := l.now()
	if l.journal.finish(now, p.request, o) {
		l.catchUp()
		return
	}
	p.request.isEnding.Store(true)
	l.submit(task{kind: finishTask, at: now, request: p.request, outcome: o})
}

// Stats is a limiter at one moment.
type Stats struct {
	// Limit is the limit of the busiest kind of work. InFlight includes long polls and streams, so it may be higher.
	Limit, InFlight, Waiting int
	// Overloaded says that work is waiting which can't all be served in time.
	Overloaded bool
	// Admitted and Refused count from New. Work that gave up waiting counts as refused.
	Admitted, Refused uint64
}

// Stats may be called at any time.
func (l *Limiter) Stats() Stats {
	l.lock()
	defer l.unlock()
	return l.scheduler.stats()
}

func (l *Limiter) report() probe.Guard {
	s := l.Stats()
	state := "keeping up"
	if s.Overloaded {
		state = "overloaded"
	}
	figures := map[string]float64{
		"limit": float64(s.Limit), "in_flight": float64(s.InFlight), "waiting": float64(s.Waiting),
	}
	return probe.Guard{State: state, Calls: s.Admitted + s.Refused, Refused: s.Refused, Figures: figures}
}
