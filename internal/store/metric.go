package store

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

// Metric is something that a trial measures.
type Metric string

// The metrics.
const (
	MetricCapacity Metric = "capacity" // a second, in the run's unit
	MetricP50      Metric = "p50"      // milliseconds
	MetricP95      Metric = "p95"      // milliseconds
	MetricP99      Metric = "p99"      // milliseconds
	MetricCPU      Metric = "cpu"      // milliseconds a request
	MetricAlloc    Metric = "alloc"    // bytes a request
	MetricMemory   Metric = "memory"   // bytes
)

// Metrics lists them as reports do.
var Metrics = []Metric{MetricCapacity, MetricP50, MetricP95, MetricP99, MetricCPU, MetricAlloc, MetricMemory}

// ParseMetric reads a name in any case.
func ParseMetric(name string) (Metric, error) {
	if m := Metric(strings.ToLower(name)); slices.Contains(Metrics, m) {
		return m, nil
	}
	return "", fmt.Errorf("%q is none of capacity, p50, p95, p99, cpu, alloc and memory", name)
}

// HigherIsBetter is false for a cost.
func (m Metric) HigherIsBetter() bool { return m == MetricCapacity }

// Format prints a value of m with its unit.
func (m Metric) Format(value float64) string {
	switch m {
	case MetricCapacity:
		return stats.FormatNumber(value) + "/s"
	case MetricAlloc, MetricMemory:
		return stats.FormatBytes(value)
	}
	return stats.FormatDuration(time.Duration(value * float64(time.Millisecond)))
}

// IsLatency reports whether m is a percentile of latency.
func (m Metric) IsLatency() bool { return m == MetricP50 || m == MetricP95 || m == MetricP99 }
