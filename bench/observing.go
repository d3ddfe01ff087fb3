//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/brunt-dev/brunt/internal/demo"
	"github.com/brunt-dev/brunt/internal/observe"
	"github.com/brunt-dev/brunt/internal/stats"
)

const (
	emptyServer = "an empty handler"
	jsonServer  = "a handler that encodes 100 records"
	queueServer = "15,000 requests queued at a semaphore"
	busyServer  = "15,000 goroutines that each wake ten times a second"
	crowdSize   = 15_000
)

var observedServers = map[string]func() http.HandlerFunc{
	emptyServer: func() http.HandlerFunc { return counted(func(http.ResponseWriter, *http.Request) {}) },
	jsonServer: func() http.HandlerFunc {
		type record struct {
			ID    int
			Name  string
			Score float64
		}
		return counted(func(w http.ResponseWriter, _ *http.Request) {
			records := make([]record, 100)
			for i := range records {
				records[i] = record{i, "member " + strconv.Itoa(i), float64(i) / 7}
			}
			json.NewEncoder(w).Encode(records)
		})
	},
	queueServer: func() http.HandlerFunc {
		slots := make(chan struct{}, 50)
		return func(http.ResponseWriter, *http.Request) {
			slots <- struct{}{}
			time.Sleep(5 * time.Millisecond)
			<-slots
		}
	},
	busyServer: func() http.HandlerFunc {
		for range crowdSize {
			go func() {
				for range time.Tick(100 * time.Millisecond) {
				}
			}()
		}
		return func(http.ResponseWriter, *http.Request) {}
	},
}

// counted also serves the number of requests so far, at /count.
func counted(handler http.HandlerFunc) http.HandlerFunc {
	var served atomic.Int64
	http.HandleFunc("/count", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, served.Load()) })
	return func(w http.ResponseWriter, r *http.Request) {
		handler(w, r)
		served.Add(1)
	}
}

func (b *bench) withServer(name string, do func(address string) error) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	address, stop, err := demo.Start(pinned(b.serverCore, self, "-serve", name))
	if err != nil {
		return err
	}
	defer stop()
	return do(address)
}

// overhead keeps a server saturated, and compares the seconds in which it is
// profiled as a run does it with as many in which it isn't.
func (b *bench) overhead() error {
	const window = 3 * time.Second
	// What reads the profiles runs where brunt would.
	if err := exec.Command("taskset", "-a", "-p", "-c", strconv.Itoa(b.generatorCore), strconv.Itoa(os.Getpid())).Run(); err != nil {
		return err
	}
	fmt.Printf("| Server | Requests a second | Lost while profiled, median of %d pairs | 95%% interval | Range |\n|---|--:|--:|--:|--:|\n", b.rounds)
	for _, name := range []string{emptyServer, jsonServer} {
		if err := b.withServer(name, func(address string) error {
			generator := b.bruntCommand("run", "-c64", "-d", (time.Duration(b.rounds+2) * 3 * window).String(), "--no-observe", "http://"+address+"/work")
			if err := generator.Start(); err != nil {
				return err
			}
			defer generator.Wait()
			defer generator.Process.Kill()
			source, _ := observe.NewSource(address, observe.Access{})
			rest := func() { time.Sleep(window) }
			usual := rateDuring(address, rest)
			recording := observe.Subject{Pprof: source}.Begin(context.Background(), func() uint64 { return 0 })
			watch := func() { recording.Watch(context.Background(), window, usual, time.Now()) }
			var rates, losses []float64
			for round := range b.rounds {
				var with, without float64
				if round%2 == 0 {
					without, with = rateDuring(address, rest), rateDuring(address, watch)
				} else {
					with, without = rateDuring(address, watch), rateDuring(address, rest)
				}
				if with == 0 || without == 0 || recording.Files()["trace.out"] == nil || recording.Files()["cpu.pprof"] == nil {
					return fmt.Errorf("round %d had no load, or lacks a profile", round)
				}
				rates, losses = append(rates, without), append(losses, 100*(1-with/without))
			}
			low, high := stats.MedianInterval(losses, 0.95)
			fmt.Printf("| %s | %s | %.1f%% | %.1f to %.1f | %.1f to %.1f |\n", name, stats.FormatNumber(stats.Median(rates)), stats.Median(losses), low, high, slices.Min(losses), slices.Max(losses))
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// rateDuring is zero if the server can't be asked.
func rateDuring(address string, spell func()) float64 {
	count := func() (n float64, at time.Time) {
		if reply, err := http.Get("http://" + address + "/count"); err == nil {
			text, _ := io.ReadAll(reply.Body)
			reply.Body.Close()
			n, _ = strconv.ParseFloat(string(text), 64)
		}
		return n, time.Now()
	}
	before, from := count()
	spell()
	after, to := count()
	return max(after-before, 0) / to.Sub(from).Seconds()
}

// crowd measures the analysis of a target with very many goroutines: by itself,
// as `brunt diagnose RUN` repeats it, and within the run.
func (b *bench) crowd() error {
	fmt.Print("| Target | Goroutines | Trace | Analysis, slowest of five | Its peak RSS | Peak RSS of the whole run | First finding |\n|---|--:|--:|--:|--:|--:|---|\n")
	for _, c := range []struct {
		server      string
		connections int
	}{{queueServer, crowdSize}, {busyServer, 64}} {
		if err := b.withServer(c.server, func(address string) error {
			loading := b.bruntCommand("run", "-c", strconv.Itoa(c.connections), "-d10s", "--warmup", "3s", "http://"+address+"/work")
			run, _, err := runBrunt(loading)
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
				analysing := b.bruntCommand("diagnose", run.ID)
				again, used, err := runBrunt(analysing)
				if err != nil {
					return err
				}
				slowest, peak, goroutines = max(slowest, used.wall), max(peak, peakRSS(analysing)), again.Vitals.Goroutines
			}
			finding := "none"
			if len(run.Findings) > 0 {
				finding = run.Findings[0].ID
			}
			fmt.Printf("| %s | %s | %s | %.1f s | %s | %s | %s |\n", c.server, stats.FormatNumber(goroutines), stats.FormatBytes(float64(trace.Size())),
				slowest.Seconds(), stats.FormatBytes(peak), stats.FormatBytes(peakRSS(loading)), finding)
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func peakRSS(finished *exec.Cmd) float64 {
	return 1024 * float64(finished.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
}
