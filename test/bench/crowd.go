//go:build linux

package main

import (
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

// crowd measures the analysis of a target with very many goroutines: by itself,
// as `brunt diagnose RUN` repeats it, and within the run.
func (b *bench) crowd() error {
	fmt.Print("| Target | Goroutines | Trace | Analysis, slowest of five | Its peak RSS | Peak RSS of the whole run | First finding |\n|---|--:|--:|--:|--:|--:|---|\n")
	for _, c := range []struct {
		server      string
		connections int
	}{{queueServer, crowdSize}, {busyServer, 64}} {
		if err := b.withServer(c.server, func(address string) error {
			run, err := b.weigh("run", "-c", strconv.Itoa(c.connections),
				"-d10s", "--warmup", "3s", "http://"+address+"/work")
			if err != nil {
				return err
			}
			trace, err := os.Stat(b.dir + "/runs/" + run.ID + "/loaded-trace.out")
			if err != nil {
				return err
			}
			var slowest time.Duration
			var peak, goroutines float64
			for range 5 {
				again, err := b.weigh("diagnose", run.ID)
				if err != nil {
					return err
				}
				slowest, peak, goroutines = max(slowest, again.Wall), max(peak, again.peak), again.Vitals.Goroutines
			}
			finding := "none"
			if len(run.Findings) > 0 {
				finding = run.Findings[0].ID
			}
			fmt.Printf("| %s | %s | %s | %.1f s | %s | %s | %s |\n", c.server, stats.FormatNumber(goroutines), stats.FormatBytes(float64(trace.Size())),
				slowest.Seconds(), stats.FormatBytes(peak), stats.FormatBytes(run.peak), finding)
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
