//go:build linux

package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/stats"
)

// A shared machine's speed moves by more than the cost of profiling from one
// second to the next. So twin servers share a core, both saturated, and take
// turns at being profiled as a run does it, each against the other in the same seconds.

const profiledFor = 3 * time.Second

// twin is one of the two servers.
type twin struct {
	address   string
	recording *collect.Recording
}

// progress is a server's requests and CPU nanoseconds so far.
type progress struct{ requests, cpu float64 }

func (t twin) progress() (p progress, err error) {
	reply, err := http.Get("http://" + t.address + "/count")
	if err != nil {
		return p, err
	}
	defer reply.Body.Close()
	_, err = fmt.Fscan(reply.Body, &p.requests, &p.cpu)
	return p, err
}

func (b *bench) overhead() error {
	// What reads the profiles runs where brunt would.
	if err := b.pinSelf(); err != nil {
		return err
	}
	fmt.Printf("| Server | Requests a CPU-second | Lost while profiled, median of %d | 95%% interval | Range |\n|---|--:|--:|--:|--:|\n", b.rounds)
	for _, name := range []string{emptyServer, jsonServer} {
		if err := b.withTwin(name, func(one twin) error {
			return b.withTwin(name, func(other twin) error { return b.compareTwins(name, one, other) })
		}); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) withTwin(name string, do func(twin) error) error {
	return b.withServer(name, func(address string) error {
		source, _ := pprof.New(address, pages.Access{})
		recording := collect.Subject{Pprof: source}.Begin(context.Background(), func() collect.LoadCounts {
			return collect.LoadCounts{}
		})
		generator := b.bruntCommand("run", "-c64", "-d", (time.Duration(b.rounds+2) * 3 * profiledFor).String(),
			"--no-observe", "http://"+address+"/work")
		if err := generator.Start(); err != nil {
			return err
		}
		defer generator.Wait()
		defer generator.Process.Kill()
		return do(twin{address, recording})
	})
}

// turnOf returns the requests a CPU-second of each twin while do runs.
func turnOf(twins [2]twin, do func()) (efficiency [2]float64, err error) {
	var before, after [2]progress
	for i := 0; i < 2 && err == nil; i++ {
		before[i], err = twins[i].progress()
	}
	do()
	for i := 0; i < 2 && err == nil; i++ {
		after[i], err = twins[i].progress()
		if err == nil && after[i].requests == before[i].requests {
			err = fmt.Errorf("%s had no load", twins[i].address)
		}
		efficiency[i] = (after[i].requests - before[i].requests) / (after[i].cpu - before[i].cpu) * 1e9
	}
	return efficiency, err
}

func (b *bench) compareTwins(name string, one, other twin) error {
	usual, err := turnOf([2]twin{one, other}, func() { time.Sleep(profiledFor) })
	var efficiencies, losses []float64
	for round := 0; round < b.rounds && err == nil; round++ {
		// Each twin has a turn, so that any difference between them cancels.
		var kept float64
		for _, twins := range [][2]twin{{one, other}, {other, one}} {
			profiled := twins[0].recording
			// At the rate of a whole core, so that it is traced for the share of the time that it would be.
			got, err := turnOf(twins, func() {
				profiled.Watch(context.Background(), profiledFor,
					collect.Traffic{Rate: usual[0], Outstanding: 64}, time.Now())
			})
			if files := profiled.Files(); err != nil || files["trace.out"] == nil || files["cpu.pprof"] == nil {
				return fmt.Errorf("round %d lacks a profile, or: %v", round, err)
			}
			kept, efficiencies = kept+got[0]/got[1]/2, append(efficiencies, got[1])
		}
		losses = append(losses, 100*(1-kept))
	}
	if err != nil {
		return err
	}
	low, high := stats.MedianInterval(losses, 0.95)
	fmt.Printf("| %s | %s | %.1f%% | %.1f to %.1f | %.1f to %.1f |\n", name, stats.FormatNumber(stats.Median(efficiencies)), stats.Median(losses), low, high, slices.Min(losses), slices.Max(losses))
	return nil
}
