// Package meter counts what the gateway does. Every name in it comes from the config or
// from the code, and never from a request.
package meter

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/brunt-dev/brunt/internal/gateway/config"
)

// Meter's zero value is ready. It is safe for concurrent use, and outlives reloads.
type Meter struct {
	Tiers [config.Tiers]Tier

	Connections                      atomic.Int64
	Accepted, TurnedAway, Shortages  atomic.Uint64
	FullHandshakes, Resumed, Botched atomic.Uint64
	Retries, LogDrops                atomic.Uint64
	Reloads, BadReloads              atomic.Uint64

	problems sync.Map // maps a problem's name to its *atomic.Uint64

	mu     sync.Mutex // guards routes
	routes map[string]*Route
}

// Route is the counts of one pattern.
type Route struct {
	Responses                                               [6]atomic.Uint64 // by the status's first digit; others at 0
	Stale, Static                                           atomic.Uint64
	ShadowSame, ShadowDiffered, ShadowFailed, ShadowSkipped atomic.Uint64
}

// CountResponse counts a response by the class of its status.
func (r *Route) CountResponse(status int) {
	if status >= 600 {
		status = 0
	}
	r.Responses[status/100].Add(1)
}

// Problem counts a request that did not get all of an upstream's response.
func (m *Meter) Problem(name string) {
	count, found := m.problems.Load(name)
	if !found {
		count, _ = m.problems.LoadOrStore(name, new(atomic.Uint64))
	}
	count.(*atomic.Uint64).Add(1)
}

// Problems is a copy of those counts.
func (m *Meter) Problems() map[string]uint64 {
	counts := map[string]uint64{}
	for name, count := range m.problems.Range {
		counts[name.(string)] = count.(*atomic.Uint64).Load()
	}
	return counts
}

// SetRoutes keeps the counts of those that it had, and forgets any others. The result must not be changed.
func (m *Meter) SetRoutes(patterns []string) map[string]*Route {
	m.mu.Lock()
	defer m.mu.Unlock()
	routes := make(map[string]*Route, len(patterns))
	for _, pattern := range patterns {
		routes[pattern] = cmp.Or(m.routes[pattern], new(Route))
	}
	m.routes = routes
	return routes
}

// Routes is what SetRoutes last returned.
func (m *Meter) Routes() map[string]*Route {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.routes
}
