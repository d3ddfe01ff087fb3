package upstream

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/kit/breaker"
	"github.com/brunt-dev/brunt/kit/limiter"
)

// maxQueueWait bounds a request's wait in the limiter, if the upstream's timeout is longer.
const maxQueueWait = 30 * time.Second

// An open breaker is an outage for its routes, and the limiter keeps returning traffic from doing harm. So a breaker
// tries again soon, and recovers quickly.
const (
	maxBreakerCooldown = 2 * time.Second
	breakerRecovery    = 2 * time.Second
)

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
	maxWait, slow    time.Duration
}

func guardSettingsOf(c config.Upstream) guardSettings {
	return guardSettings{limiter: c.Limiter, breaker: c.Breaker, maxWait: min(maxQueueWait, c.Timeout), slow: c.Slow}
}

// placesWithin is how many requests may be in flight, and how many more may wait, or zero for the limiter's defaults.
// Each holds tens of kilobytes, and a flood can take a small budget before there is any sign of pressure.
func placesWithin(memory int64) (inFlight, waiting int) {
	const minPlaces, maxWaiting, ownMemory, memoryForAPair = 128, 10_000, 32 << 20, 128 << 10
	if memory == 0 {
		return 0, 0
	}
	places := int(max((memory-ownMemory)/memoryForAPair, minPlaces))
	return places, min(places, maxWaiting)
}

func newGuards(name string, s guardSettings, deps Deps) *guards {
	g := &guards{settings: s}
	if s.limiter {
		inFlight, waiting := placesWithin(deps.Memory)
		g.limiter = limiter.New(limiter.Options{
			Name: name, Max: inFlight, MaxQueue: waiting, MaxWait: s.maxWait, Pressure: deps.Pressure, Remote: true,
		})
	}
	if s.breaker {
		options := breakerOptions(deps.Log, "upstream", name)
		options.Name, options.Slow = name, s.slow
		g.breaker = breaker.New(options)
	}
	return g
}

// NewRouteBreaker returns an error-rate breaker for the route with that pattern.
func NewRouteBreaker(match string, log *slog.Logger) *breaker.Breaker {
	return breaker.New(breakerOptions(log, "route", match))
}

func breakerOptions(log *slog.Logger, kind, name string) breaker.Options {
	// During an outage the breaker opens again after each round of probes, which is no news.
	var isOpen atomic.Bool
	logChange := func(state breaker.State, why breaker.Reason) {
		open := state != breaker.Closed
		if isOpen.Swap(open) != open {
			log.Warn("breaker "+state.String(), kind, name, "opened_for", why)
		}
	}
	return breaker.Options{
		IgnoreStuck: true, MaxCooldown: maxBreakerCooldown, Recovery: breakerRecovery, OnChange: logChange,
	}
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

// OutcomeOf takes a response's status.
func OutcomeOf(status int) Outcome {
	switch {
	case status == 503 || status == 504:
		return Overloaded
	case status >= 500 && status != 501:
		return Failed
	}
	return Good
}

// Admission is what the guards need to know of a request.
type Admission struct {
	Priority limiter.Priority
	Class    limiter.Class
	// Breaker is the route's own, which replaces the upstream's. It may be nil.
	Breaker *breaker.Breaker
}

// Pass is leave to call an upstream.
type Pass struct {
	call   breaker.Call
	permit limiter.Permit
}

// Admit fills in p, and may wait. It fails with breaker.ErrOpen, limiter.ErrOverloaded or ctx's error.
func (g *guards) Admit(ctx context.Context, a Admission, p *Pass) (err error) {
	if b := cmp.Or(a.Breaker, g.breaker); b != nil {
		p.call, err = b.Allow()
	}
	if g.limiter == nil || err != nil {
		return err
	}
	p.permit, err = g.limiter.AcquireClass(ctx, a.Priority, a.Class)
	if err != nil {
		p.End(Unknown)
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
		p.call.Done(nil)
	case Unknown:
		p.permit.Return()
		p.call.Done(context.Canceled)
	case Abandoned:
		p.permit.Abandon()
		p.call.Done(context.Canceled)
	default:
		p.permit.Fail()
		p.call.Done(errFailed)
	}
	*p = Pass{}
}
