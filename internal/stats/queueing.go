package stats

import (
	"math"
	"slices"
)

// ErlangC is the chance that an arrival has to wait, at a pool of servers with
// the given offered load (arrival rate × mean hold time).
func ErlangC(servers int, load float64) float64 {
	if load >= float64(servers) {
		return 1
	}
	blocked := 1.0 // Erlang B, by its recurrence, which cannot overflow
	for n := 1; n <= servers; n++ {
		blocked = load * blocked / (float64(n) + load*blocked)
	}
	return blocked / (1 - load/float64(servers)*(1-blocked))
}

// ServersFor is the smallest pool at which an arrival waits with no more than
// the given chance, which must be positive.
func ServersFor(load, chance float64) int {
	servers := int(load) + 1
	for ErlangC(servers, load) > chance {
		servers++
	}
	return servers
}

// Growing reports whether a queue grew for good over evenly spaced samples of
// its length, by more than perSample from each to the next. It holds the
// lowest point of the last quarter against the middle of the first, so a
// stall that the queue recovered from is not growth.
func Growing(lengths []float64, perSample float64) bool {
	const minGrowth = 3 // requests; less is the rounding of a sample
	quarter := len(lengths) / 4
	if quarter < 1 {
		return false
	}
	growth := slices.Min(lengths[len(lengths)-quarter:]) - Median(lengths[:quarter])
	span := float64(len(lengths)) - 1.5*float64(quarter)
	return growth >= math.Max(minGrowth, perSample*span)
}

// Median is the middle of values, which must not be empty.
func Median(values []float64) float64 {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// MedianInterval holds the true median with at least the given confidence,
// whatever the distribution. With too few values for that, it is their range.
func MedianInterval(values []float64, confidence float64) (low, high float64) {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	// The chance that no more than k values fall below the median is binomial.
	k := 0
	for term, tail := math.Pow(0.5, float64(n)), 0.0; k < n/2; k++ {
		tail += term
		term *= float64(n-k) / float64(k+1)
		if 2*(tail+term) > 1-confidence {
			break
		}
	}
	return sorted[k], sorted[n-1-k]
}
