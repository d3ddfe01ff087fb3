//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/brunt-dev/brunt/internal/demo"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/test/rig"
)

// limiterResult is how one limiter did in one round.
type limiterResult struct {
	capacity float64 // the service's, in requests per second
	refused  float64 // the share of requests that were rejected at 70% of capacity
	timely   float64 // the goodput at 300% of capacity, as a share of capacity
	// toLoss and toReturn are the seconds that it took to adapt when workers were removed and restored. They are
	// infinite if it never adapted.
	toLoss, toReturn float64
}

func limiterBench() error {
	dir, err := os.MkdirTemp("", "brunt-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	guards := []string{"none", "failsafe-go", "kit/limiter"}
	fmt.Print("| Service | Limiter | Refused at 70%, % | Timely at 300%, % of capacity | Seconds to adapt to the loss | To the return |\n|---|---|---|---|---|---|\n")
	for _, kind := range []string{"workers", "cpu"} {
		results, err := interleave(guards, func(guard string) (limiterResult, error) {
			return measureLimiter(dir, kind, guard)
		})
		if err != nil {
			return err
		}
		for _, guard := range guards {
			printLimiterRow(kind, guard, results[guard])
		}
	}
	return nil
}

func printLimiterRow(kind, guard string, results []limiterResult) {
	refused := spread("%.2f", func(round int) float64 { return 100 * results[round].refused })
	timely := spread("%.0f", func(round int) float64 { return 100 * results[round].timely })
	adaptationCells := "|"
	if kind == "workers" {
		toLoss := spread("%.0f", func(round int) float64 { return results[round].toLoss })
		toReturn := spread("%.0f", func(round int) float64 { return results[round].toReturn })
		adaptationCells = toLoss + " | " + toReturn
	}
	fmt.Printf("| %s | %s | %s | %s | %s |\n", kind, guard, refused, timely, adaptationCells)
}

// measureLimiter starts a service behind a limiter, and loads it first at 70% and then at 300% of its capacity.
func measureLimiter(dir, kind, guard string) (result limiterResult, err error) {
	generatorCore, serverCore, err := rig.Cores()
	if err != nil {
		return result, err
	}
	address, stop, err := demo.Start(rig.Pinned(serverCore, os.Args[0], "serve", kind, guard))
	if err != nil {
		return result, err
	}
	defer stop()
	load := &loadGenerator{
		core:     generatorCore,
		storeDir: dir + "/runs",
		origin:   "http://" + address,
		scenario: filepath.Join(dir, "poisson.yaml"),
	}
	if err := os.WriteFile(load.scenario, []byte("{arrivals: poisson, steps: [{get: /}]}"), 0o600); err != nil {
		return result, err
	}

	result.capacity = workers / serviceTime.Seconds()
	if kind == "cpu" {
		result.capacity = load.measureCapacity()
	}
	normalRate := 0.7 * result.capacity
	normal := load.offer(normalRate, "-d6s")
	result.refused = float64(normal.Status["503"]) / float64(normal.Requests.Sent)
	if kind == "workers" {
		result.toLoss = load.measureAdaptation(workers/10, normalRate, result.capacity/10)
		result.toReturn = load.measureAdaptation(workers, normalRate, normalRate)
	}

	const overloadTime = 8 * time.Second
	overloaded := load.offer(3*result.capacity, "--warmup=5s", "-d", overloadTime.String())
	goodput := float64(overloaded.Requests.OK) / overloadTime.Seconds()
	if kind == "cpu" {
		// The machine's speed drifts, so the capacity is the mean of a measurement before and one after. A single
		// request first waits for the backlog to drain.
		load.run("-n1", "--timeout=1m", load.origin+"/bare")
		result.capacity = (result.capacity + load.measureCapacity()) / 2
	}
	result.timely = goodput / result.capacity
	return result, load.err
}

// loadGenerator runs brunt against one service. If a run gives no result, err is set and later runs still go ahead.
type loadGenerator struct {
	core                       int
	storeDir, origin, scenario string
	err                        error
}

func (g *loadGenerator) run(arguments ...string) *store.Run {
	command := []string{*brunt, "run", "--json", "--no-observe", "--store", g.storeDir}
	output, _ := rig.Pinned(g.core, append(command, arguments...)...).Output()
	run := new(store.Run)
	if err := json.Unmarshal(output, run); err != nil {
		g.err = fmt.Errorf("brunt gave no result: %w", err)
	}
	return run
}

// offer sends Poisson arrivals at a rate. The client's timeout equals the SLO, so every success is a timely one.
func (g *loadGenerator) offer(rate float64, flags ...string) *store.Run {
	arguments := append(flags, g.scenario, "--to", g.origin, "--timeout", "100ms", "-R", fmt.Sprintf("%.0f", rate))
	return g.run(arguments...)
}

// measureCapacity returns the service's throughput under closed load, without its limiter.
func (g *loadGenerator) measureCapacity() float64 {
	return g.run("-c4", "-d2s", g.origin+"/bare").Rate.OK
}

// measureAdaptation resizes the service's worker pool, and returns the seconds until its goodput nears servableRate.
func (g *loadGenerator) measureAdaptation(poolSize int, offeredRate, servableRate float64) float64 {
	const seconds = 10
	if response, err := http.Get(fmt.Sprint(g.origin, "/workers/", poolSize)); err == nil {
		response.Body.Close()
	}
	run := g.offer(offeredRate, fmt.Sprint("-d", seconds))
	return secondsToAdapt(run.Timeline, seconds, servableRate)
}

// secondsToAdapt returns the first second in which the goodput reaches 90% of servableRate, and from which its mean
// does too. The result is infinite if there is no such second before the last two.
func secondsToAdapt(timeline []store.Interval, seconds int, servableRate float64) float64 {
	end := min(seconds, len(timeline))
	for from := range end - 2 {
		var successes uint64
		for _, second := range timeline[from:end] {
			successes += second.OK
		}
		mean := float64(successes) / float64(seconds-from)
		if min(float64(timeline[from].OK), mean) >= 0.9*servableRate {
			return float64(from)
		}
	}
	return math.Inf(1)
}
