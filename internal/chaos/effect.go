package chaos

import (
	"math/rand/v2"
	"sync"
)

// Effect is one way in which a fault acts.
type Effect uint8

const (
	reconnecting Effect = iota
	delaying
	throttling
	resetting
	partitioning
	failingTLS
	stallingTLS
	erring
	truncating
	slowing
	effects
)

// Effect is what shows whether s touched any traffic: that of Varied, or if that is
// zero, of another setting. has is false if they are all zero.
func (s FaultWindow) Effect() (e Effect, has bool) {
	on := [effects]bool{
		reconnecting: s.Reconnect,
		delaying:     s.Delay+s.Jitter > 0,
		throttling:   s.Bandwidth > 0,
		resetting:    s.Resets > 0,
		partitioning: s.Partition != 0,
		failingTLS:   s.TLSFailures > 0,
		stallingTLS:  s.TLSStalls > 0,
		erring:       s.Errors > 0,
		truncating:   s.Truncations > 0,
		slowing:      s.Slowdown > 0,
	}
	for e = range effects {
		if on[e] && (e == s.Varied.Effect || !on[s.Varied.Effect]) {
			return e, true
		}
	}
	return 0, false
}

// Counts is what has passed through a proxy.
type Counts struct {
	Connections uint64 `json:"connections"`
	// Calls is the times that a client spoke first or after a reply, or in HTTP mode, requests.
	Calls uint64 `json:"calls"`
	// Struck is the times that a fault acted on something.
	Struck uint64 `json:"struck"`
	// Refused is what was turned away for a limit of the proxy's own.
	Refused uint64 `json:"refused,omitempty"`
	// Unreachable is the times that the far side could not be connected to.
	Unreachable uint64 `json:"unreachable,omitempty"`

	struck, chances [effects]uint64
}

// Of is how often one effect acted, and if it goes by a share, how often it could have.
func (c Counts) Of(e Effect) (struck, chances uint64) { return c.struck[e], c.chances[e] }

// Since is what c has beyond earlier.
func (c Counts) Since(earlier Counts) Counts {
	for e := range effects {
		c.struck[e], c.chances[e] = c.struck[e]-earlier.struck[e], c.chances[e]-earlier.chances[e]
	}
	return Counts{
		c.Connections - earlier.Connections, c.Calls - earlier.Calls, c.Struck - earlier.Struck,
		c.Refused - earlier.Refused, c.Unreachable - earlier.Unreachable, c.struck, c.chances,
	}
}

// Counts is since the start.
func (p *Proxy) Counts() Counts {
	c := Counts{
		Connections: p.connections.Load(),
		Calls:       p.calls.Load(),
		Refused:     p.refused.Load(),
		Unreachable: p.unreachable.Load(),
	}
	for e := range effects {
		c.struck[e], c.chances[e] = p.struck[e].Load(), p.chances[e].Load()
		c.Struck += c.struck[e]
	}
	return c
}

// Each effect has dice of its own, so that one's sequence doesn't depend on how the others interleave.
type randomSource struct {
	mu     sync.Mutex
	random *rand.Rand // guarded by mu
}

func (d *randomSource) roll() float64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.random.Float64()
}

// strikes is true that share of times.
func (p *Proxy) strikes(e Effect, share float64) bool {
	if share == 0 {
		return false
	}
	p.chances[e].Add(1)
	if p.dice[e].roll() >= share {
		return false
	}
	p.struck[e].Add(1)
	return true
}
