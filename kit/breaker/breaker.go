// Package breaker stops calling a dependency that is failing, and brings the calls back as soon as it is well.
//
//	b := breaker.New(breaker.Options{Name: "payments"})
//	err := b.Do(ctx, charge)
//
// By default only failures open a breaker, and a timeout is one. A dependency that serves every call has none
// refused, however long they take. Options.Slow and Options.MaxInFlight add other reasons to open.
//
// A breaker starts no goroutine, and a call allocates nothing. Allow and Done wait for no lock, unless calls in flight
// can open the breaker, or thousands of outcomes have yet to be recorded.
package breaker

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/kit/internal/lockfree"
	"github.com/brunt-dev/brunt/kit/probe"
)

// ErrOpen is the error of a call that is refused.
var ErrOpen = errors.New("breaker: open")

// State says which calls a breaker lets through.
type State uint8

const (
	// Closed lets all calls through.
	Closed State = iota
	// Open refuses calls until its cool-down has passed.
	Open
	// HalfOpen lets a few probes through, and once one has passed, a growing share of calls.
	HalfOpen
)

// String returns "closed", "open" or "half-open".
func (s State) String() string { return [...]string{"closed", "open", "half-open"}[s] }

// Reason is why a breaker opened.
type Reason string

const (
	// Errors means that Ratio of the window's calls failed, or MinCalls in a row over a tenth of the window.
	Errors Reason = "errors"
	// Slow means that Ratio of the window's calls took longer than Options.Slow.
	Slow Reason = "slow"
	// Saturated means that MaxInFlight was reached, or that MinCalls outlasted Options.Slow while no call succeeded.
	Saturated Reason = "saturated"
)

// Breaker is a circuit breaker for one dependency. It is safe for concurrent use.
type Breaker struct {
	options    Options
	ratioIsSet bool // by the user, which asks a Transport to count every failure alike
	epoch      time.Time
	unregister func()

	// published is the machine's current generation, for Allow to read without the lock.
	published atomic.Pointer[generation]
	inbox     lockfree.Queue[callEnd]
	posted    atomic.Int64 // the length of inbox

	completed, refused atomic.Uint64

	mu      sync.Mutex
	machine machine // guarded by mu
}

// New returns a closed breaker.
func New(o Options) *Breaker {
	b := &Breaker{options: o.withDefaults(), ratioIsSet: o.Ratio > 0, epoch: time.Now(), unregister: func() {}}
	b.machine.options = &b.options
	b.machine.enter(closed, 0)
	b.published.Store(b.machine.current)
	if o.Name != "" {
		b.unregister = probe.RegisterGuard("breaker "+o.Name, b.report)
	}
	return b
}

// Close ends the reporting to the probe. The breaker still works.
func (b *Breaker) Close() { b.unregister() }

func (b *Breaker) now() time.Duration { return time.Since(b.epoch) }

// Call is a call that was let through. Call Done exactly once.
type Call struct {
	breaker *Breaker
	ticket  ticket
}

// Allow lets a call through, or fails with ErrOpen. Done does nothing on the Call that comes with an error.
func (b *Breaker) Allow() (Call, error) {
	b.clearInbox()
	admitted, ok := b.decide(b.now())
	if !ok {
		b.refused.Add(1)
		return Call{}, ErrOpen
	}
	return Call{b, admitted}, nil
}

// allowUnrelated is Allow for a call that differs from those that have just failed.
func (b *Breaker) allowUnrelated() (Call, error) {
	b.mu.Lock()
	admitted, ok := b.machine.bypass(b.now())
	b.release()
	if !ok {
		return b.Allow()
	}
	return Call{b, admitted}, nil
}

// Done ends the call, and takes nil for a success. context.Canceled says nothing about the dependency and is not
// counted. Any other error is a failure, so pass nil for one that is the caller's fault, such as "not found".
// A call from before the last change of state is not counted.
func (c Call) Done(err error) { c.end(outcomeOf(err)) }

func (c Call) end(result outcome) {
	b := c.breaker
	if b == nil {
		return
	}
	if result != canceled {
		b.completed.Add(1)
	}
	now := b.now()
	isQuickSuccess := result == succeeded && !b.options.isSlow(now-c.ticket.began)
	if g := c.ticket.generation; isQuickSuccess && g != nil && g.countSuccess(now) {
		return
	}
	b.submit(callEnd{c.ticket, result, now})
}

func outcomeOf(err error) outcome {
	switch {
	case err == nil:
		return succeeded
	case errors.Is(err, context.Canceled):
		return canceled
	}
	return failed
}

// outcomeWithin is outcomeOf, allowing for libraries that report a cancellation in their own words.
func outcomeWithin(ctx context.Context, err error) outcome {
	if err != nil && ctx.Err() == context.Canceled {
		return canceled
	}
	return outcomeOf(err)
}

// Do makes the call if it is allowed and ctx has not ended, and returns its error. The error is not counted if ctx
// was canceled. A panic counts as a failure, and is not recovered.
func (b *Breaker) Do(ctx context.Context, do func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	call, err := b.Allow()
	if err != nil {
		return err
	}
	result := failed // if do panics
	defer func() { call.end(result) }()
	err = do(ctx)
	result = outcomeWithin(ctx, err)
	return err
}

// unlock releases mu, and announces any change of state that was made under it.
func (b *Breaker) unlock() {
	before, after := b.published.Load(), b.machine.current
	if before != after {
		b.published.Store(after)
	}
	b.mu.Unlock()
	if before.state() != after.state() && b.options.OnChange != nil {
		b.options.OnChange(after.state(), after.reason)
	}
}

// Stats describes a breaker at one moment.
type Stats struct {
	State  State         // as of the last call
	Reason Reason        // why it last opened, or empty
	Slow   time.Duration // Options.Slow
	// These count from New. Calls has those that succeeded, failed or were refused.
	Calls, Refused, Opened uint64
}

// Stats may be called at any time.
func (b *Breaker) Stats() Stats {
	current, refused := b.published.Load(), b.refused.Load()
	return Stats{
		State:   current.state(),
		Reason:  current.reason,
		Slow:    b.options.Slow,
		Calls:   b.completed.Load() + refused,
		Refused: refused,
		Opened:  current.opened,
	}
}

func (b *Breaker) report() probe.Guard {
	s := b.Stats()
	state := s.State.String()
	if s.State != Closed {
		state += " (" + string(s.Reason) + ")"
	}
	figures := map[string]float64{"opened": float64(s.Opened), "slow_ms": s.Slow.Seconds() * 1e3}
	return probe.Guard{State: state, Calls: s.Calls, Refused: s.Refused, Figures: figures}
}
