//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/test/rig"
)

// matchBackends is running, with profiles in the database.
type matchBackends struct {
	postgres, redis *backend.Server
	scorer          string
}

func withMatchBackends(use func(matchBackends) error) error {
	postgres, err := backend.Postgres()
	if err != nil {
		return err
	}
	defer postgres.Close()
	redis, err := backend.Redis()
	if err != nil {
		return err
	}
	defer redis.Close()
	scorer, err := backend.FreeAddress()
	if err != nil {
		return err
	}
	stop, err := rig.StartListening(exec.Command(program("match"), "scorer", "--listen", scorer), scorer)
	if err != nil {
		return err
	}
	defer stop()
	if _, err := rig.Measure(exec.Command(program("match"), "generate", "--postgres",
		postgres.URL(), "--profiles", strconv.Itoa(*profiles))); err != nil {
		return err
	}
	return use(matchBackends{postgres, redis, scorer})
}

func match() error { return withMatchBackends(matchLadder) }

func matchLadder(b matchBackends) error {
	serve := fmt.Sprintf("%s --listen %s --postgres %s --redis redis://%s --scorer http://%s",
		program("match"), address, b.postgres.URL(), b.redis.Address, b.scorer)
	steps := ladder(serve+" --preset=first-draft", "--pool=sized", "--pool=pgx", "--transport=reused",
		"--scoring=binary", "--hot-cache", "--pool-contexts", "--governor", "--shed")
	steps = append(steps, step{title: "first-draft to tuned", a: serve + " --preset=first-draft", b: serve})
	if err := compare(steps, matchScenario, "--to", "http://"+address); err != nil {
		return err
	}
	if !strings.Contains("spike", *only) {
		return nil
	}
	return spike(serve)
}

const matchScenario = "examples/match/match.yaml"

// spike plays the scenario's own stages.
func spike(serve string) error {
	setups := []string{"--preset=first-draft", "--shed=false", "--preset=tuned"}
	scores, err := rig.Interleave(*rounds, setups, func(setup string) (score [3]float64, err error) {
		line := fmt.Sprintf("run %s --to http://%s --timeout 2s --no-observe --json --store %s -- %s %s",
			matchScenario, address, scratch, serve, setup)
		run, err := rig.Judged(exec.Command(program("brunt"), strings.Fields(line)...))
		if err != nil {
			return score, err
		}
		return [3]float64{
			100 * float64(run.Flows.OK) / float64(run.Flows.Started+run.Flows.Unsent), *run.OKLatency.P99,
			*run.Latency.P99,
		}, nil
	})
	if err != nil {
		return err
	}
	fmt.Print("\n| The evening spike | Journeys completed | p99 of successes | p99 of all |\n|---|---|---|---|\n")
	for _, setup := range setups {
		column := func(format string, i int) string {
			return rig.Spread(format, *rounds, func(round int) float64 { return scores[setup][round][i] })
		}
		fmt.Printf("| `%s` | %s | %s | %s |\n", setup, column("%.0f%%", 0), column("%.0f ms", 1), column("%.0f ms", 2))
	}
	return nil
}
