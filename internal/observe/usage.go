package observe

import (
	"cmp"
	"context"
	"net/url"

	"github.com/brunt-dev/brunt/kit/probe"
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

// Census is what a service holds at one moment. A figure that is not known is zero.
type Census struct {
	RSSBytes        float64 `json:"rss_bytes,omitempty"`
	HeapBytes       float64 `json:"heap_bytes,omitempty"` // with stacks, after a collection
	Goroutines      float64 `json:"goroutines,omitempty"`
	Descriptors     float64 `json:"descriptors,omitempty"`
	DescriptorLimit float64 `json:"descriptor_limit,omitempty"`
	Collections     float64 `json:"collections"` // that nobody forced
}

// Census forces a collection, if it can.
func (s Subject) Census(ctx context.Context) (c Census) {
	// First, since the service's pages may not answer until ctx ends.
	local, _ := probe.ReadProcess(s.PID)
	m := s.quickGlance(ctx)
	if p := cmp.Or(local, m.Process); p != nil {
		c.RSSBytes, c.Descriptors, c.DescriptorLimit = p.RSSBytes, p.Descriptors, p.DescriptorLimit
	}
	if r := m.Runtime; r != nil {
		c.Goroutines, c.Collections = r.Goroutines, r.Cycles-r.Forced
	}
	if s.Pprof != nil {
		page, _ := s.Pprof.fetch(ctx, "heap", url.Values{"debug": {"1"}, "gc": {"1"}}, patience, maxDownload)
		stats := parseMemStats(page)
		c.HeapBytes, c.Collections = stats.HeapAlloc+stats.Stack, max(c.Collections, stats.NumGC-stats.NumForcedGC)
	}
	return c
}
