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
	live               int // bytes
	hashed             int // bytes, in each request
	pulses             int
	warmup, busy, idle time.Duration
}{
	"churn":  {4 << 20, 0, 1, 0, 4 * time.Second, 0},
	"pulses": {30 << 20, 0, 3, 0, time.Second, 1500 * time.Millisecond},
	"full":   {budget * 7 / 10, 128 << 10, 1, 3 * time.Second, 6 * time.Second, 0},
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

// cost is of a million requests, but for the peak.
type cost struct{ collector, seconds, peakMiB float64 }

// allocate serves made-up requests on every core: each builds some records, may hash, and replaces a few that are kept.
func allocate(name, setting string) {
	switch setting {
	case "fixed":
		debug.SetGCPercent(400)
		debug.SetMemoryLimit(budget * 9 / 10)
	case "governed":
		defer governor.Start(governor.Options{Budget: budget}).Stop()
	}
	w := workloads[name]
	kept := make([]atomic.Pointer[record], w.live/(4*256))
	for i := range kept {
		kept[i].Store(newRecords(4))
	}
	var requests atomic.Int64
	work := func(d time.Duration) {
		var workers sync.WaitGroup
		for range runtime.GOMAXPROCS(0) {
			workers.Go(func() {
				for began := time.Now(); time.Since(began) < d; requests.Add(1) {
					runtime.KeepAlive(newRecords(60))
					sha256.Sum256(hashed[:w.hashed])
					kept[rand.IntN(len(kept))].Store(newRecords(4))
				}
			})
		}
		workers.Wait()
	}
	work(w.warmup)
	requests.Store(0)
	before := collectorSeconds()
	for pulse := range w.pulses {
		time.Sleep(w.idle * time.Duration(min(pulse, 1)))
		work(w.busy)
	}
	millions := float64(requests.Load()) / 1e6
	fmt.Println((collectorSeconds()-before)/millions, float64(w.pulses)*w.busy.Seconds()/millions)
}

// collectorSeconds collects first, since only that brings the collector's figure up to date.
func collectorSeconds() float64 {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/cpu/classes/gc/total:cpu-seconds"}}
	metrics.Read(sample)
	return sample[0].Value.Float64()
}

func governorBench() error {
	fmt.Print("| Workload | GC CPU ÷ the default's | Throughput ÷ the default's | Throughput ÷ the fixed setting's | Highest RSS, MiB: default, fixed, governed |\n|---|---|---|---|---|\n")
	for _, name := range []string{"churn", "pulses", "full"} {
		costs, err := interleave([]string{"default", "fixed", "governed"}, func(setting string) (c cost, err error) {
			child := exec.Command(os.Args[0], "allocate", name, setting)
			output, err := child.Output()
			if err == nil {
				_, err = fmt.Sscan(string(output), &c.collector, &c.seconds)
				c.peakMiB = float64(child.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
			}
			return c, err
		})
		if err != nil {
			return err
		}
		peak := func(setting string) (most float64) {
			for _, c := range costs[setting] {
				most = max(most, c.peakMiB)
			}
			return most
		}
		ours := costs["governed"]
		against := func(setting string) string {
			return spread("%.2f", func(i int) float64 { return costs[setting][i].seconds / ours[i].seconds })
		}
		fmt.Printf("| %s | %s | %s | %s | %.0f, %.0f, %.0f |\n", name, spread("%.2f", func(i int) float64 {
			return ours[i].collector / costs["default"][i].collector
		}),
			against("default"), against("fixed"), peak("default"), peak("fixed"), peak("governed"))
	}
	return nil
}
