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

// overload is how a limiter did. The times are in seconds, and infinite for never.
type overload struct{ capacity, refused, timely, toLoss, toReturn float64 }

func limiterBench() error {
	dir, err := os.MkdirTemp("", "brunt-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	guards := []string{"none", "failsafe-go", "kit/limiter"}
	fmt.Print("| Service | Limiter | Refused at 70%, % | Timely at 300%, % of capacity | Seconds to adapt to the loss | To the return |\n|---|---|---|---|---|---|\n")
	for _, kind := range []string{"workers", "cpu"} {
		scores, err := interleave(guards, func(guard string) (overload, error) { return playLimiter(dir, kind, guard) })
		if err != nil {
			return err
		}
		for _, guard := range guards {
			s, adapting := scores[guard], "|"
			if kind == "workers" {
				adapting = spread("%.0f", func(i int) float64 { return s[i].toLoss }) + " | " +
					spread("%.0f", func(i int) float64 { return s[i].toReturn })
			}
			fmt.Printf("| %s | %s | %s | %s | %s |\n", kind, guard, spread("%.2f", func(i int) float64 {
				return 100 * s[i].refused
			}), spread("%.0f", func(i int) float64 { return 100 * s[i].timely }), adapting)
		}
	}
	return nil
}

func playLimiter(dir, kind, guard string) (o overload, err error) {
	generatorCore, serverCore, err := rig.Cores()
	if err != nil {
		return o, err
	}
	address, stop, err := demo.Start(rig.Pinned(serverCore, os.Args[0], "serve", kind, guard))
	if err != nil {
		return o, err
	}
	defer stop()
	origin, scenario := "http://"+address, filepath.Join(dir, "poisson.yaml")
	if err := os.WriteFile(scenario, []byte("{arrivals: poisson, steps: [{get: /}]}"), 0o600); err != nil {
		return o, err
	}
	load := func(arguments ...string) *store.Run {
		run := new(store.Run)
		output, _ := rig.Pinned(generatorCore, append([]string{
			*brunt, "run", "--json", "--no-observe", "--store", dir + "/runs",
		}, arguments...)...).Output()
		if failed := json.Unmarshal(output, run); failed != nil {
			err = fmt.Errorf("brunt gave no result: %w", failed)
		}
		return run
	}
	// The client gives up at the SLO, so each success is a timely one.
	offer := func(share float64, more ...string) *store.Run {
		return load(append(more, scenario, "--to", origin, "--timeout", "100ms",
			"-R", fmt.Sprintf("%.0f", share*o.capacity))...)
	}
	o.capacity = workers / eachTakes.Seconds()
	if kind == "cpu" {
		o.capacity = load("-c4", "-d2s", origin+"/bare").Rate.OK
	}
	calm := offer(0.7, "-d6s")
	o.refused = float64(calm.Status["503"]) / float64(calm.Requests.Sent)
	if kind == "workers" {
		const seconds = 10
		after := func(n int, served float64) float64 {
			if reply, err := http.Get(fmt.Sprint(origin, "/workers/", n)); err == nil {
				reply.Body.Close()
			}
			return adapted(offer(0.7, fmt.Sprint("-d", seconds)).Timeline, seconds, served)
		}
		o.toLoss, o.toReturn = after(workers/10, o.capacity/10), after(workers, 0.7*o.capacity)
	}
	const measured = 8 * time.Second
	timely := float64(offer(3, "--warmup=5s", "-d", measured.String()).Requests.OK) / measured.Seconds()
	if kind == "cpu" { // the machine's speed drifts, so take it from both sides
		load("-n1", "--timeout=1m", origin+"/bare")
		o.capacity = (o.capacity + load("-c4", "-d2s", origin+"/bare").Rate.OK) / 2
	}
	o.timely = timely / o.capacity
	return o, err
}

// adapted is the first second from which that one, and the rest on average, have 90% of what can be served.
func adapted(timeline []store.Interval, seconds int, served float64) float64 {
	for from := range min(seconds, len(timeline)) - 2 {
		var sum uint64
		for _, second := range timeline[from:min(seconds, len(timeline))] {
			sum += second.OK
		}
		if min(float64(timeline[from].OK), float64(sum)/float64(seconds-from)) >= 0.9*served {
			return float64(from)
		}
	}
	return math.Inf(1)
}
