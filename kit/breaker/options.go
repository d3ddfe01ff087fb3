package breaker

import "time"

// Options configures a Breaker. A zero field takes its default.
type Options struct {
	// Name reports the breaker to the probe, until Close. Without one it is not reported.
	Name string
	// Window is how far back calls count; by default 10 s.
	Window time.Duration
	// MinCalls is the fewest calls that can open it; by default 20.
	MinCalls int
	// Ratio is the share of calls that must fail, or be slow; by default 0.5. Setting it also makes a Transport
	// count every failure towards that share, even while other requests succeed.
	Ratio float64
	// Slow is the time beyond which a call is slow. By default no call is.
	Slow time.Duration
	// MaxInFlight is how many calls at once open it; by default there is no such number.
	MaxInFlight int
	// IgnoreStuck keeps calls that have outlasted Slow from opening it before they end. It suits calls that each
	// have a timeout, and whose number a limiter bounds.
	IgnoreStuck bool
	// Cooldown is how long it stays open before it sends probes; by default 1 s. If it opens again within Window of
	// a recovery, the first wait doubles each time, up to MaxCooldown, by default 4 s. Each wait is shortened by up
	// to a fifth, at random.
	Cooldown, MaxCooldown time.Duration
	// Recovery is how long the share of calls takes to grow from a tenth to all; by default 1 s.
	Recovery time.Duration
	// OnChange is told of each new state, during some call's Allow or Done, and with no lock held.
	// So it may be running twice at once.
	OnChange func(State, Reason)
}

func (o Options) withDefaults() Options {
	o.Window = positiveOr(o.Window, 10*time.Second)
	o.MinCalls = positiveOr(o.MinCalls, 20)
	o.Ratio = min(positiveOr(o.Ratio, 0.5), 1)
	o.Slow = max(o.Slow, 0)
	o.Cooldown = positiveOr(o.Cooldown, time.Second)
	o.MaxCooldown = positiveOr(o.MaxCooldown, max(4*time.Second, o.Cooldown))
	o.Cooldown = min(o.Cooldown, o.MaxCooldown)
	o.Recovery = positiveOr(o.Recovery, time.Second)
	return o
}

func positiveOr[N int | float64 | time.Duration](given, otherwise N) N {
	if given > 0 {
		return given
	}
	return otherwise
}

func (o *Options) watchesStuck() bool { return o.Slow > 0 && !o.IgnoreStuck }

// isSlow reports whether a call that took so long counts as slow.
func (o *Options) isSlow(took time.Duration) bool { return o.Slow > 0 && took > o.Slow }

// watchesInFlight reports whether calls that have not ended can open the breaker.
func (o *Options) watchesInFlight() bool { return o.MaxInFlight > 0 || o.watchesStuck() }
