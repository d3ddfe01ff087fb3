package stats

import (
	"math"
	"testing"
)

func TestCriticalRankSumsAreThoseOfTheTables(t *testing.T) {
	for _, c := range []struct {
		n     int
		alpha float64
		want  int
	}{
		{1, 0.01, -1}, {7, 0.01, -1}, {8, 0.01, 0}, {10, 0.01, 3}, {15, 0.01, 15}, {30, 0.01, 109}, {10, 0.05, 8},
		{20, 0.05, 52},
	} {
		if got := criticalRankSum(c.n, c.alpha); got != c.want {
			t.Errorf("%d pairs at %v: %d, want %d", c.n, c.alpha, got, c.want)
		}
	}
}

func TestPairedShift(t *testing.T) {
	steady := []float64{1, 1.1, 0.9, 1.2, 0.8, 1, 1.05, 0.95}
	if s := PairedShift(steady, 0.01); s.Estimate != 1 || s.Low != 0.8 || s.High != 1.2 || !s.Significant() {
		t.Errorf("eight pairs that agree: %+v", s)
	}
	if s := PairedShift(steady[:7], 0.01); s.Significant() || !math.IsInf(s.Detectable(), 1) {
		t.Errorf("seven pairs can't be significant: %+v", s)
	}
	if s := PairedShift(append(append(steady, steady...), -50),
		0.01); !s.Significant() || math.Abs(s.Estimate-1) > 0.05 {
		t.Errorf("one wild pair decided: %+v", s)
	}
	if s := PairedShift(make([]float64, 12), 0.01); s.Significant() {
		t.Errorf("no difference at all: %+v", s)
	}
}

func TestTrend(t *testing.T) {
	if slope, significant := Trend([]float64{0, 1, 2, 3, 40, 5, 6, 7, 8, 9, 10, 11}); slope != 1 || !significant {
		t.Errorf("a rise: %v, %v", slope, significant)
	}
	if _, significant := Trend([]float64{3, 1, 4, 1, 5, 2, 4, 2, 3, 1, 5, 3}); significant {
		t.Error("noise was taken for a trend")
	}
}
