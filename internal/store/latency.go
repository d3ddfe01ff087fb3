package store

import (
	"math"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

// LatencyOf summarizes h. It leaves the SLO field nil.
func LatencyOf(h *stats.Histogram) Latency {
	if h.Count() == 0 {
		return Latency{}
	}
	return Latency{
		Mean: milliseconds(h.Mean()),
		P50:  milliseconds(h.Quantile(0.5)),
		P90:  milliseconds(h.Quantile(0.9)),
		P95:  milliseconds(h.Quantile(0.95)),
		P99:  milliseconds(h.Quantile(0.99)),
		P999: milliseconds(h.Quantile(0.999)),
		Max:  milliseconds(h.Max()),
	}
}

// LatencyAt is LatencyOf, and also fills the SLO field if the highest percentile of slo has no field of its own.
// Reports expect slo to be the run's objective, also in the latency of a step or a flow that has its own.
func LatencyAt(h *stats.Histogram, slo stats.SLO) Latency {
	latency := LatencyOf(h)
	quantile := SLOQuantile(slo)
	if h.Count() > 0 && quantile > 0 && latency.At(quantile) == nil {
		latency.SLO = milliseconds(h.Quantile(quantile))
	}
	return latency
}

// SLOQuantile returns the highest percentile that slo bounds, as a fraction. The maximum does not count as one.
// It returns zero if there is none.
func SLOQuantile(slo stats.SLO) float64 {
	highest := 0.0
	for _, c := range slo {
		if c.Metric == stats.Percentile && c.Quantile < 1 {
			highest = max(highest, c.Quantile)
		}
	}
	return highest
}

// At returns the field that is named for a quantile, such as P95 for 0.95, or nil if there is none.
func (l Latency) At(quantile float64) *float64 {
	// A quantile that was parsed from a percentage may be off in its last bit.
	switch math.Round(quantile*1e9) / 1e9 {
	case 0.5:
		return l.P50
	case 0.9:
		return l.P90
	case 0.95:
		return l.P95
	case 0.99:
		return l.P99
	case 0.999:
		return l.P999
	case 1:
		return l.Max
	}
	return nil
}

func milliseconds(d time.Duration) *float64 { return new(round(d.Seconds() * 1e3)) }
