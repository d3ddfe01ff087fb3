// Package snapshot defines what can be known of a service at one moment, and the interface of everything that can tell.
// A recording polls its sources before, during and after the load, and works out rates from the differences.
package snapshot

import (
	"context"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

// Source is a way to see a service.
type Source interface {
	// Poll adds what the source knows now to the snapshot. Sources are polled from the least exact to the most, so
	// each may replace what is there.
	Poll(context.Context, *Snapshot) error
}

// Snapshot is a service at one moment. It is stored in recordings.
type Snapshot struct {
	Seconds     float64                    `json:"seconds"`  // since the recording began
	Requests    uint64                     `json:"requests"` // answered by then
	Process     *probe.Process             `json:"process,omitempty"`
	Runtime     *Runtime                   `json:"runtime,omitempty"`
	Pools       map[string]probe.PoolStats `json:"pools,omitempty"`
	Guards      map[string]probe.Guard     `json:"guards,omitempty"`
	Started     time.Time                  `json:"started,omitzero"`
	MemoryLimit float64                    `json:"gomemlimit,omitempty"`
	Module      string                     `json:"module,omitempty"`
	Borrowed    []probe.Borrowed           `json:"borrowed,omitempty"`
}

// Runtime is what the Go runtime says of itself without a profile. Counts run
// from its start, and a figure that is not known is zero.
type Runtime struct {
	Cycles           float64 `json:"cycles"`
	Forced           float64 `json:"forced"`
	CollectorSeconds float64 `json:"collector_seconds"` // seconds of CPU, without idle marking
	AllocatedBytes   float64 `json:"allocated_bytes"`
	LiveBytes        float64 `json:"live_bytes"`
	GoalBytes        float64 `json:"goal_bytes"`
	Goroutines       float64 `json:"goroutines"`
	Procs            float64 `json:"procs"`
}

// LimitOrZero reads GOMEMLIMIT, which is the largest integer when there is none.
func LimitOrZero(bytes float64) float64 {
	if bytes >= 1<<62 {
		return 0
	}
	return bytes
}

// SameProcess is false only if the two are known to be of different processes.
func (m Snapshot) SameProcess(other Snapshot) bool {
	// A page works its start out from the clock, and may round it either way.
	if !m.Started.IsZero() && !other.Started.IsZero() && m.Started.Sub(other.Started).Abs() > time.Second {
		return false
	}
	return m.Process == nil || other.Process == nil || m.Process.StartTicks == 0 || other.Process.StartTicks == 0 ||
		m.Process.StartTicks == other.Process.StartTicks
}
