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

// Usage takes a glance. Only with exactAllocation, which costs the service some
// milliseconds, is there an AllocatedBytes.
func (s Subject) Usage(ctx context.Context, exactAllocation bool) (u Usage) {
	m, _ := s.glance(ctx)
	if p := m.Process; p != nil {
		u.CPUSeconds, u.RSSBytes, u.Cores, u.LimitBytes = p.CPUSeconds, p.RSSBytes, cmp.Or(p.QuotaCores, p.Cores), p.MemoryLimitBytes
	}
	if r := m.Runtime; r != nil {
		u.Collections, u.LiveBytes, u.GoalBytes, u.Procs = r.Cycles, r.LiveBytes, r.GoalBytes, r.Procs
	}
	// The counts of gctrace and of a metrics page lag until the next collection.
	if u.GoLimitBytes = m.MemoryLimit; !exactAllocation || s.Pprof == nil {
		return u
	}
	if state := s.Pprof.state(ctx, url.Values{"exact": {"1"}}); state != nil {
		u.AllocatedBytes = runtimeOf(state.Metrics).AllocatedBytes
	} else {
		page, _ := s.Pprof.fetch(ctx, "heap", url.Values{"debug": {"1"}}, patience, maxDownload)
		u.AllocatedBytes = parseMemStats(page).TotalAlloc
	}
	return u
}
