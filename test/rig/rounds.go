//go:build linux

package rig

import (
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/brunt-dev/brunt/internal/stats"
)

// Turns yields each round, and whose turn it is. Round -1 is for warming up.
// Every other round runs backwards, so that drift favours nobody.
func Turns(rounds, players int) iter.Seq2[int, int] {
	return func(yield func(round, player int) bool) {
		for round := -1; round < rounds; round++ {
			for i := range players {
				if round%2 == 1 {
					i = players - 1 - i
				}
				if !yield(round, i) {
					return
				}
			}
		}
	}
}

// Interleave plays each contestant in each round, with no round for warming up.
func Interleave[Score any](
	rounds int, contestants []string, play func(string) (Score, error),
) (map[string][]Score, error) {
	scores := map[string][]Score{}
	for round, i := range Turns(rounds, len(contestants)) {
		if round < 0 {
			continue
		}
		score, err := play(contestants[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", contestants[i], err)
		}
		fmt.Fprintf(os.Stderr, "  %s: %+v\n", contestants[i], score)
		scores[contestants[i]] = append(scores[contestants[i]], score)
	}
	return scores, nil
}

// Spread prints a figure's median over the rounds, and its range.
func Spread(format string, rounds int, figure func(round int) float64) string {
	var all []float64
	for round := range rounds {
		all = append(all, figure(round))
	}
	return fmt.Sprintf(format+" ("+format+" to "+format+")", stats.Median(all), slices.Min(all), slices.Max(all))
}

// Ratios prints their median, and their range.
func Ratios(ratios []float64) string {
	return fmt.Sprintf("%.2f× (%.2f to %.2f)", stats.Median(ratios), slices.Min(ratios), slices.Max(ratios))
}
