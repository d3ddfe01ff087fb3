//go:build linux

package main

import (
	"fmt"
	"math"
	"net/http"
	_ "net/http/pprof" // so that find's time includes its diagnosis
	"strings"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/demo"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/test/rig"
)

// knownServer has a capacity that follows from how it is built.
type knownServer struct {
	name     string
	capacity float64
	handler  func() http.HandlerFunc
}

var knownServers = []knownServer{
	{"8 workers × 20 ms", 400, func() http.HandlerFunc { return workers(8, 20*time.Millisecond) }},
	{"50 workers × 10 ms", 5000, func() http.HandlerFunc { return workers(50, 10*time.Millisecond) }},
}

// cpuServer has a nominal capacity. Its real one is lower by whatever the kernel and the hypervisor take.
var cpuServer = knownServer{
	"4 ms of CPU on one core", 250, func() http.HandlerFunc { return spinner(4 * time.Millisecond) },
}

// workers simulates a pool of count workers. It records when each becomes free, so that a goroutine that wakes late
// delays a response without costing capacity.
func workers(count int, serviceTime time.Duration) http.HandlerFunc {
	var mu sync.Mutex
	freeAt := make([]time.Time, count)
	next := 0
	return func(http.ResponseWriter, *http.Request) {
		mu.Lock()
		done := time.Now().Add(max(time.Until(freeAt[next]), 0) + serviceTime)
		freeAt[next] = done
		next = (next + 1) % count
		mu.Unlock()
		time.Sleep(time.Until(done))
	}
}

// spinner uses a fixed amount of CPU time for each request.
func spinner(serviceTime time.Duration) http.HandlerFunc {
	return func(http.ResponseWriter, *http.Request) {
		// A long gap between two clock readings is a preemption, so only the short gaps count as CPU time.
		for last, used := time.Now(), time.Duration(0); used < serviceTime; {
			now := time.Now()
			if gap := now.Sub(last); gap < 100*time.Microsecond {
				used += gap
			}
			last = now
		}
	}
}

// serveKnown serves until its standard input ends, as demo.Start expects.
func serveKnown(name string) error {
	for _, server := range append(knownServers, cpuServer) {
		if server.name == name {
			http.Handle("/work", server.handler())
		}
	}
	if handler := observedServers[name]; handler != nil {
		http.Handle("/", handler())
	}
	listener, err := demo.Listen()
	if err != nil {
		return err
	}
	if name == grpcServer {
		return serveGRPC(listener)
	}
	server := http.Server{Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	return server.Serve(listener)
}

// capacity runs find five times on each server of known capacity.
func (b *bench) capacity() error {
	fmt.Print("| Server | Capacity | Found, in five runs | Largest error | Longest run |\n|---|--:|---|--:|--:|\n")
	for _, server := range knownServers {
		if err := b.withServer(server.name, func(address string) error {
			return b.findFiveTimes(server, "http://"+address+"/work")
		}); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) findFiveTimes(server knownServer, url string) error {
	var found []string
	var maxError float64
	var longest time.Duration
	for range 5 {
		run, used, err := rig.RunBrunt(b.bruntCommand("find", url, "--slo", "p99<100ms,errors<1%"))
		if err != nil {
			return err
		}
		found = append(found, stats.FormatNumber(run.Capacity.Rate))
		maxError = max(maxError, math.Abs(run.Capacity.Rate/server.capacity-1))
		longest = max(longest, used.Wall)
	}
	fmt.Printf("| %s | %s | %s | %.1f%% | %.0f s |\n",
		server.name, stats.FormatNumber(server.capacity), strings.Join(found, " · "), maxError*100, longest.Seconds())
	return nil
}

// cpuCapacity compares each of five searches with the server's throughput under closed load just before and after it.
func (b *bench) cpuCapacity() error {
	return b.withServer(cpuServer.name, func(address string) error {
		url := "http://" + address + "/work"
		var throughputs []float64
		measure := func() error {
			run, _, err := rig.RunBrunt(b.bruntCommand("run", url, "-c", "4", "-d", "5s", "--no-observe"))
			if err == nil {
				throughputs = append(throughputs, run.Rate.OK)
			}
			return err
		}
		if err := measure(); err != nil {
			return err
		}
		fmt.Print("| Found | Throughput before and after | Error | Against the nominal capacity |\n|--:|--:|--:|--:|\n")
		for i := range 5 {
			run, _, err := rig.RunBrunt(b.bruntCommand("find", url, "--slo", "p99<100ms,errors<1%"))
			if err != nil {
				return err
			}
			if err := measure(); err != nil {
				return err
			}
			found := run.Capacity.Rate
			before, after := throughputs[i], throughputs[i+1]
			fmt.Printf("| %.0f | %.0f, %.0f | %+.1f%% | %+.1f%% |\n",
				found, before, after, 100*(2*found/(before+after)-1), 100*(found/cpuServer.capacity-1))
		}
		return nil
	})
}
