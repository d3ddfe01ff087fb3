package breaker

import "time"

const buckets = 10

// counts describes the calls that ended in some period.
type counts struct {
	calls, succeeded, failed, slow int
	// growth is by how many the calls in flight rose in that period.
	growth int
}

func (c *counts) add(other counts) {
	c.calls += other.calls
	c.succeeded += other.succeeded
	c.failed += other.failed
	c.slow += other.slow
	c.growth += other.growth
}

// window is a sliding sum of counts.
type window struct {
	width time.Duration // the duration of a bucket
	ring  [buckets]counts
	index int64 // the index of the newest bucket, counted from time zero
	total counts
}

func newWindow(length time.Duration) window { return window{width: max(length/buckets, 1)} }

func (w *window) add(c counts, now time.Duration) {
	w.advance(int64(now / w.width))
	w.ring[w.index%buckets].add(c)
	w.total.add(c)
}

// advance drops the buckets that are too old once the one at index is the newest.
func (w *window) advance(index int64) {
	if index <= w.index {
		return
	}
	for i := range min(index-w.index, buckets) {
		w.ring[(index-i)%buckets] = counts{}
	}
	w.index = index
	w.total = counts{}
	for _, bucket := range w.ring {
		w.total.add(bucket)
	}
}
