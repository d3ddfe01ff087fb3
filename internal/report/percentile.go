package report

import (
	"strings"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// percentile is the quantile that charts and tables show beside the median.
type percentile float64

const defaultPercentile percentile = 0.99

// parseObjective reads a stored SLO, whose text may go on in words after its conditions. It returns nil if there
// are no conditions.
func parseObjective(text string) stats.SLO {
	conditions, _, _ := strings.Cut(text, " and ")
	slo, err := stats.ParseSLO(conditions)
	if err != nil {
		return nil
	}
	return slo
}

// sloPercentile returns the highest percentile of the run's SLO, or else that of the first flow or step that has
// one. The median is always shown, so an SLO on that alone gets the default.
func sloPercentile(run *store.Run) percentile {
	var objectives []string
	if run.SLO != nil {
		objectives = append(objectives, run.SLO.Objective)
	}
	if x := run.Experiment(); x != nil {
		objectives = append(objectives, x.Objective)
	}
	for _, group := range run.Groups {
		if group.SLO != nil {
			objectives = append(objectives, group.SLO.Objective)
		}
	}
	for _, objective := range objectives {
		if tail, has := tailOf(parseObjective(objective)); has {
			return tail
		}
	}
	return defaultPercentile
}

// tailOf returns the highest percentile of an SLO. If it has none but the median, it returns the default and false.
func tailOf(slo stats.SLO) (percentile, bool) {
	if quantile := store.SLOQuantile(slo); quantile > 0 && quantile != 0.5 {
		return percentile(quantile), true
	}
	return defaultPercentile, false
}

// percentileIn returns the SLO's percentile, or the default if an item with samples was stored without it.
func percentileIn[T any](run *store.Run, items []T, latency func(T) store.Latency) percentile {
	p := sloPercentile(run)
	for _, item := range items {
		if l := latency(item); l.P99 != nil && p.of(l) == nil {
			return defaultPercentile
		}
	}
	return p
}

// runPercentile is percentileIn for the run's own latency.
func runPercentile(run *store.Run) percentile {
	return percentileIn(run, []*store.Run{run}, func(r *store.Run) store.Latency { return r.Latency })
}

func stepLatency(step store.Step) store.Latency { return step.Latency }

func (p percentile) condition() stats.Condition {
	return stats.Condition{Metric: stats.Percentile, Quantile: float64(p)}
}

// name is "p95" or "p99.9".
func (p percentile) name() string { return p.condition().Name() }

// of returns the percentile's value in milliseconds, or nil if l does not have it.
func (p percentile) of(l store.Latency) *float64 {
	if value := l.At(float64(p)); value != nil {
		return value
	}
	return l.SLO
}

// describe is "p95 is 12 ms".
func (p percentile) describe(l store.Latency) string { return p.name() + " is " + ms(p.of(l)) }
