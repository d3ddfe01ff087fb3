package experiment

import (
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/stats"
)

// gains has one choice's score less another's, for each round in which both were tried.
type gains []float64

// mean is zero if there are no gains.
func (g gains) mean() (mean float64) {
	for _, gain := range g {
		mean += gain / float64(len(g))
	}
	return mean
}

// standardError is the uncertainty of the mean of two or more gains. A few gains may agree by chance, so their
// standard deviation counts as at least the noise.
func (g gains) standardError(noise float64) float64 {
	count, mean := float64(len(g)), g.mean()
	variance := 0.0
	for _, gain := range g {
		variance += (gain - mean) * (gain - mean) / (count - 1)
	}
	return max(noise, math.Sqrt(variance)) / math.Sqrt(count)
}

// areSignificant reports whether two or more gains show a gain that is worth having. Three or more are judged by their
// median, which one stalled trial can't move. The bound is strict because it is checked after every round.
func (g gains) areSignificant(noise float64) bool {
	const standardErrors, medianToMeanError = 2.5, 1.25
	if len(g) == 2 {
		return g.mean() >= max(minGain, standardErrors*g.standardError(noise))
	}
	errorOfMedian := medianToMeanError * noise / math.Sqrt(float64(len(g)))
	return stats.Median(g) >= max(minGain, standardErrors*errorOfMedian)
}

// areClear reports whether the gains are beyond doubt, even for the best of several options. Every round must show a
// gain, so that one stalled trial of the other choice can't account for them.
func (g gains) areClear(noise float64) bool {
	const standardErrors = 4
	return len(g) > 1 && slices.Min(g) > minGain && g.mean() > standardErrors*g.standardError(noise)
}
