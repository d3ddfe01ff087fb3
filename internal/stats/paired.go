package stats

import (
	"math"
	"slices"
)

// Shift is the typical difference within pairs of trials.
type Shift struct {
	Estimate  float64
	Low, High float64 // infinite if the pairs are too few to bound it
}

// Significant reports whether the interval leaves out zero.
func (s Shift) Significant() bool { return s.Low > 0 || s.High < 0 }

// Detectable is about the least shift that as many pairs, as noisy, would show
// nine times in ten at α = 0.01.
func (s Shift) Detectable() float64 {
	const level, power = 2.576, 1.282 // quantiles of the normal distribution
	return (s.High - s.Low) / 2 * (level + power) / level
}

// PairedShift is the Hodges-Lehmann estimate of differences, which must not be
// empty, with the interval of Wilcoxon's signed-rank test at level alpha. It
// assumes no distribution, and one wild trial moves it little.
func PairedShift(differences []float64, alpha float64) Shift {
	means := make([]float64, 0, len(differences)*(len(differences)+1)/2)
	for i, d := range differences {
		for _, other := range differences[i:] {
			means = append(means, (d+other)/2)
		}
	}
	slices.Sort(means)
	shift := Shift{Median(means), math.Inf(-1), math.Inf(1)}
	if k := criticalRankSum(len(differences), alpha); k >= 0 {
		shift.Low, shift.High = means[k], means[len(means)-1-k]
	}
	return shift
}

// criticalRankSum is the largest sum of n randomly signed ranks that is as rare
// as alpha, on both sides together, or -1 if none is.
func criticalRankSum(n int, alpha float64) int {
	chance := make([]float64, n*(n+1)/2+1)
	chance[0] = math.Pow(0.5, float64(n))
	for rank := 1; rank <= n; rank++ {
		for sum := len(chance) - 1; sum >= rank; sum-- {
			chance[sum] += chance[sum-rank]
		}
	}
	k := -1
	for tail := chance[0]; tail <= alpha/2; tail += chance[k+1] {
		k++
	}
	return k
}

// Trend is the Theil-Sen slope of evenly spaced values, and whether the
// Mann-Kendall test finds a trend in them at α = 0.01.
func Trend(values []float64) (slope float64, significant bool) {
	var slopes []float64
	rising := 0.0
	for i, earlier := range values {
		for gap, later := range values[i+1:] {
			slopes = append(slopes, (later-earlier)/float64(gap+1))
			if later != earlier {
				rising += math.Copysign(1, later-earlier)
			}
		}
	}
	if len(slopes) == 0 {
		return 0, false
	}
	n := float64(len(values))
	return Median(slopes), math.Abs(rising)-1 > 2.576*math.Sqrt(n*(n-1)*(2*n+5)/18)
}
