// Package breaker stops calling a dependency that is failing, slow or stuck, and
// brings the calls back gradually once it is well.
//
//	b := breaker.New(breaker.Options{Name: "payments"})
//	err := b.Do(ctx, charge)
//
// A breaker starts no goroutine, and a call allocates nothing.
package breaker

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

// ErrOpen is the answer to a call that is refused.
var ErrOpen = errors.New("breaker: open")

// State says which calls a breaker lets through.
type State uint8

const (
	// Closed lets all through.
	Closed State = iota
	// Open lets none through, until its cool-down has passed.
	Open
	// HalfOpen lets a few probes through, and if they succeed, a growing share.
	HalfOpen
)

func (s State) String() string { return [...]string{"closed", "open", "half-open"}[s] }

// Reason is why a breaker opened.
type Reason string

// Any one of these opens it.
const (
	// Errors is Ratio of the window's calls, or MinCalls in a row over a tenth of the window.
	Errors Reason = "errors"
	// Slow is Ratio of the window's calls.
	Slow Reason = "slow"
	// Saturated is MaxInFlight reached, or MinCalls in flight that are not coming back.
	Saturated Reason = "saturated"
)

// Options configures a Breaker. A zero field takes its default.
type Options struct {
	// Name reports the breaker to the probe, until Close. Without one it is not reported.
	Name string
	// Window is how far back calls count; by default 10 s.
	Window time.Duration
	// MinCalls is the fewest that can open it; by default 20.
	MinCalls int
	// Ratio is the share of calls that must fail, or be slow; by default 0.5.
	Ratio float64
	// Slow is the time beyond which a call is slow. By default it is four times the
	// mean while the dependency was well, and at least 100 ms. If probes are slow and
	// without error after five cool-downs in a row, theirs is the new mean.
	Slow time.Duration
	// MaxInFlight is how many calls at once open it; by default there is no such number.
	MaxInFlight int
	// IgnoreStuck keeps calls that are not coming back from opening it, for when a timeout
	// ends each and a limiter bounds their number.
	IgnoreStuck bool
	// Cooldown is the first time that it stays open; by default 1 s. That doubles with each
	// relapse, and while probes fail it grows to a quarter of the outage so far, up to
	// MaxCooldown, by default 16 s. Each is shortened by up to a fifth, at random.
	Cooldown, MaxCooldown time.Duration
	// Recovery is how long the share of calls takes to grow from a tenth to all; by default 5 s.
	Recovery time.Duration
	// OnChange is told of each new state, by the goroutine that brought it about and
	// with no lock held. So it may be running twice at once.
	OnChange func(State, Reason)
}

// Breaker is safe for concurrent use.
type Breaker struct {
	options    Options
	epoch      time.Time
	unregister func()

	// A closed breaker's Allow reads only these, but once in each bucket.
	spell    atomic.Pointer[spell]
	nextTurn atomic.Int64

	mu sync.Mutex // guards machine
	machine
}

// New returns a closed breaker.
func New(o Options) *Breaker {
	orDefault := func(d *time.Duration, byDefault time.Duration) { *d = cmp.Or(max(*d, 0), byDefault) }
	orDefault(&o.Window, 10*time.Second)
	orDefault(&o.Cooldown, time.Second)
	orDefault(&o.MaxCooldown, max(16*time.Second, o.Cooldown))
	orDefault(&o.Recovery, 5*time.Second)
	o.MinCalls, o.Ratio = cmp.Or(max(o.MinCalls, 0), 20), cmp.Or(min(max(o.Ratio, 0), 1), 0.5)
	b := &Breaker{options: o, epoch: time.Now(), unregister: func() {}}
	b.machine = newMachine(&b.options)
	if b.spell.Store(b.current); o.Name != "" {
		b.unregister = probe.RegisterGuard("breaker "+o.Name, b.report)
	}
	return b
}

// Close ends the reporting to the probe. The breaker still works.
func (b *Breaker) Close() { b.unregister() }

// Call is one that was let through. Call Done exactly once.
type Call struct {
	breaker *Breaker
	spell   *spell
	began   time.Duration
}

// Allow fails with ErrOpen. Done does nothing on the Call of a failure.
func (b *Breaker) Allow() (Call, error) {
	now, s := time.Since(b.epoch), b.spell.Load()
	if s.stage == closed && int64(now) < b.nextTurn.Load() && b.options.MaxInFlight <= 0 {
		s.inFlight.Add(1)
		return Call{b, s, now}, nil
	}
	b.mu.Lock()
	defer b.unlock()
	if !b.allow(now) {
		return Call{}, ErrOpen
	}
	b.current.inFlight.Add(1)
	return Call{b, b.current, now}, nil
}

// Done takes nil for a success. context.Canceled says nothing about the dependency,
// and is not counted. Any other error is a failure, so pass nil for one that is the
// caller's fault, such as "not found". A call from before the last change of state is not counted.
func (c Call) Done(err error) {
	b := c.breaker
	if b == nil {
		return
	}
	if c.spell.inFlight.Add(-1); err != nil && errors.Is(err, context.Canceled) {
		return
	}
	now := time.Since(b.epoch)
	b.mu.Lock()
	defer b.unlock()
	if b.ended++; c.spell == b.current {
		b.record(now, now-c.began, err != nil)
	} else if c.spell.stage == probing && err == nil {
		b.lateProbe = now - c.began
	}
}

var errPanicked = errors.New("the call panicked")

// Do makes the call if it is allowed and ctx has not ended, and returns its error. That is not counted if ctx
// was cancelled. A panic counts as a failure, and goes on.
func (b *Breaker) Do(ctx context.Context, do func(context.Context) error) error {
	call, err := b.allowWithin(ctx)
	if err != nil {
		return err
	}
	outcome := errPanicked
	defer func() { call.Done(outcome) }()
	err = do(ctx)
	outcome = unlessCancelled(ctx, err)
	return err
}

// allowWithin keeps a caller that is out of time already from counting against the dependency.
func (b *Breaker) allowWithin(ctx context.Context) (Call, error) {
	if err := ctx.Err(); err != nil {
		return Call{}, err
	}
	return b.Allow()
}

// unlessCancelled allows for libraries that report a cancel in their own words.
func unlessCancelled(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == context.Canceled {
		return context.Canceled
	}
	return err
}

// unlock publishes what the machine has done.
func (b *Breaker) unlock() {
	before, now, reason := b.spell.Load(), b.current, b.reason
	if before != now {
		b.spell.Store(now)
	}
	if int64(b.turnAt) != b.nextTurn.Load() {
		b.nextTurn.Store(int64(b.turnAt))
	}
	b.mu.Unlock()
	if before.state() != now.state() && b.options.OnChange != nil {
		b.options.OnChange(now.state(), reason)
	}
}

// Stats is a breaker at one moment.
type Stats struct {
	State                  State         // as of the last call
	Reason                 Reason        // why it last opened, or empty
	Slow                   time.Duration // what counts as that; zero until it has been learned
	Calls, Refused, Opened uint64        // since New. Calls has those that have ended, or were refused.
}

// Stats may be called at any time.
func (b *Breaker) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Stats{b.current.state(), b.reason, b.slow, b.ended + b.refused, b.refused, b.opened}
}

func (b *Breaker) report() probe.Guard {
	s := b.Stats()
	state := s.State.String()
	if s.State != Closed {
		state += " (" + string(s.Reason) + ")"
	}
	return probe.Guard{State: state, Calls: s.Calls, Refused: s.Refused, Figures: map[string]float64{"opened": float64(s.Opened), "slow_ms": s.Slow.Seconds() * 1e3}}
}
