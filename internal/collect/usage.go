package collect

import (
	"cmp"
	"context"
	"net/url"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/collect/proc"
	"github.com/brunt-dev/brunt/internal/collect/snapshot"

	"github.com/brunt-dev/brunt/internal/collect/probe"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// Usage is what a service has used since it started, and what it may use. A
// figure that is not known is zero.
type Usage struct {
	CPUSeconds, AllocatedBytes, Collections float64

	RSSBytes, LiveBytes, GoalBytes float64
	Procs, Cores                   float64 // GOMAXPROCS, and what its cgroup or affinity allows
	GoLimitBytes, LimitBytes       float64 // GOMEMLIMIT, and its cgroup's
}

// Usage takes a poll. Only with exactAllocation, which costs the service some
// milliseconds, is there an AllocatedBytes.
func (s Subject) Usage(ctx context.Context, exactAllocation bool) (u Usage) {
	m, _ := s.poll(ctx)
	if p := m.Process; p != nil {
		u.CPUSeconds = p.CPUSeconds
		u.RSSBytes = p.RSSBytes
		u.Cores = cmp.Or(p.QuotaCores, p.Cores)
		u.LimitBytes = p.MemoryLimitBytes
	}
	if r := m.Runtime; r != nil {
		u.Collections = r.Cycles
		u.LiveBytes = r.LiveBytes
		u.GoalBytes = r.GoalBytes
		u.Procs = r.Procs
	}
	// The counts of gctrace and of a metrics page lag until the next collection.
	u.GoLimitBytes = m.MemoryLimit
	if !exactAllocation || s.Pprof == nil {
		return u
	}
	if state := probe.Behind(s.Pprof).State(ctx, url.Values{"exact": {"1"}}); state != nil {
		u.AllocatedBytes = probe.RuntimeOf(state).AllocatedBytes
	} else {
		page, _ := s.Pprof.Fetch(ctx, "heap", url.Values{"debug": {"1"}}, pages.Patience, pprof.MaxDownload)
		u.AllocatedBytes = pprof.ParseMemStats(page).TotalAlloc
	}
	return u
}

// Census forces a collection, if it can.
func (s Subject) Census(ctx context.Context) (c evidence.Census) {
	// First, since the service's pages may not answer until ctx ends.
	var local snapshot.Snapshot
	proc.Process(s.PID).Poll(ctx, &local)
	m := s.quickPoll(ctx)
	if p := cmp.Or(local.Process, m.Process); p != nil {
		c.RSSBytes, c.Descriptors, c.DescriptorLimit = p.RSSBytes, p.Descriptors, p.DescriptorLimit
	}
	if r := m.Runtime; r != nil {
		c.Goroutines, c.Collections = r.Goroutines, r.Cycles-r.Forced
	}
	if s.Pprof != nil {
		page, _ := s.Pprof.Fetch(ctx, "heap", url.Values{"debug": {"1"}, "gc": {"1"}},
			pages.Patience, pprof.MaxDownload)
		stats := pprof.ParseMemStats(page)
		c.HeapBytes, c.Collections = stats.HeapAlloc+stats.Stack, max(c.Collections, stats.NumGC-stats.NumForcedGC)
	}
	return c
}
