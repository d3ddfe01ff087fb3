//go:build linux

package main

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/test/rig"
)

// workload is one comparison. Its first tool is ours.
type workload struct {
	path        string
	listen      string // nginx's options
	connections int
	tools       []tool
}

var (
	plain  = workload{"/small", "", 64, []tool{bruntClosed, wrk, bruntOpen, bruntFiltered, h2load, vegeta, k6}}
	secure = workload{"/small", "ssl", 64, []tool{bruntClosed, wrk, h2load, vegeta}}
	large  = workload{"/large", "", 64, []tool{bruntClosed, wrk, h2load, vegeta}}
	many   = workload{"/small", "", 10_000, []tool{bruntClosed, wrk, h2load, vegeta}}
)

// openShare is the part of the closed model's rate that the open model is asked for.
const openShare = 0.8

func (b *bench) compare(w workload) error {
	tools := slices.DeleteFunc(slices.Clone(w.tools), func(t tool) bool {
		return t.program != "" && !installed(t.program)
	})
	return b.withNginx(w.listen, func(origin string) error {
		return b.playRounds(toolRun{url: origin + w.path, connections: strconv.Itoa(w.connections)}, tools...)
	})
}

// playRounds interleaves the tools, and pairs each with the first within a round.
func (b *bench) playRounds(t toolRun, tools ...tool) error {
	t.seconds = strconv.Itoa(int(b.duration.Seconds()))
	scores := make([][]score, len(tools))
	var closedRates []float64
	for round, i := range rig.Turns(b.rounds, len(tools)) {
		s, err := tools[i].play(b, t)
		if err != nil {
			return err
		} else if s.ok == 0 {
			return fmt.Errorf("%s had no success:\n%s", tools[i].name, s.Stdout)
		}
		if i == 0 {
			closedRates = append(closedRates, s.ok/b.duration.Seconds())
			t.rate = openShare * stats.Median(closedRates)
		}
		if round >= 0 {
			scores[i] = append(scores[i], s)
		}
	}
	b.printScores(tools, scores)
	return nil
}

func (b *bench) printScores(tools []tool, scores [][]score) {
	fmt.Printf("| Tool | Requests per CPU-second | Requests a second | brunt ÷ tool, median of %d (range) |\n|---|--:|--:|--:|\n", b.rounds)
	for i, t := range tools {
		var efficiency, rates, ratios []float64
		for round, s := range scores[i] {
			efficiency = append(efficiency, s.perCPUSecond())
			rates = append(rates, s.ok/s.Wall.Seconds()) // with many connections, a tool may run far past its turn
			ratios = append(ratios, scores[0][round].perCPUSecond()/s.perCPUSecond())
		}
		ratio := ""
		if i > 0 {
			ratio = rig.Ratios(ratios)
		}
		fmt.Printf("| %s | %s | %s | %s |\n",
			t.name, stats.FormatNumber(stats.Median(efficiency)), stats.FormatNumber(stats.Median(rates)), ratio)
	}
}
