//go:build linux

// Kit measures the packages of kit/ beside their peers, and prints Markdown tables.
// docs/kit-benchmarks.md has the method and the figures.
package main

import (
	"flag"
	"fmt"
	"log"
	"slices"

	"github.com/brunt-dev/brunt/test/rig"
)

var (
	brunt  = flag.String("brunt", "bin/brunt", "the binary that makes the load")
	rounds = flag.Int("rounds", 5, "of each comparison")
)

var benchmarks = []struct {
	name string
	run  func() error
}{
	{"governor", governorBench}, {"limiter", limiterBench}, {"calls", callsBench}, {"restart", restartBench},
	{"hotkey", hotKeyBench},
}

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

func interleave[Score any](contestants []string, play func(string) (Score, error)) (map[string][]Score, error) {
	return rig.Interleave(*rounds, contestants, play)
}

func spread(format string, figure func(round int) float64) string {
	return rig.Spread(format, *rounds, figure)
}
