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
	const fewest = 3 // requests; less is the rounding of a sample
	quarter := len(lengths) / 4
	if quarter < 1 {
		return false
	}
	growth := slices.Min(lengths[len(lengths)-quarter:]) - Median(lengths[:quarter])
	span := float64(len(lengths)) - 1.5*float64(quarter)
	return growth >= math.Max(fewest, perSample*span)
}

// Median is the middle of values, which must not be empty.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
