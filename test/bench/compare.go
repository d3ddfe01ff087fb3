//go:build linux

package main

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/test/rig"
)

// workload is one comparison of load generators against nginx. The ratios compare the first tool with each other one.
type workload struct {
	path        string
	listen      string // nginx's options
	connections int
	tools       []tool
}

var (
	plain  = workload{"/small", "", 64, []tool{bruntClosed, wrk, bruntOpen, bruntFiltered, h2load, vegeta}}
	secure = workload{"/small", "ssl", 64, []tool{bruntClosed, wrk, h2load, vegeta}}
	large  = workload{"/large", "", 64, []tool{bruntClosed, wrk, h2load, vegeta}}
	// Most of vegeta's requests fail with this many connections, so it is left out.
	many = workload{"/small", "", 10_000, []tool{bruntClosed, wrk, h2load}}
)

// openShare is the part of the closed model's rate that the open model is asked for.
const openShare = 0.8

func (b *bench) compare(w workload) error {
	tools := slices.DeleteFunc(slices.Clone(w.tools), func(t tool) bool {
		return t.program != "" && !installed(t.program)
	})
	return b.withNginx(w.listen, func(origin string) error {
		return b.runRounds(toolRun{url: origin + w.path, connections: strconv.Itoa(w.connections)}, tools...)
	})
}

// runRounds interleaves the tools, and pairs each with the first within a round.
func (b *bench) runRounds(t toolRun, tools ...tool) error {
	t.seconds = strconv.Itoa(int(b.duration.Seconds()))
	scores := make([][]score, len(tools))
	var closedRates []float64
	for round, i := range rig.Turns(b.rounds, len(tools)) {
		result, err := tools[i].run(b, t)
		if err != nil {
			return err
		}
		if result.ok == 0 {
			return fmt.Errorf("%s had no success:\n%s", tools[i].name, result.Stdout)
		}
		if i == 0 {
			closedRates = append(closedRates, result.ok/b.duration.Seconds())
			t.rate = openShare * stats.Median(closedRates)
		}
		if round >= 0 {
			scores[i] = append(scores[i], result)
		}
	}
	b.printScores(tools, scores)
	return nil
}

func (b *bench) printScores(tools []tool, scores [][]score) {
	fmt.Printf("| Tool | Requests per CPU-second | Requests a second | brunt ÷ tool, median of %d (range) |\n|---|--:|--:|--:|\n",
		b.rounds)
	for i, t := range tools {
		var efficiency, rates, ratios []float64
		for round, result := range scores[i] {
			efficiency = append(efficiency, result.perCPUSecond())
			// With many connections, a tool may run for much longer than it was asked to.
			rates = append(rates, result.ok/result.Wall.Seconds())
			ratios = append(ratios, scores[0][round].perCPUSecond()/result.perCPUSecond())
		}
		ratio := ""
		if i > 0 {
			ratio = rig.Ratios(ratios)
		}
		fmt.Printf("| %s | %s | %s | %s |\n",
			t.name, stats.FormatNumber(stats.Median(efficiency)), stats.FormatNumber(stats.Median(rates)), ratio)
	}
}
