package upstream

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/kit/breaker"
	"github.com/brunt-dev/brunt/kit/limiter"
)

// A request waits for at most so long in an overload, and in a burst.
const overloadQueueing, longestQueueing = 500 * time.Millisecond, 5 * time.Second

// An open breaker is an outage for every route, and the limiter keeps returning traffic from doing harm. So both are short.
const longestOpen, comingBack = 2 * time.Second, 2 * time.Second

// guards stand before all of an upstream's servers. Either may be nil.
type guards struct {
	settings guardSettings
	limiter  *limiter.Limiter
	breaker  *breaker.Breaker
	// Budget bounds retries.
	Budget breaker.RetryBudget
}

type guardSettings struct {
	limiter, breaker bool
	queueing, slow   time.Duration
}

// The breaker does not learn what is slow, as it does in a service. Here one upstream has
// quick routes and slow ones in a changing mix, and slowness is the limiter's to deal with.
func guardSettingsOf(c config.Upstream, longest time.Duration) guardSettings {
	queueing := min(longestQueueing, c.Timeout/2)
	return guardSettings{c.Limiter, c.Breaker, queueing, cmp.Or(c.Slow, max(c.Timeout, longest)+queueing)}
}

// placesWithin is how many requests may be in flight, and how many more may wait. Each holds
// tens of kilobytes, and a flood can take a small budget before there is any sign of pressure.
func placesWithin(memory int64) int {
	const fewest, most, ourOwn, forAPair = 128, 10_000, 32 << 20, 128 << 10
	if memory == 0 {
		return most
	}
	return int(min(max((memory-ourOwn)/forAPair, fewest), most))
}

func newGuards(name string, s guardSettings, around Surroundings) *guards {
	g := &guards{settings: s}
	if s.limiter {
		g.limiter = limiter.New(limiter.Options{
			Name: name, Max: placesWithin(around.Memory), MaxQueue: placesWithin(around.Memory),
			MaxWait: min(s.queueing, overloadQueueing), BurstWait: s.queueing, Pressure: around.Pressure, Remote: true,
		})
	}
	if s.breaker {
		g.breaker = breaker.New(breaker.Options{Name: name, Slow: s.slow, IgnoreStuck: true, MaxCooldown: longestOpen, Recovery: comingBack, OnChange: func(state breaker.State, why breaker.Reason) {
			around.Log.Warn("breaker "+state.String(), "upstream", name, "opened_for", why)
		}})
	}
	return g
}

func (g *guards) close() {
	if g.limiter != nil {
		g.limiter.Close()
	}
	if g.breaker != nil {
		g.breaker.Close()
	}
}

// Guards is their state. That of one that is off is zero.
func (g *guards) Guards() (l limiter.Stats, b breaker.Stats) {
	if g.limiter != nil {
		l = g.limiter.Stats()
	}
	if g.breaker != nil {
		b = g.breaker.Stats()
	}
	return l, b
}

// Outcome is what a call says about an upstream.
type Outcome uint8

const (
	// Unknown says nothing.
	Unknown Outcome = iota
	// Abandoned is a call whose client gave up.
	Abandoned
	// Good is any answer that is not the server's own failure.
	Good
	// Failed is a 5xx or a broken connection.
	Failed
	// Overloaded is a timeout, a 503 or a 504.
	Overloaded
	// Unreached is a connection that could not be made.
	Unreached
)

// OutcomeOf takes a reply's status.
func OutcomeOf(status int) Outcome {
	switch {
	case status == 503 || status == 504:
		return Overloaded
	case status >= 500 && status != 501:
		return Failed
	}
	return Good
}

// Pass is leave to call an upstream.
type Pass struct {
	call   breaker.Call
	permit limiter.Permit
}

// Admit fills in p, and may wait. It fails with breaker.ErrOpen, limiter.ErrOverloaded or ctx's error.
func (g *guards) Admit(ctx context.Context, priority limiter.Priority, p *Pass) (err error) {
	if g.breaker != nil {
		p.call, err = g.breaker.Allow()
	}
	if g.limiter != nil && err == nil {
		if p.permit, err = g.limiter.Acquire(ctx, priority); err != nil {
			p.End(Unknown)
		}
	}
	return err
}

var errFailed = errors.New("the upstream failed")

// End does nothing the second time.
func (p *Pass) End(o Outcome) {
	if *p == (Pass{}) {
		return
	}
	switch o {
	case Good:
		p.permit.Done(nil)
	case Overloaded:
		p.permit.Done(context.DeadlineExceeded)
	case Abandoned:
		p.permit.Abandon()
	default: // the time of a failure is not that of the work
		p.permit.Return()
	}
	switch o {
	case Good:
		p.call.Done(nil)
	case Unknown, Abandoned:
		p.call.Done(context.Canceled)
	default:
		p.call.Done(errFailed)
	}
	*p = Pass{}
}
