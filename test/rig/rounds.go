//go:build linux

package rig

import (
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/brunt-dev/brunt/internal/stats"
)

// Turns yields a round number and the index of the variant to measure next. Round -1 is a warm-up. Every other round
// runs in reverse order, so that drift in the machine's speed favours no variant.
func Turns(rounds, variants int) iter.Seq2[int, int] {
	return func(yield func(round, variant int) bool) {
		for round := -1; round < rounds; round++ {
			for i := range variants {
				if round%2 == 1 {
					i = variants - 1 - i
				}
				if !yield(round, i) {
					return
				}
			}
		}
	}
}

// Interleave measures each named variant once per round, without a warm-up round. It prints each score to stderr, and
// returns each variant's scores in the order of the rounds.
func Interleave[Score any](
	rounds int, names []string, measure func(string) (Score, error),
) (map[string][]Score, error) {
	scores := map[string][]Score{}
	for round, i := range Turns(rounds, len(names)) {
		if round < 0 {
			continue
		}
		score, err := measure(names[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", names[i], err)
		}
		fmt.Fprintf(os.Stderr, "  %s: %+v\n", names[i], score)
		scores[names[i]] = append(scores[names[i]], score)
	}
	return scores, nil
}

// Spread formats a metric's median and range over the rounds, as in "5 (4 to 7)".
func Spread(format string, rounds int, metric func(round int) float64) string {
	var values []float64
	for round := range rounds {
		values = append(values, metric(round))
	}
	layout := format + " (" + format + " to " + format + ")"
	return fmt.Sprintf(layout, stats.Median(values), slices.Min(values), slices.Max(values))
}

// Ratios formats the median and the range of the ratios, as in "1.20× (1.10 to 1.35)".
func Ratios(ratios []float64) string {
	return fmt.Sprintf("%.2f× (%.2f to %.2f)", stats.Median(ratios), slices.Min(ratios), slices.Max(ratios))
}
