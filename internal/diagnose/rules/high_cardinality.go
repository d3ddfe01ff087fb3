package rules

import (
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:       "high-cardinality",
	Meaning:  "Metric series grow with requests, because a label has a new value for many of them.",
	Needs:    []*Need{needsLoad, needsHeapProfiles},
	Explains: []string{"memory-leak"},
	check:    checkHighCardinality,
})

func checkHighCardinality(m *model.Model) []*cause {
	grown := growingMemory(m, golang.NewSeries.In)
	if grown == nil {
		grown = growingSeries(m)
	}
	if grown == nil {
		return nil
	}
	c := leakCause(m, grown.place(m), grown, "bytes")
	c.mayKeepBytes = thresholds.SeriesOverhead * grown.perRequest
	c.Summary = fmt.Sprintf("The metric at %s gets new series as requests come, and keeps them all%s",
		c.Site, c.Summary)
	c.Fix = "Give each label a small, fixed set of values: the route's pattern in place of the path, and no ids of users or requests."
	return []*cause{c}
}

// growingSeries needs less than a leak does, since series are small and are never replaced. They must have grown over a
// whole search, and new ones must still be made in its last two steps.
func growingSeries(m *model.Model) *growth {
	p, ok := periodsOf(m)
	overall := m.Loaded.RetainedOverall
	if !ok || overall == nil {
		return nil
	}
	recent := byLine(slices.Concat(p.early.Bytes, p.late.Bytes), golang.NewSeries.In)
	g := grownAt(recent.Top().Key, overall.Bytes, golang.NewSeries.In, overall.Requests)
	if recent.Total == 0 || g.amount < thresholds.MinSeriesBytes {
		return nil
	}
	return g
}
