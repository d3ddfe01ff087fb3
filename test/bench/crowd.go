//go:build linux

package main

import (
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

// crowd measures what it costs to diagnose a service with very many goroutines, both as part of a run and when
// `brunt diagnose RUN` repeats the analysis.
func (b *bench) crowd() error {
	cases := []struct {
		server      string
		connections int
	}{
		{queueServer, largeCount},
		{busyServer, 64},
	}
	fmt.Print("| Target | Goroutines | Trace | Analysis, slowest of five | Its peak RSS | Peak RSS of the whole run | First finding |\n|---|--:|--:|--:|--:|--:|---|\n")
	for _, c := range cases {
		err := b.withServer(c.server, func(address string) error {
			return b.measureDiagnosis(c.server, address, c.connections)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) measureDiagnosis(server, address string, connections int) error {
	url := "http://" + address + "/work"
	run, err := b.runWithPeakRSS("run", "-c", strconv.Itoa(connections), "-d10s", "--warmup", "3s", url)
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
		diagnosis, err := b.runWithPeakRSS("diagnose", run.ID)
		if err != nil {
			return err
		}
		slowest = max(slowest, diagnosis.Wall)
		peak = max(peak, diagnosis.peak)
		goroutines = diagnosis.Vitals.Goroutines
	}
	finding := "none"
	if len(run.Findings) > 0 {
		finding = run.Findings[0].ID
	}
	fmt.Printf("| %s | %s | %s | %.1f s | %s | %s | %s |\n",
		server, stats.FormatNumber(goroutines), stats.FormatBytes(float64(trace.Size())),
		slowest.Seconds(), stats.FormatBytes(peak), stats.FormatBytes(run.peak), finding)
	return nil
}
