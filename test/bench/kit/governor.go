//go:build linux

package main

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/brunt-dev/brunt/kit/governor"
)

const budget = 512 << 20

var workloads = map[string]struct {
	liveBytes          int
	hashedBytes        int // per request
	pulses             int
	warmup, busy, idle time.Duration
}{
	"churn":  {liveBytes: 4 << 20, pulses: 1, busy: 4 * time.Second},
	"pulses": {liveBytes: 30 << 20, pulses: 3, busy: time.Second, idle: 1500 * time.Millisecond},
	"full": {
		liveBytes: budget * 7 / 10, hashedBytes: 128 << 10, pulses: 1, warmup: 3 * time.Second, busy: 6 * time.Second,
	},
}

// record is 256 bytes with its text.
type record struct {
	next *record
	text []byte
}

func newRecords(n int) (first *record) {
	for range n {
		first = &record{first, make([]byte, 224)}
		first.text[n%224]++
	}
	return first
}

// cost has the garbage collector's CPU seconds and the elapsed seconds per million requests, and the peak RSS.
type cost struct{ collector, seconds, peakMiB float64 }

// allocate runs in a child process, and simulates requests on every core. Each request builds some records, may hash,
// and replaces a few retained records. It prints the first two fields of a cost.
func allocate(name, setting string) {
	switch setting {
	case "fixed":
		debug.SetGCPercent(400)
		debug.SetMemoryLimit(budget * 9 / 10)
	case "governed":
		defer governor.Start(governor.Options{Budget: budget}).Stop()
	}
	workload := workloads[name]
	retained := make([]atomic.Pointer[record], workload.liveBytes/(4*256))
	for i := range retained {
		retained[i].Store(newRecords(4))
	}
	var requests atomic.Int64
	work := func(duration time.Duration) {
		var workers sync.WaitGroup
		for range runtime.GOMAXPROCS(0) {
			workers.Go(func() {
				for began := time.Now(); time.Since(began) < duration; requests.Add(1) {
					runtime.KeepAlive(newRecords(60))
					sha256.Sum256(hashInput[:workload.hashedBytes])
					retained[rand.IntN(len(retained))].Store(newRecords(4))
				}
			})
		}
		workers.Wait()
	}
	work(workload.warmup)
	requests.Store(0)
	before := collectorSeconds()
	for pulse := range workload.pulses {
		if pulse > 0 {
			time.Sleep(workload.idle)
		}
		work(workload.busy)
	}
	millions := float64(requests.Load()) / 1e6
	gcSeconds := collectorSeconds() - before
	busySeconds := float64(workload.pulses) * workload.busy.Seconds()
	fmt.Println(gcSeconds/millions, busySeconds/millions)
}

// collectorSeconds returns the garbage collector's CPU time. It collects first, because only that updates the metric.
func collectorSeconds() float64 {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/cpu/classes/gc/total:cpu-seconds"}}
	metrics.Read(sample)
	return sample[0].Value.Float64()
}

func governorBench() error {
	fmt.Print("| Workload | GC CPU ÷ the default's | Throughput ÷ the default's | Throughput ÷ the fixed setting's | Highest RSS, MiB: default, fixed, governed |\n|---|---|---|---|---|\n")
	for _, workload := range []string{"churn", "pulses", "full"} {
		costs, err := interleave([]string{"default", "fixed", "governed"}, func(setting string) (cost, error) {
			return measureAllocation(workload, setting)
		})
		if err != nil {
			return err
		}
		printGovernorRow(workload, costs)
	}
	return nil
}

func measureAllocation(workload, setting string) (result cost, err error) {
	child := exec.Command(os.Args[0], "allocate", workload, setting)
	output, err := child.Output()
	if err != nil {
		return result, err
	}
	result.peakMiB = float64(child.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	_, err = fmt.Sscan(string(output), &result.collector, &result.seconds)
	return result, err
}

func printGovernorRow(workload string, costs map[string][]cost) {
	governed := costs["governed"]
	gcRatio := spread("%.2f", func(round int) float64 {
		return governed[round].collector / costs["default"][round].collector
	})
	speedupOver := func(setting string) string {
		return spread("%.2f", func(round int) float64 {
			return costs[setting][round].seconds / governed[round].seconds
		})
	}
	peak := func(setting string) (highest float64) {
		for _, result := range costs[setting] {
			highest = max(highest, result.peakMiB)
		}
		return highest
	}
	fmt.Printf("| %s | %s | %s | %s | %.0f, %.0f, %.0f |\n", workload, gcRatio,
		speedupOver("default"), speedupOver("fixed"), peak("default"), peak("fixed"), peak("governed"))
}
