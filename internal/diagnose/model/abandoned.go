package model

import (
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// abandoned finds connections of a *sql.DB that are out of the pool with nobody working on them, by the path that took
// them. The pool's other demands must be in place.
func (m *Model) abandoned(r *Resource, key poolKey) []*Demand {
	if r.Client != golang.SQL || m.Loaded.Activity == nil {
		return nil
	}
	var demands []*Demand
	add := func(path evidence.Stack, connections float64) {
		if connections <= 0 {
			return
		}
		d := &Demand{Busy: connections, Path: path, Place: m.CallPlace(path), Abandoned: true}
		if call := m.Loaded.CallNear(golang.SQL, path); call != nil {
			d.Route, d.Statement = call.Routes.Majority(), call.Statement
		}
		demands = append(demands, d)
	}
	if m.Loaded.Activity.Hooked {
		m.abandonedByHooks(r, key.name, add)
	} else {
		m.abandonedByGoroutines(r, add)
	}
	var seen float64
	for _, d := range demands {
		seen += d.Busy
	}
	// The trace doesn't see those that were taken before it, but the pool has counted them.
	scale := 1.0
	if r.Reported != nil && seen >= thresholds.MinAbandoned {
		scale = max(r.Reported.InUse-r.Busy, 0) / seen
	}
	for _, d := range demands {
		d.Busy *= scale
		d.Expected = d.Busy
	}
	return demands
}

func (m *Model) abandonedByHooks(r *Resource, pool string, add func(evidence.Stack, float64)) {
	for _, b := range m.Loaded.Activity.Borrowings {
		if b.Pool == pool {
			add(pathOf(b.Stack, b.Spawn), b.Abandoned)
		}
	}
	for _, b := range m.Loaded.Borrowed {
		path := PathOf(b.Stack)
		if b.Pool == pool && b.Seconds > m.Loaded.Activity.Seconds && r.busyBeneath(path) < thresholds.MinAbandoned {
			add(path, 1)
		}
	}
}

// abandonedByGoroutines goes by the goroutine that database/sql keeps beside each open Rows or Tx that has a context.
func (m *Model) abandonedByGoroutines(r *Resource, add func(evidence.Stack, float64)) {
	var open Ranking[string]
	paths := map[string]evidence.Stack{}
	for _, p := range m.Loaded.Spans {
		if golang.AwaitsRowsOrTx.In(p.Stack) && len(p.Path) > 0 {
			open.Add(p.Path.Key(), p.Goroutines)
			paths[p.Path.Key()] = p.Path
		}
	}
	for _, entry := range open.Entries {
		path := paths[entry.Key]
		// When processors are short, a holder also waits for one, which the trace gives no place.
		if working := r.busyBeneath(path); !m.OutOfCPU() && entry.Amount > thresholds.AbandonedRatio*working {
			add(path, entry.Amount-working)
		}
	}
}

// busyBeneath is the connections that are in use by the code that took one along the path.
func (r *Resource) busyBeneath(path evidence.Stack) float64 {
	var busy float64
	for _, d := range r.Demands {
		sameSection := d.Section != nil && slices.Contains(path, d.Section.From)
		if sameSection || slices.Equal(d.Path[max(len(d.Path)-len(path), 0):], path) {
			busy += d.Busy
		}
	}
	return busy
}

// UnclosedCall returns the HTTP call whose responses are left open at about the given rate, or nil. Reading a body to
// its end, or closing it, wakes the connection's reader, so this is the call that does that the least.
func (s *Step) UnclosedCall(perSecond float64) *Call {
	if s.Activity == nil {
		return nil
	}
	closed := map[*Call]float64{}
	for _, handoff := range s.Activity.Handoffs {
		if golang.ReadLoop.In(handoff.Waiter) && golang.EndsBody(handoff.Waker) {
			closed[s.CallNear(golang.HTTP, pathOf(handoff.Waker, handoff.WakerSpawn))] += handoff.PerSecond
		}
	}
	var best *Call
	miss := func(call *Call) float64 { return math.Abs(call.RoundTrips - closed[call] - perSecond) }
	for _, call := range s.Calls {
		matches := call.Client == golang.HTTP && miss(call) < perSecond/2
		if matches && (best == nil || miss(call) < miss(best)) {
			best = call
		}
	}
	return best
}
