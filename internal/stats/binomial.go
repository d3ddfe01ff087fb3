package stats

import (
	"math"
	"time"
)

// BinomialTail is the chance of k or more events in n trials that each have the given chance. For a k that is not above
// the mean it returns 1, since callers ask only whether a count is surprisingly high.
func BinomialTail(k, n uint64, chance float64) float64 {
	switch {
	case float64(k) <= float64(n)*chance:
		return 1
	case chance <= 0 || k > n:
		return 0
	}
	events, trials := float64(k), float64(n)
	logWays := logFactorial(trials) - logFactorial(events) - logFactorial(trials-events)
	term := math.Exp(logWays + events*math.Log(chance) + (trials-events)*math.Log1p(-chance))
	tail := 0.0
	for ; term > tail*1e-9; events++ {
		tail += term
		term *= (trials - events) / (events + 1) * chance / (1 - chance)
	}
	return tail
}

func logFactorial(n float64) float64 {
	value, _ := math.Lgamma(n + 1)
	return value
}

// Allowance is the share of requests that may violate c. It is zero for a bound on the mean or the maximum.
func (c Condition) Allowance() float64 {
	switch c.Metric {
	case Errors:
		return c.Limit
	case Percentile:
		return 1 - c.Quantile
	}
	return 0
}

// Violations is how many requests failed, for a bound on errors, or were slower than a bound on latency.
func (c Condition) Violations(o Outcomes) uint64 {
	if c.Metric == Errors {
		return o.Errors
	}
	return max(o.Latency.CountAbove(time.Duration(c.Limit)), o.TimedOut)
}
