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

// matchBackends holds the running servers that match depends on. The database is filled with profiles.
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
	generate := exec.Command(program("match"), "generate",
		"--postgres", postgres.URL(), "--profiles", strconv.Itoa(*profiles))
	if _, err := rig.Measure(generate); err != nil {
		return err
	}
	return use(matchBackends{postgres, redis, scorer})
}

func match() error { return withMatchBackends(compareMatchSteps) }

func compareMatchSteps(backends matchBackends) error {
	serve := fmt.Sprintf("%s --listen %s --postgres %s --redis redis://%s --scorer http://%s",
		program("match"), address, backends.postgres.URL(), backends.redis.Address, backends.scorer)
	steps := cumulativeSteps(serve+" --preset=first-draft", "--pool=sized", "--pool=pgx", "--transport=reused",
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

// spikeResult is indexed by the constants below.
type spikeResult [3]float64

const (
	percentCompleted = iota
	successP99
	overallP99
)

// spike runs the scenario with its own load stages, which include a spike.
func spike(serve string) error {
	setups := []string{"--preset=first-draft", "--shed=false", "--preset=tuned"}
	results, err := rig.Interleave(*rounds, setups, func(setup string) (spikeResult, error) {
		return measureSpike(serve, setup)
	})
	if err != nil {
		return err
	}
	fmt.Print("\n| The evening spike | Journeys completed | p99 of successes | p99 of all |\n|---|---|---|---|\n")
	for _, setup := range setups {
		cell := func(format string, metric int) string {
			return rig.Spread(format, *rounds, func(round int) float64 { return results[setup][round][metric] })
		}
		fmt.Printf("| `%s` | %s | %s | %s |\n",
			setup, cell("%.0f%%", percentCompleted), cell("%.0f ms", successP99), cell("%.0f ms", overallP99))
	}
	return nil
}

func measureSpike(serve, setup string) (spikeResult, error) {
	line := fmt.Sprintf("run %s --to http://%s --timeout 2s --no-observe --json --store %s -- %s %s",
		matchScenario, address, scratch, serve, setup)
	run, err := rig.Judged(exec.Command(program("brunt"), strings.Fields(line)...))
	if err != nil {
		return spikeResult{}, err
	}
	return spikeResult{
		percentCompleted: 100 * float64(run.Flows.OK) / float64(run.Flows.Started+run.Flows.Unsent),
		successP99:       *run.OKLatency.P99,
		overallP99:       *run.Latency.P99,
	}, nil
}
