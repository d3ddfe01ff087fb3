package probe

import (
	"sync"
	"time"
)

// PoolStats is the state of a pool of connections or workers.
type PoolStats struct {
	Size   int           `json:"size"` // the limit on how many may be in use; zero for no limit
	InUse  int           `json:"in_use"`
	Idle   int           `json:"idle"`
	Waits  int64         `json:"waits"` // borrows that had to wait, since the start
	Waited time.Duration `json:"waited_ns"`
	// Discarded counts those closed because too many were idle, since the start.
	Discarded int64 `json:"discarded"`

	// Only a pool of kit/pool has these, each since the start.
	Borrows int64         `json:"borrows,omitempty"` // borrows that have ended
	Held    time.Duration `json:"held_ns,omitempty"` // by those, in all
	Refused int64         `json:"refused,omitempty"` // for their low priority
	Dead    int64         `json:"dead,omitempty"`    // connections that were found so
}

// Knob is a setting that may be changed while the service runs. Its functions
// are called from other goroutines, one call at a time.
type Knob struct {
	Get func() int64
	Set func(int64) error
}

// RegisterPool reports a pool under name, in place of any earlier one, until the
// returned function is called. stats may be called from any goroutine.
func RegisterPool(name string, stats func() PoolStats) (unregister func()) {
	return pools.add(name, &stats)
}

// RegisterKnob offers a knob under name, in place of any earlier one, until the
// returned function is called. GOGC, GOMEMLIMIT and GOMAXPROCS are always offered.
func RegisterKnob(name string, k Knob) (unregister func()) {
	return knobs.add(name, &leasedKnob{Knob: k})
}

var (
	pools registry[func() PoolStats]
	knobs = registry[leasedKnob]{entries: runtimeKnobs()}
)

type registry[T any] struct {
	mu      sync.Mutex
	entries map[string]*T // guarded by mu
}

func (r *registry[T]) add(name string, entry *T) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries = map[string]*T{}
	}
	r.entries[name] = entry
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.entries[name] == entry {
			delete(r.entries, name)
		}
	}
}

// all is a copy, so that the service's functions are never called under our lock.
func (r *registry[T]) all() map[string]*T {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := make(map[string]*T, len(r.entries))
	for name, entry := range r.entries {
		entries[name] = entry
	}
	return entries
}
