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

// From one second to the next, the speed of a shared machine changes by more than profiling costs. Two identical
// servers, the twins, therefore share a core under saturating load. They take turns at being profiled as in a real run,
// and the profiled one is compared with the other over the same seconds.

const profileDuration = 3 * time.Second

// twin is one of the two servers.
type twin struct {
	address   string
	recording *collect.Recording
}

// progress is a server's requests and CPU nanoseconds so far.
type progress struct{ requests, cpu float64 }

func (t twin) progress() (p progress, err error) {
	response, err := http.Get("http://" + t.address + "/count")
	if err != nil {
		return p, err
	}
	defer response.Body.Close()
	_, err = fmt.Fscan(response.Body, &p.requests, &p.cpu)
	return p, err
}

func (b *bench) overhead() error {
	// This process reads the profiles, so it runs on brunt's core.
	if err := b.pinSelf(); err != nil {
		return err
	}
	fmt.Printf("| Server | Requests a CPU-second | Lost while profiled, median of %d | 95%% interval | Range |\n|---|--:|--:|--:|--:|\n",
		b.rounds)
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
		duration := time.Duration(b.rounds+2) * 3 * profileDuration
		generator := b.bruntCommand("run", "-c64", "-d", duration.String(), "--no-observe", "http://"+address+"/work")
		if err := generator.Start(); err != nil {
			return err
		}
		defer generator.Wait()
		defer generator.Process.Kill()
		return do(twin{address, recording})
	})
}

// measureTwins returns each twin's requests per CPU-second while do runs.
func measureTwins(twins [2]twin, do func()) (efficiency [2]float64, err error) {
	var before [2]progress
	for i, server := range twins {
		before[i], err = server.progress()
		if err != nil {
			break
		}
	}
	do()
	if err != nil {
		return efficiency, err
	}
	for i, server := range twins {
		after, err := server.progress()
		if err != nil {
			return efficiency, err
		}
		requests := after.requests - before[i].requests
		if requests == 0 {
			return efficiency, fmt.Errorf("%s had no load", server.address)
		}
		efficiency[i] = requests / (after.cpu - before[i].cpu) * 1e9
	}
	return efficiency, nil
}

func (b *bench) compareTwins(name string, one, other twin) error {
	unprofiled, err := measureTwins([2]twin{one, other}, func() { time.Sleep(profileDuration) })
	if err != nil {
		return err
	}
	// The rate is that of a whole core, so that a twin is traced for the same share of the time as in a real run.
	traffic := collect.Traffic{Rate: unprofiled[0], Outstanding: 64}
	var efficiencies, losses []float64
	for round := range b.rounds {
		// Each twin is profiled once per round, so that any difference between them cancels out.
		var meanRatio float64
		for _, twins := range [][2]twin{{one, other}, {other, one}} {
			recording := twins[0].recording
			measured, err := measureTwins(twins, func() {
				recording.Watch(context.Background(), profileDuration, traffic, time.Now())
			})
			files := recording.Files()
			hasProfiles := files["trace.out"] != nil && files["cpu.pprof"] != nil
			if err != nil || !hasProfiles {
				return fmt.Errorf("round %d lacks a profile, or: %v", round, err)
			}
			profiled, control := measured[0], measured[1]
			meanRatio += profiled / control / 2
			efficiencies = append(efficiencies, control)
		}
		losses = append(losses, 100*(1-meanRatio))
	}
	low, high := stats.MedianInterval(losses, 0.95)
	fmt.Printf("| %s | %s | %.1f%% | %.1f to %.1f | %.1f to %.1f |\n",
		name, stats.FormatNumber(stats.Median(efficiencies)),
		stats.Median(losses), low, high, slices.Min(losses), slices.Max(losses))
	return nil
}
