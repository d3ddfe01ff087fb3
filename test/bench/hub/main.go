//go:build linux

// Hub measures kit/hub beside other WebSocket libraries, and prints Markdown tables.
// docs/kit-benchmarks.md has the method and the figures.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/test/rig"
)

var (
	brunt  = flag.String("brunt", "bin/brunt", "the binary that makes the load, with chat beside it")
	rounds = flag.Int("rounds", 5, "of each comparison")
	only   = flag.String("only", "", "the peers to measure beside the hub, with commas between; all by default")

	clientCore, serverCore int
	scratch                string
)

var benchmarks = []struct {
	name string
	run  func() error
}{
	{"idle", func() error { return idle("ws") }},
	{"broadcast", func() error { return broadcast("ws") }},
	{"echo", func() error { return echo("ws") }},
	{"wss-idle", func() error { return idle("wss") }},
	{"wss-broadcast", func() error { return broadcast("wss") }},
	{"wss-echo", func() error { return echo("wss") }},
	{"chat", chat},
	{"many", many},
	{"autobahn", autobahn},
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if flag.Arg(0) == "serve" { // the benchmarks' own children
		log.Fatal(serve(flag.Arg(1), flag.Arg(2), flag.Arg(3)))
	}
	if err := run(flag.Args()); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(names []string) (err error) {
	var all []string
	for _, b := range benchmarks {
		all = append(all, b.name)
	}
	if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(all, name) }) {
		return fmt.Errorf("the benchmarks are %s", strings.Join(all, ", "))
	}
	if peers := []string{nbioName, gorilla, gorillaPumps, coder}; *only != "" &&
		len(contestants(slices.Clone(peers)...)) <= strings.Count(*only, ",")+1 {
		return fmt.Errorf("the peers are %q", peers)
	}
	clientCore, serverCore, err = rig.Cores()
	if err != nil {
		return err
	}
	if _, err = rig.Measure(exec.Command("taskset", "-apc",
		strconv.Itoa(clientCore), strconv.Itoa(os.Getpid()))); err != nil {
		return err
	}
	scratch, err = os.MkdirTemp("", "brunt-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	for _, b := range benchmarks {
		if len(names) == 0 || slices.Contains(names, b.name) {
			fmt.Printf("\n## %s\n\n", b.name)
			if err := b.run(); err != nil {
				return fmt.Errorf("%s: %w", b.name, err)
			}
		}
	}
	return nil
}

func bruntCommand(arguments ...string) *exec.Cmd {
	return rig.Pinned(clientCore,
		append([]string{*brunt, "run", "--json", "--no-observe", "--store", scratch + "/runs"}, arguments...)...)
}

// contestants is the hub, and then those of the peers that are wanted.
func contestants(peers ...string) []string {
	return append([]string{ours}, slices.DeleteFunc(peers, func(name string) bool {
		return *only != "" && !slices.Contains(strings.Split(*only, ","), name)
	})...)
}

// column is one figure of each contestant in each round.
type column map[string][]float64

func columnOf[Score any](scores map[string][]Score, figure func(Score) float64) column {
	c := column{}
	for name, all := range scores {
		for _, score := range all {
			c[name] = append(c[name], figure(score))
		}
	}
	return c
}

// cells is a contestant's median, and the hub's ratio to it round by round.
func (c column) cells(format, name string) string {
	median := fmt.Sprintf(format+" | ", stats.Median(c[name]))
	if name == ours {
		return median
	}
	var ratios []float64
	for round, figure := range c[name] {
		ratios = append(ratios, c[ours][round]/figure)
	}
	return median + rig.Ratios(ratios)
}
