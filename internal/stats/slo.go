package stats

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Metric is what a Condition bounds.
type Metric uint8

// The metrics of an objective. The maximum is Percentile at 1.
const (
	Percentile Metric = iota
	Mean
	Errors
)

// Condition is one upper bound, such as p99<100ms or errors<1%.
type Condition struct {
	Metric    Metric
	Quantile  float64 // for Percentile: above 0, at most 1
	Limit     float64 // nanoseconds, or for Errors a fraction
	Inclusive bool    // whether a value equal to Limit is within the bound
}

// SLO is a set of conditions that must all hold. An empty one always does.
type SLO []Condition

// Outcomes is what an SLO is judged on: the latency of every request, and how
// many of them did not succeed.
type Outcomes struct {
	Latency *Histogram
	Errors  uint64
	// TimedOut were given up on. Their true latency is unknown, so they are
	// beyond any bound, even one that is longer than the timeout.
	TimedOut uint64
}

// Name is the metric as a user writes it.
func (c Condition) Name() string {
	switch {
	case c.Metric == Errors:
		return "errors"
	case c.Metric == Mean:
		return "mean"
	case c.Quantile == 1:
		return "max"
	}
	return "p" + decimal(c.Quantile*100)
}

// String is the condition in a form that ParseSLO reads back.
func (c Condition) String() string {
	op := "<"
	if c.Inclusive {
		op = "<="
	}
	if c.Metric == Errors {
		return c.Name() + op + decimal(c.Limit*100) + "%"
	}
	return c.Name() + op + time.Duration(c.Limit).String()
}

func decimal(x float64) string {
	return strconv.FormatFloat(math.Round(x*1e8)/1e8, 'f', -1, 64)
}

// Value is the figure that c bounds, in the unit of Limit.
func (c Condition) Value(o Outcomes) float64 {
	switch c.Metric {
	case Errors:
		return float64(o.Errors) / float64(max(o.Latency.Count(), 1))
	case Mean:
		return float64(o.Latency.Mean())
	}
	return float64(o.Latency.Quantile(c.Quantile))
}

func (c Condition) allows(value float64) bool {
	return value < c.Limit || c.Inclusive && value == c.Limit
}

// Met reports whether o is within the bound.
func (c Condition) Met(o Outcomes) bool {
	return c.allows(c.Value(o)) && !c.unknowable(o, o.Latency.Count())
}

// unknowable reports whether, of so many requests, those that timed out decide c's figure.
func (c Condition) unknowable(o Outcomes, total uint64) bool {
	quantile := c.Quantile
	if c.Metric == Mean {
		quantile = 0.5
	}
	return c.Metric != Errors && o.TimedOut > total-CeilCount(quantile*float64(total))
}

// Describe puts the measured figure in words: "p99 is 1.8 s".
func (c Condition) Describe(o Outcomes) string {
	if c.Metric == Errors {
		return "errors are " + FormatShare(c.Value(o))
	}
	if c.allows(c.Value(o)) && !c.Met(o) {
		return c.Name() + " is beyond the timeout"
	}
	return fmt.Sprintf("%s is %s", c.Name(), FormatDuration(time.Duration(c.Value(o))))
}

// String is the objective in a form that ParseSLO reads back.
func (s SLO) String() string {
	parts := make([]string, len(s))
	for i, c := range s {
		parts[i] = c.String()
	}
	return strings.Join(parts, ",")
}

// Missed returns the conditions that o breaks.
func (s SLO) Missed(o Outcomes) SLO {
	return slices.DeleteFunc(slices.Clone(s), func(c Condition) bool { return c.Met(o) })
}

// Describe puts the measured figure of each condition in words.
func (s SLO) Describe(o Outcomes) string {
	parts := make([]string, len(s))
	for i, c := range s {
		parts[i] = c.Describe(o)
	}
	return strings.Join(parts, " and ")
}

// BoundsErrors reports whether any condition is on the share of errors.
func (s SLO) BoundsErrors() bool {
	return slices.ContainsFunc(s, func(c Condition) bool { return c.Metric == Errors })
}

// LatencyBound is the loosest limit on latency, or zero if there is none.
func (s SLO) LatencyBound() time.Duration {
	var bound float64
	for _, c := range s {
		if c.Metric != Errors {
			bound = max(bound, c.Limit)
		}
	}
	return time.Duration(bound)
}

// Samples is the fewest requests for which every percentile in s has one
// request beyond it, and one error is no more than its bound: 100 for p99.
func (s SLO) Samples() uint64 {
	n := uint64(20)
	for _, c := range s {
		if c.Metric == Percentile && c.Quantile < 1 {
			n = max(n, uint64(math.Round(1/(1-c.Quantile))))
		}
		if c.Metric == Errors && c.Limit > 0 {
			n = max(n, uint64(math.Round(1/c.Limit)))
		}
	}
	return n
}

// Doomed reports whether a run of planned requests must miss s however well
// the rest of them go, given the outcomes so far.
func (s SLO) Doomed(o Outcomes, planned uint64) bool {
	total := float64(planned)
	return slices.ContainsFunc(s, func(c Condition) bool {
		switch c.Metric {
		case Errors:
			return !c.allows(float64(o.Errors) / total)
		case Mean:
			return !c.allows(o.Latency.sum / total)
		}
		return c.unknowable(o, planned) ||
			o.Latency.CountAbove(time.Duration(c.Limit)) > planned-CeilCount(c.Quantile*total)
	})
}
