//go:build linux

// Kit compares the packages of kit/ with their peers, and prints Markdown tables.
//
// A comparison measures each variant once per round, and reports the median and the range over the rounds. Workloads
// that need a process of their own run as children of this program, through the "allocate" and "serve" arguments.
// docs/kit-benchmarks.md has the method and the results.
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

type benchmark struct {
	name string
	run  func() error
}

var benchmarks = []benchmark{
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
	nameOf := func(known benchmark) string { return known.name }
	if err := rig.CheckNames(flag.Args(), benchmarks, nameOf); err != nil {
		log.Fatal(err)
	}
	for _, benchmark := range benchmarks {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), benchmark.name) {
			continue
		}
		fmt.Printf("\n## %s\n\n", benchmark.name)
		if err := benchmark.run(); err != nil {
			log.Fatal(benchmark.name, ": ", err)
		}
	}
}

func interleave[Score any](names []string, measure func(string) (Score, error)) (map[string][]Score, error) {
	return rig.Interleave(*rounds, names, measure)
}

func spread(format string, metric func(round int) float64) string {
	return rig.Spread(format, *rounds, metric)
}
