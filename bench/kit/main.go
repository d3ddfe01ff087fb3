//go:build linux

// Kit measures the packages of kit/ beside their peers, and prints Markdown tables.
// docs/kit-benchmarks.md has the method and the figures.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/brunt-dev/brunt/internal/stats"
)

var (
	brunt  = flag.String("brunt", "../../bin/brunt", "the binary that makes the load")
	rounds = flag.Int("rounds", 5, "of each comparison")
)

var benchmarks = []struct {
	name string
	run  func() error
}{{"governor", governorBench}, {"limiter", limiterBench}, {"calls", callsBench}, {"restart", restartBench}, {"hotkey", hotKeyBench}}

func main() {
	log.SetFlags(0)
	flag.Parse()
	switch flag.Arg(0) { // the benchmarks' own children
	case "allocate":
		allocate(flag.Arg(1), flag.Arg(2))
		return
	case "serve":
		log.Fatal(serve(flag.Arg(1), flag.Arg(2)))
	}
	ran := 0
	for _, b := range benchmarks {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), b.name) {
			continue
		}
		fmt.Printf("\n## %s\n\n", b.name)
		if err := b.run(); err != nil {
			log.Fatal(b.name, ": ", err)
		}
		ran++
	}
	if ran < flag.NArg() {
		log.Fatal("there are governor, limiter, calls, restart and hotkey")
	}
}

// interleave plays each contestant in each round. Every other round runs backwards, so that drift favours nobody.
func interleave[Score any](contestants []string, play func(string) (Score, error)) (map[string][]Score, error) {
	scores := map[string][]Score{}
	for round := range *rounds {
		for i := range contestants {
			if round%2 == 1 {
				i = len(contestants) - 1 - i
			}
			score, err := play(contestants[i])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", contestants[i], err)
			}
			fmt.Fprintf(os.Stderr, "  %s: %+v\n", contestants[i], score)
			scores[contestants[i]] = append(scores[contestants[i]], score)
		}
	}
	return scores, nil
}

// spread prints a figure's median over the rounds, and its range.
func spread(format string, figure func(round int) float64) string {
	var all []float64
	for round := range *rounds {
		all = append(all, figure(round))
	}
	return fmt.Sprintf(format+" ("+format+" to "+format+")", stats.Median(all), slices.Min(all), slices.Max(all))
}
