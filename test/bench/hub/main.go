//go:build linux

// Hub compares kit/hub with other WebSocket libraries, and prints Markdown tables.
//
// Each server is a child process of this program, pinned to one core. The clients run on another core, either in this
// process or in brunt. A comparison measures every server once per round, and reports the median and the hub's ratio
// to each peer within a round. docs/kit-benchmarks.md has the method and the results.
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

type benchmark struct {
	name string
	run  func() error
}

var benchmarks = []benchmark{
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

// run runs the named benchmarks, or all of them if names is empty.
func run(names []string) (err error) {
	nameOf := func(known benchmark) string { return known.name }
	if err := rig.CheckNames(names, benchmarks, nameOf); err != nil {
		return err
	}
	if err := checkPeerNames(); err != nil {
		return err
	}
	clientCore, serverCore, err = rig.Cores()
	if err != nil {
		return err
	}
	pinSelf := exec.Command("taskset", "-apc", strconv.Itoa(clientCore), strconv.Itoa(os.Getpid()))
	if _, err := rig.Measure(pinSelf); err != nil {
		return err
	}
	scratch, err = os.MkdirTemp("", "brunt-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	for _, benchmark := range benchmarks {
		if len(names) > 0 && !slices.Contains(names, benchmark.name) {
			continue
		}
		fmt.Printf("\n## %s\n\n", benchmark.name)
		if err := benchmark.run(); err != nil {
			return fmt.Errorf("%s: %w", benchmark.name, err)
		}
	}
	return nil
}

// checkPeerNames fails unless each name in -only selects a different peer.
func checkPeerNames() error {
	if *only == "" {
		return nil
	}
	peers := []string{nbioName, gorilla, gorillaWithWriters, coder}
	selected := serversToCompare(peers...)[1:]
	if len(selected) < len(strings.Split(*only, ",")) {
		return fmt.Errorf("the peers are %q", peers)
	}
	return nil
}

func bruntCommand(arguments ...string) *exec.Cmd {
	return rig.Pinned(clientCore,
		append([]string{*brunt, "run", "--json", "--no-observe", "--store", scratch + "/runs"}, arguments...)...)
}

// serversToCompare returns the hub, followed by the peers that -only selects.
func serversToCompare(peers ...string) []string {
	names := []string{hubName}
	for _, peer := range peers {
		if *only == "" || slices.Contains(strings.Split(*only, ","), peer) {
			names = append(names, peer)
		}
	}
	return names
}

// column maps a server's name to its value of one metric in each round.
type column map[string][]float64

func columnOf[Score any](scores map[string][]Score, metric func(Score) float64) column {
	c := column{}
	for name, all := range scores {
		for _, score := range all {
			c[name] = append(c[name], metric(score))
		}
	}
	return c
}

// cells formats two table cells: the server's median, and the hub's ratio to that server within each round.
func (c column) cells(format, name string) string {
	median := fmt.Sprintf(format+" | ", stats.Median(c[name]))
	if name == hubName {
		return median
	}
	var ratios []float64
	for round, metric := range c[name] {
		ratios = append(ratios, c[hubName][round]/metric)
	}
	return median + rig.Ratios(ratios)
}
