package observe

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

// Subject is the ways to see one process. Any may be missing.
type Subject struct {
	Pprof   *Source
	Metrics *Metrics
	PID     int            // of a process on this machine
	GCTrace func() Runtime // what its output has said so far
}

// Visible reports whether there is any way to see the process.
func (s Subject) Visible() bool { return s.Pprof != nil || s.Metrics != nil || s.PID != 0 }

// String tells the process from others.
func (s Subject) String() string {
	switch {
	case s.Pprof != nil:
		return s.Pprof.Host()
	case s.Metrics != nil:
		return s.Metrics.Host()
	}
	return fmt.Sprint("process ", s.PID)
}

func (s Subject) fetches() (n int64) {
	if s.Pprof != nil {
		n += s.Pprof.fetches.Load()
	}
	if s.Metrics != nil {
		n += s.Metrics.fetches.Load()
	}
	return n
}

// Runtime is what the Go runtime says of itself without a profile. Counts run
// from its start, and a figure that is not known is zero.
type Runtime struct {
	Cycles           float64 `json:"cycles"`
	Forced           float64 `json:"forced"`
	CollectorSeconds float64 `json:"collector_seconds"` // of CPU, without idle marking
	AllocatedBytes   float64 `json:"allocated_bytes"`
	LiveBytes        float64 `json:"live_bytes"`
	GoalBytes        float64 `json:"goal_bytes"`
	Goroutines       float64 `json:"goroutines"`
	Procs            float64 `json:"procs"`
}

// moment is what can be known of a service at a glance.
type moment struct {
	Seconds     float64                    `json:"seconds"`  // since the recording began
	Requests    uint64                     `json:"requests"` // answered by then
	Process     *probe.Process             `json:"process,omitempty"`
	Runtime     *Runtime                   `json:"runtime,omitempty"`
	Pools       map[string]probe.PoolStats `json:"pools,omitempty"`
	Guards      map[string]probe.Guard     `json:"guards,omitempty"`
	Started     time.Time                  `json:"started,omitzero"`
	MemoryLimit float64                    `json:"gomemlimit,omitempty"`
}

// glance takes each figure from the best way that has it. The error is the
// metrics page's.
func (s Subject) glance(ctx context.Context) (m moment, err error) {
	if s.Metrics != nil {
		m, err = s.Metrics.read(ctx, patience)
	}
	if s.GCTrace != nil {
		if traced := s.GCTrace(); traced.Cycles > 0 {
			if m.Runtime != nil {
				traced.Goroutines = m.Runtime.Goroutines
			}
			m.Runtime = &traced
		}
	}
	if state := s.Pprof.state(ctx, nil); state != nil {
		m.Process, m.Started, m.Runtime = cmp.Or(state.Process, m.Process), state.Started, runtimeOf(state.Metrics)
		if m.MemoryLimit = limitOrZero(state.Metrics["/gc/gomemlimit:bytes"]); len(state.Pools) > 0 {
			m.Pools = state.Pools
		}
		m.Guards = state.Guards
	} else if s.PID != 0 {
		m.Process, _ = probe.ReadProcess(s.PID)
	}
	return m, err
}

func runtimeOf(metrics map[string]float64) *Runtime {
	return &Runtime{
		Cycles: metrics["/gc/cycles/total:gc-cycles"], Forced: metrics["/gc/cycles/forced:gc-cycles"],
		CollectorSeconds: metrics["/cpu/classes/gc/total:cpu-seconds"] - metrics["/cpu/classes/gc/mark/idle:cpu-seconds"],
		AllocatedBytes:   metrics["/gc/heap/allocs:bytes"], LiveBytes: metrics["/gc/heap/live:bytes"], GoalBytes: metrics["/gc/heap/goal:bytes"],
		Goroutines: metrics["/sched/goroutines:goroutines"], Procs: metrics["/sched/gomaxprocs:threads"],
	}
}

// limitOrZero reads GOMEMLIMIT, which is the largest integer when there is none.
func limitOrZero(bytes float64) float64 {
	if bytes >= 1<<62 {
		return 0
	}
	return bytes
}

// sameProcess is false only if the two are known to be of different processes.
func (m moment) sameProcess(other moment) bool {
	// A page works its start out from the clock, and may round it either way.
	if !m.Started.IsZero() && !other.Started.IsZero() && m.Started.Sub(other.Started).Abs() > time.Second {
		return false
	}
	return m.Process == nil || other.Process == nil || m.Process.StartTicks == 0 || other.Process.StartTicks == 0 || m.Process.StartTicks == other.Process.StartTicks
}

// Remember returns a function that reports whether the process has restarted
// since now. Plain pprof can't tell.
func (s Subject) Remember(ctx context.Context) (restarted func(context.Context) bool) {
	then, _ := s.glance(ctx)
	return func(ctx context.Context) bool {
		now, _ := s.glance(ctx)
		return !then.sameProcess(now)
	}
}
