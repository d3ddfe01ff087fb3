package report

import (
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// figure is something that a run may have measured.
type figure struct {
	name, label string
	of          func(*store.Run) *float64
	format      func(float64) string
}

func (f figure) show(value *float64) string {
	if value == nil {
		return "-"
	}
	return f.format(*value)
}

func milliseconds(x float64) string { return ms(&x) }

// ofOneTrial reports whether the run's results cover only one trial of an experiment.
func ofOneTrial(run *store.Run) bool { return run.Experiment() != nil && run.Capacity == nil }

func latency(figure func(store.Latency) *float64) func(*store.Run) *float64 {
	return func(run *store.Run) *float64 {
		if ofOneTrial(run) {
			return nil
		}
		return figure(run.Latency)
	}
}

func ifLoaded(run *store.Run, value float64) *float64 {
	if run.Requests.Scheduled == 0 || ofOneTrial(run) {
		return nil
	}
	return &value
}

var (
	capacityFigure = figure{"capacity", "Capacity", func(r *store.Run) *float64 {
		isApplicable := r.Tune == nil || r.Tune.Confirmed
		if x := r.Experiment(); x != nil && r.Capacity == nil && !x.AtCeiling && isApplicable &&
			x.ChangeOf(store.MetricCapacity) != nil {
			return &x.ChangeOf(store.MetricCapacity).B
		}
		if r.Capacity == nil || r.Capacity.Rate == 0 {
			return nil
		}
		return &r.Capacity.Rate
	}, stats.FormatNumber}
	rateFigure = figure{
		"ok_rate", "Successes a second", func(r *store.Run) *float64 { return ifLoaded(r, r.Rate.OK) },
		stats.FormatNumber,
	}
	p95Figure = figure{"p95_ms", "p95", latency(func(l store.Latency) *float64 { return l.P95 }), milliseconds}
	p99Figure = figure{"p99_ms", "p99", latency(func(l store.Latency) *float64 { return l.P99 }), milliseconds}

	allFigures = []figure{
		capacityFigure, rateFigure,
		{"error_share", "Errors", func(r *store.Run) *float64 {
			return ifLoaded(r, float64(r.Requests.NotOK())/float64(r.Requests.Scheduled))
		}, stats.FormatShare},
		{"p50_ms", "p50", latency(func(l store.Latency) *float64 { return l.P50 }), milliseconds},
		{"p90_ms", "p90", latency(func(l store.Latency) *float64 { return l.P90 }), milliseconds},
		p95Figure,
		p99Figure,
		{"max_ms", "Slowest", latency(func(l store.Latency) *float64 { return l.Max }), milliseconds},
		{"cpu_ms", "CPU a request", func(r *store.Run) *float64 {
			if ofOneTrial(r) || r.Process == nil || r.Budget == nil || r.Budget.Rate == 0 {
				return nil
			}
			return new(1e3 * r.Process.Cores / r.Budget.Rate)
		}, milliseconds},
		{"rss_bytes", "Memory", func(r *store.Run) *float64 {
			if ofOneTrial(r) || r.Process == nil || r.Process.RSSBytes == 0 {
				return nil
			}
			return &r.Process.RSSBytes
		}, stats.FormatBytes},
	}
)
