package stats

import (
	"encoding/binary"
	"errors"
	"math"
	"time"
)

// Packed is a histogram in its stored form, a few hundred bytes as a rule:
// the varints min, max and the bits of the sum, then for each bucket in use
// its distance from the one before and its count. Empty means no samples.
type Packed []byte

var errDamaged = errors.New("damaged histogram")

// Pack returns h in its stored form.
func (h *Histogram) Pack() Packed {
	if h.count == 0 {
		return nil
	}
	var scratch [2048]byte
	p := binary.AppendUvarint(scratch[:0], uint64(h.min))
	p = binary.AppendUvarint(p, uint64(h.max))
	p = binary.AppendUvarint(p, math.Float64bits(h.sum))
	last := 0
	for i, to := h.used(); i < to; i++ {
		if h.buckets[i] != 0 {
			p = binary.AppendUvarint(p, uint64(i-last))
			p = binary.AppendUvarint(p, h.buckets[i])
			last = i
		}
	}
	return append(Packed(nil), p...)
}

// Unpack returns the histogram that p was made from.
func (p Packed) Unpack() (*Histogram, error) {
	h := new(Histogram)
	if err := p.UnpackInto(h); err != nil {
		return nil, err
	}
	return h, nil
}

// UnpackInto is Unpack without its allocation. After an error h is empty.
func (p Packed) UnpackInto(h *Histogram) error {
	h.Reset()
	if len(p) == 0 {
		return nil
	}
	damaged := false
	next := func(limit uint64) uint64 {
		v, n := binary.Uvarint(p)
		if n <= 0 || v > limit {
			damaged, p = true, nil
			return 0
		}
		p = p[n:]
		return v
	}
	h.min = time.Duration(next(math.MaxInt64))
	h.max = time.Duration(next(math.MaxInt64))
	h.sum = math.Float64frombits(next(math.Float64bits(math.MaxFloat64)))
	for at := 0; len(p) > 0; {
		at += int(next(bucketCount))
		n := next(math.MaxInt64 - h.count)
		if at < bucketOf(h.min) || at > bucketOf(h.max) {
			damaged = true
			break
		}
		h.buckets[at] += n
		h.count += n
	}
	if damaged || h.count == 0 || h.min > h.max {
		*h = Histogram{}
		return errDamaged
	}
	return nil
}
