//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/test/rig"
)

// measuredRun is a run of brunt, with its peak RSS in bytes.
type measuredRun struct {
	*store.Run
	rig.Usage
	peak float64
}

// trackPeakRSS changes command to start brunt through GNU time. The kernel starts a child's peak RSS at that of its
// parent, and GNU time is small whereas this process is about as large as brunt. Call peak after the command has ended.
func (b *bench) trackPeakRSS(command *exec.Cmd, file string) (peak func() (bytes float64, err error)) {
	command.Args = slices.Insert(command.Args, slices.Index(command.Args, b.brunt), "time", "-f", "%M", "-o", file)
	return func() (bytes float64, err error) {
		kibibytes, err := os.ReadFile(file)
		if err == nil {
			_, err = fmt.Sscan(string(kibibytes), &bytes)
		}
		return bytes * 1024, err
	}
}

func (b *bench) runWithPeakRSS(arguments ...string) (measured measuredRun, err error) {
	command := b.bruntCommand(arguments...)
	peak := b.trackPeakRSS(command, filepath.Join(b.dir, "peak"))
	measured.Run, measured.Usage, err = rig.RunBrunt(command)
	if err == nil {
		measured.peak, err = peak()
	}
	return measured, err
}

// memory gives the peak RSS of a run, and of one with ten times the requests.
func (b *bench) memory() error {
	return b.withNginx("", func(origin string) error {
		fmt.Print("| Requests | Peak RSS |\n|--:|--:|\n")
		for _, requests := range []int{300_000, 3_000_000} {
			run, err := b.runWithPeakRSS("run", "-t1", "-c64", "-n", fmt.Sprint(requests), origin+"/small")
			if err != nil {
				return err
			}
			fmt.Printf("| %s | %s |\n", stats.FormatNumber(float64(run.Requests.OK)), stats.FormatBytes(run.peak))
		}
		return nil
	})
}

// pacer measures how late the open model starts requests.
func (b *bench) pacer() error {
	return b.withNginx("", func(origin string) error {
		fmt.Print("| Rate | Lag p50 | Lag p99 | Lag p99.9 |\n|--:|--:|--:|--:|\n")
		for _, rate := range []string{"100", "1k", "10k", "40k"} {
			command := b.bruntCommand("run", "-t1", "-R", rate, "-d10s", "--warmup=1s", origin+"/small")
			run, _, err := rig.RunBrunt(command)
			if err != nil {
				return err
			}
			lag := run.Generator.Lag
			fmt.Printf("| %s/s | %.0f µs | %.0f µs | %.0f µs |\n", rate, *lag.P50*1e3, *lag.P99*1e3, *lag.P999*1e3)
		}
		return nil
	})
}
