// Package stats holds the arithmetic of a load test. It does no I/O.
//
// A Histogram records latencies with a bounded relative error, and histograms merge without loss. An SLO is a list of
// Conditions on them. The rest is the statistics of paired trials with sequential looks, the binomial tail by which a
// step is judged, queueing and scalability models, and the formats of numbers.
package stats

import (
	"math"
	"math/bits"
	"time"
)

// Buckets are log-linear: 128 to each doubling, so none is wider than 0.8% of
// its value, down to a floor of 256 ns. The last one takes all beyond 39 hours.
const (
	unitBits    = 8
	subBits     = 7
	subBuckets  = 1 << subBits
	doublings   = 33
	bucketCount = doublings * subBuckets
)

// Histogram counts durations in a fixed space and never drops one. Count, Min
// and Max are exact. The zero value is empty. It is not safe for concurrent use.
type Histogram struct {
	count    uint64
	sum      float64 // nanoseconds; an int64 would overflow in a long overload
	min, max time.Duration
	buckets  [bucketCount]uint64
}

func bucketOf(d time.Duration) int {
	v := uint64(d) >> unitBits
	shift := max(bits.Len64(v)-subBits-1, 0)
	return min(shift<<subBits+int(v>>shift), bucketCount-1)
}

// bucketTop is the largest duration that falls in bucket i.
func bucketTop(i int) time.Duration {
	if i == bucketCount-1 {
		return math.MaxInt64
	}
	shift := max(i>>subBits-1, 0)
	return time.Duration(i-shift<<subBits+1)<<(shift+unitBits) - 1
}

// Record adds one duration. A negative one counts as zero.
func (h *Histogram) Record(d time.Duration) { h.RecordN(d, 1) }

// RecordN adds the same duration n times; n must be positive.
func (h *Histogram) RecordN(d time.Duration, n uint64) {
	d = max(d, 0)
	if h.count == 0 || d < h.min {
		h.min = d
	}
	h.max = max(h.max, d)
	h.count += n
	h.sum += float64(d) * float64(n)
	h.buckets[bucketOf(d)] += n
}

// used is the range of buckets outside which every count is zero.
func (h *Histogram) used() (from, to int) {
	if h.count == 0 {
		return 0, 0
	}
	return bucketOf(h.min), bucketOf(h.max) + 1
}

// Merge adds everything in other, as if it had been recorded here.
func (h *Histogram) Merge(other *Histogram) {
	if other.count == 0 {
		return
	}
	if h.count == 0 || other.min < h.min {
		h.min = other.min
	}
	h.max = max(h.max, other.max)
	h.count += other.count
	h.sum += other.sum
	for i, to := other.used(); i < to; i++ {
		h.buckets[i] += other.buckets[i]
	}
}

// Reset empties the histogram.
func (h *Histogram) Reset() {
	from, to := h.used()
	clear(h.buckets[from:to])
	h.count = 0
	h.sum = 0
	h.min = 0
	h.max = 0
}

// Count is the number of durations recorded.
func (h *Histogram) Count() uint64 { return h.count }

// Min is the smallest duration, or zero if there is none.
func (h *Histogram) Min() time.Duration { return h.min }

// Max is the largest duration, or zero if there is none.
func (h *Histogram) Max() time.Duration { return h.max }

// Seconds is the sum of all durations.
func (h *Histogram) Seconds() float64 { return h.sum / float64(time.Second) }

// Mean is the average duration, or zero if there is none.
func (h *Histogram) Mean() time.Duration {
	if h.count == 0 {
		return 0
	}
	return time.Duration(h.sum / float64(h.count))
}

// Quantile is the nearest-rank quantile q (0 to 1), rounded up to the top of
// its bucket so that it never flatters. It is zero for an empty histogram.
func (h *Histogram) Quantile(q float64) time.Duration {
	rank := max(CeilCount(q*float64(h.count)), 1)
	var seen uint64
	for i, to := h.used(); i < to; i++ {
		seen += h.buckets[i]
		if seen >= rank {
			return min(bucketTop(i), h.max)
		}
	}
	return h.max
}

// CountAbove is the number of durations known to exceed d. Those that share a
// bucket with d are left out.
func (h *Histogram) CountAbove(d time.Duration) uint64 {
	var n uint64
	_, to := h.used()
	for i := bucketOf(max(d, 0)) + 1; i < to; i++ {
		n += h.buckets[i]
	}
	return n
}

// CeilCount rounds up a product that stands for a count, forgiving the last
// bits of floating-point error: 0.07 × 100 is 7, not 8.
func CeilCount(x float64) uint64 { return uint64(math.Ceil(x * (1 - 1e-14))) }
