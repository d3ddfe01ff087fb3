//go:build linux

package main

import (
	"fmt"

	"github.com/brunt-dev/brunt/bench/rig"
	"github.com/brunt-dev/brunt/internal/stats"
)

// memory gives the peak RSS of a run, and of one with ten times the requests.
func (b *bench) memory() error {
	return b.withNginx("", func(origin string) error {
		fmt.Print("| Requests | Peak RSS |\n|--:|--:|\n")
		for _, requests := range []int{300_000, 3_000_000} {
			command := b.bruntCommand("run", "-t1", "-c64", "-n", fmt.Sprint(requests), origin+"/small")
			if _, _, err := rig.RunBrunt(command); err != nil {
				return err
			}
			fmt.Printf("| %s | %s |\n", stats.FormatNumber(float64(requests)), stats.FormatBytes(peakRSS(command)))
		}
		return nil
	})
}

// pacer gives how late the open model starts requests.
func (b *bench) pacer() error {
	return b.withNginx("", func(origin string) error {
		fmt.Print("| Rate | Lag p50 | Lag p99 | Lag p99.9 |\n|--:|--:|--:|--:|\n")
		for _, rate := range []string{"100", "1k", "10k", "40k"} {
			run, _, err := rig.RunBrunt(b.bruntCommand("run", "-t1", "-R", rate, "-d10s", "--warmup=1s", origin+"/small"))
			if err != nil {
				return err
			}
			lag := run.Generator.Lag
			fmt.Printf("| %s/s | %.0f µs | %.0f µs | %.0f µs |\n", rate, *lag.P50*1e3, *lag.P99*1e3, *lag.P999*1e3)
		}
		return nil
	})
}
