package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func randomDurations(r *rand.Rand) []time.Duration {
	values := make([]time.Duration, 1+r.IntN(500))
	for i := range values {
		values[i] = time.Duration(math.Pow(10, 1+13*r.Float64()))
	}
	return values
}

func histogramOf(values ...time.Duration) *Histogram {
	h := new(Histogram)
	for _, v := range values {
		h.Record(v)
	}
	return h
}

func TestQuantilesAreCloseAndNeverLow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		values := randomDurations(r)
		h := histogramOf(values...)
		slices.Sort(values)
		for _, permille := range []int{1, 500, 900, 990, 999, 1000} {
			want := values[(permille*len(values)+999)/1000-1]
			if got := h.Quantile(float64(permille) / 1000); got < want || got > want+want/128+256 {
				t.Fatalf("quantile %d‰ of %d values = %v, want %v", permille, len(values), got, want)
			}
		}
	}
}

func TestMergeAndPackLoseNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 200 {
		a, b := randomDurations(r), randomDurations(r)
		merged := histogramOf(time.Hour)
		merged.Reset()
		merged.Merge(histogramOf(a...))
		merged.Merge(histogramOf(b...))
		got, err := merged.Pack().Unpack()
		want := histogramOf(append(a, b...)...)
		if err != nil || got.buckets != want.buckets || got.count != want.count || got.min != want.min ||
			got.max != want.max || got.sum != merged.sum {
			t.Fatalf("merged and packed differs from recorded in one (err %v)", err)
		}
	}
}

func TestValuesOutOfRangeAreKept(t *testing.T) {
	h := histogramOf(-time.Second, 1000*time.Hour)
	if h.Count() != 2 || h.Min() != 0 || h.Quantile(1) != 1000*time.Hour {
		t.Errorf("count %d, min %v, max %v", h.Count(), h.Min(), h.Quantile(1))
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add([]byte(histogramOf(time.Millisecond, time.Second).Pack()))
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := Packed(data).Unpack()
		if err != nil {
			return
		}
		again, err := h.Pack().Unpack()
		if err != nil || *again != *h {
			t.Fatalf("does not survive packing again: %v", err)
		}
	})
}
