package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// proof is one measure of a case with its fault, and with the fault repaired.
type proof struct {
	Measure  string  `json:"measure"`
	Faulty   float64 `json:"faulty"`
	Repaired float64 `json:"repaired"`
}

// What a proof measures. Only throughput gives a gain in capacity.
const (
	throughput       = "flows a second from 128 users"
	tailLatency      = "p99 in milliseconds at max_rate"
	leakedBytes      = "bytes retained after 8 s at max_rate"
	leakedGoroutines = "goroutines retained after 8 s at max_rate"
)

// gain is zero for a proof that is not of capacity.
func (p proof) gain() float64 {
	if p.Measure != throughput || p.Faulty == 0 {
		return 0
	}
	return p.Repaired / p.Faulty
}

func measureOf(c testCase) string {
	grows := slices.ContainsFunc(c.Findings, func(id string) bool {
		return strings.HasSuffix(id, "-leak") || id == "high-cardinality"
	})
	switch {
	case c.MaxRate == 0:
		return throughput
	case c.Findings[0] == "goroutine-leak":
		return leakedGoroutines
	case grows:
		return leakedBytes
	}
	return tailLatency
}

// proveApp runs each repair right after its fault, so that both meet the machine in the same state.
func proveApp(r *rig) error {
	for _, c := range r.app.cases {
		if c.Cause == "" {
			continue
		}
		p := proof{Measure: measureOf(c)}
		var err error
		p.Faulty, err = r.measure(c, p.Measure)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		p.Repaired, err = r.measure(c.repaired(), p.Measure)
		if err != nil {
			return fmt.Errorf("%s, repaired: %w", c.Name, err)
		}
		if p.Faulty <= 0 {
			return fmt.Errorf("%s: nothing was measured", c.Name)
		}
		fmt.Printf("%-32s %12.0f %12.0f  %s\n", r.app.name+"/"+c.Name, p.Faulty, p.Repaired, p.Measure)
		r.app.proofs[c.Name] = p
	}
	text, err := json.MarshalIndent(r.app.proofs, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(r.app.proofsFile(), append(text, '\n'), 0o644)
}

func (r *rig) measure(c testCase, measure string) (float64, error) {
	var result struct {
		ID   string
		Rate struct {
			Flows float64 `json:"flows_ok"`
		}
		Latency struct{ P99 float64 } `json:"latency_ms"`
	}
	runs := filepath.Join(r.scratch, "proofs")
	flags := []string{"--store", runs, "-R", fmt.Sprint(c.MaxRate), "-d", "8s", "--warmup", "1s"}
	switch measure {
	case throughput:
		flags = []string{
			"--store", runs, "-c", "128", "-d", "4s", "--warmup", "1.5s", "--no-observe", "--", r.binary("server"),
		}
	case tailLatency:
		flags = append(flags, "--no-observe", "--", r.binary("server"))
	default:
		flags = append(flags, "--build", filepath.Join(r.app.dir, "cmd/server"))
	}
	if err := r.load(c, &result, "run", flags...); err != nil {
		return 0, err
	}
	switch measure {
	case throughput:
		return math.Round(result.Rate.Flows), nil
	case tailLatency:
		return math.Round(result.Latency.P99), nil
	}
	observation, err := observationOf(filepath.Join(runs, result.ID), "loaded-")
	if err != nil || observation.Retained == nil {
		return 0, fmt.Errorf("what the service retained is not known: %v", err)
	}
	if measure == leakedGoroutines {
		return evidence.Sum(observation.Retained.Goroutines), nil
	}
	return observation.Retained.HeapBytes, nil
}

func observationOf(runDir, prefix string) (*evidence.Observation, error) {
	recording, err := collect.Saved(runDir, prefix)
	if err != nil {
		return nil, err
	}
	observation, _ := recording.Observation(context.Background())
	return observation, nil
}
