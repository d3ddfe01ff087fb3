package observe

import (
	"cmp"
	"context"
	"net/url"
)

// Usage is what a service has used since it started, and what it may use. A
// figure that is not known is zero.
type Usage struct {
	CPUSeconds, AllocatedBytes, Collections float64

	RSSBytes, LiveBytes, GoalBytes float64
	Procs, Cores                   float64 // GOMAXPROCS, and what its cgroup or affinity allows
	GoLimitBytes, LimitBytes       float64 // GOMEMLIMIT, and its cgroup's
}

// Usage takes a glance. With exactAllocation it will ask plain pprof too, which
// costs the service some milliseconds; without, AllocatedBytes may be missing.
func (s Subject) Usage(ctx context.Context, exactAllocation bool) (u Usage) {
	traced := s.GCTrace
	s.GCTrace = nil // its count of bytes moves only at a collection
	m, _ := s.glance(ctx)
	if p := m.Process; p != nil {
		u.CPUSeconds, u.RSSBytes, u.Cores, u.LimitBytes = p.CPUSeconds, p.RSSBytes, cmp.Or(p.QuotaCores, p.Cores), p.MemoryLimitBytes
	}
	if m.Runtime == nil && traced != nil {
		m.Runtime = new(traced())
		m.Runtime.AllocatedBytes = 0
	}
	if r := m.Runtime; r != nil {
		u.AllocatedBytes, u.Collections, u.LiveBytes, u.GoalBytes, u.Procs = r.AllocatedBytes, r.Cycles, r.LiveBytes, r.GoalBytes, r.Procs
	}
	if u.GoLimitBytes = m.MemoryLimit; exactAllocation && u.AllocatedBytes == 0 && s.Pprof != nil {
		page, _ := s.Pprof.fetch(ctx, "heap", url.Values{"debug": {"1"}}, patience, maxDownload)
		u.AllocatedBytes = parseMemStats(page).TotalAlloc
	}
	return u
}
