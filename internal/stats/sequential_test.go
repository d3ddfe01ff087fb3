package stats

import (
	"math"
	"testing"
)

func TestStudentCriticalMatchesTheTables(t *testing.T) {
	for _, c := range []struct {
		degrees     int
		alpha, want float64
	}{{3, 0.001, 12.924}, {4, 0.01, 4.604}, {5, 0.001, 6.869}, {10, 0.05, 2.228}} {
		if got := studentCritical(c.degrees, c.alpha); math.Abs(got-c.want) > 0.001 {
			t.Errorf("%+v: %g", c, got)
		}
	}
}

func TestADesignSpendsItsAlphaOnce(t *testing.T) {
	spent := 0.0
	for pairs := 1; pairs <= 500; pairs++ {
		if last := FinalAlpha(pairs, 0.01); last <= 0 || math.Abs(spent+last-0.01) > 1e-12 {
			t.Fatalf("%g was spent before pair %d, and %g is left", spent, pairs, last)
		}
		spent += InterimAlpha(pairs, 0.01)
	}
}

func TestBinomialTail(t *testing.T) {
	for _, c := range []struct {
		k, n         uint64
		chance, want float64
	}{
		{10, 10, 0.5, 1.0 / 1024}, {3, 100, 0.01, 0.079373}, {1, 100, 0.01, 1}, {1, 5, 0, 0},
		{10_300, 1e6, 0.01, 0.001366},
	} {
		if got := BinomialTail(c.k, c.n, c.chance); math.Abs(got-c.want) > 0.02*c.want {
			t.Errorf("%+v: %g", c, got)
		}
	}
}
