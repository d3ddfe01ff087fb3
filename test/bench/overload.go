//go:build linux

package main

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	health "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/brunt-dev/brunt/test/rig"
)

const (
	criticalPage = "/checkout"
	// onset is when the traffic changes, unless the case is a cold start.
	onset       = 3 * time.Second
	overloadFor = 15 * time.Second
	maxRounds   = 3
	// stagger is the time between the starts of trials that run together.
	stagger      = 1200 * time.Millisecond
	milliseconds = time.Millisecond
)

// front is what protects the backend: a proxy, or the kit's limiter in the backend's own process.
type front struct {
	name  string
	proxy *proxy
	// sharesCPU puts a process that never sleeps on the core of the proxy and the backend.
	sharesCPU bool
}

func (b *bench) fronts() []front {
	gateway := b.gateway("brunt-gateway", "", "}\n- {match: '/{backend}"+criticalPage+"', upstream: api, tier: P0")
	fronts := []front{{name: "gateway", proxy: &gateway}, {name: "kit/limiter"}}
	if installed("nginx") {
		fronts = append(fronts, front{name: "nginx", proxy: &nginx})
	}
	return append(fronts,
		front{name: "gateway, half the CPU", proxy: &gateway, sharesCPU: true},
		front{name: "kit/limiter, half the CPU", sharesCPU: true})
}

// runTrial starts a new backend and front, and sends them the traffic.
func (b *bench) runTrial(f front, seed uint64, traffic []trafficSpec) (requests []outcome, err error) {
	server := limitedBackend
	if f.proxy != nil {
		server = bareBackend
	}
	requests = schedule(seed, traffic)
	return requests, b.withServer(server, func(address string) error {
		origin := "http://" + address
		if f.proxy != nil {
			r, err := b.startProxy(*f.proxy, proxySetup{upstream: address, grpc: traffic[0].isGRPC()})
			if err != nil {
				return err
			}
			defer r.stop()
			origin = r.origin
		}
		return sendSchedule(origin, requests)
	})
}

// withCPUContention calls do. If sharesCPU is set, a busy loop competes for the server's core in the meantime.
func (b *bench) withCPUContention(sharesCPU bool, do func() error) error {
	if err := b.pinSelf(); err != nil {
		return err
	}
	if !sharesCPU {
		return do()
	}
	spinner := rig.Pinned(b.serverCore, "sh", "-c", "while :; do :; done")
	if err := spinner.Start(); err != nil {
		return err
	}
	defer spinner.Wait()
	defer spinner.Process.Kill()
	return do()
}

// trial is one case behind one front, in one round.
type trial struct {
	traffic  []trafficSpec
	front    front
	seed     uint64
	requests []outcome
}

// runTrials first runs the trials that have the CPU to themselves, and then those that share it. If together is set,
// the trials of each group run at the same time, which suits traffic that takes hardly any CPU.
func (b *bench) runTrials(trials []*trial, together bool) error {
	errs := make([]error, len(trials))
	for _, sharesCPU := range []bool{false, true} {
		err := b.withCPUContention(sharesCPU, func() error {
			var running sync.WaitGroup
			for i, t := range trials {
				if t.front.sharesCPU != sharesCPU {
					continue
				}
				running.Go(func() { t.requests, errs[i] = b.runTrial(t.front, t.seed, t.traffic) })
				// No two bursts should meet, and one may take most of a second to get through.
				time.Sleep(stagger)
				if !together {
					running.Wait()
				}
			}
			running.Wait()
			return errors.Join(errs...)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// cellFormat turns the rounds of one case behind one front into a cell of the table.
type cellFormat func(row int, rounds [][]outcome) string

// trafficCase is a row of a table.
type trafficCase struct {
	name    string
	traffic []trafficSpec
}

// tabulate runs every case behind every front, and prints a row for each case.
func (b *bench) tabulate(cases []trafficCase, fronts []front, together bool, cell cellFormat) error {
	// Each element holds the rounds of one cell. The cells are in row order.
	cells := make([][][]outcome, len(cases)*len(fronts))
	for round := range min(b.rounds, maxRounds) {
		var trials []*trial
		for _, c := range cases {
			for _, f := range fronts {
				trials = append(trials, &trial{traffic: c.traffic, front: f, seed: uint64(round)})
			}
		}
		if err := b.runTrials(trials, together); err != nil {
			return err
		}
		for i, t := range trials {
			cells[i] = append(cells[i], t.requests)
		}
	}
	printTrafficTable(cases, fronts, cells, cell)
	return nil
}

func printTrafficTable(cases []trafficCase, fronts []front, cells [][][]outcome, cell cellFormat) {
	fmt.Print("| Case |")
	for _, f := range fronts {
		fmt.Printf(" %s |", f.name)
	}
	fmt.Printf("\n|---|%s\n", strings.Repeat("--:|", len(fronts)))
	for row, c := range cases {
		fmt.Printf("| %s |", c.name)
		for column := range fronts {
			fmt.Printf(" %s |", cell(row, cells[row*len(fronts)+column]))
		}
		fmt.Println()
	}
	fmt.Println()
}

func isServed(r outcome) bool { return r.status == http.StatusOK }

func count(requests []outcome, match func(outcome) bool) float64 {
	var matches float64
	for _, r := range requests {
		if match(r) {
			matches++
		}
	}
	return matches
}

// gatewayHealthy sends a backend of unlimited capacity the kinds of traffic that a limiter may mistake for an overload.
func (b *bench) gatewayHealthy() error {
	const end, timeout = 12 * time.Second, 30 * time.Second
	quick := trafficSpec{path: "/items", to: end, rate: 60, takes: 20 * milliseconds, timeout: time.Second}
	before := quick
	before.to = onset
	slow := trafficSpec{
		path: quick.path, from: onset, to: end, rate: 60, takes: 2 * time.Second, timeout: 5 * time.Second,
	}
	polls := trafficSpec{path: "/poll", from: onset, burst: 100, takes: 25 * time.Second, timeout: timeout}
	reports := trafficSpec{path: "/report", from: onset, burst: 300, takes: 2 * time.Second, timeout: timeout}
	hiddenReports := reports
	hiddenReports.path = quick.path
	unary := quick
	unary.path = health.Health_Check_FullMethodName
	watches := polls
	watches.path = health.Health_Watch_FullMethodName
	failing := trafficSpec{path: "/fail", to: end, rate: 20, timeout: time.Second}
	cases := []trafficCase{
		{"Calls go from 20 ms to 2 s, at 60 a second", []trafficSpec{before, slow}},
		{"100 polls of 25 s begin after light traffic", []trafficSpec{quick, polls}},
		{"The same, as gRPC calls and watches", []trafficSpec{unary, watches}},
		{"300 reports of 2 s at once", []trafficSpec{quick, reports}},
		{"The same, on the path of the quick calls", []trafficSpec{quick, hiddenReports}},
		{"One client gets 500s on one path, 20 a second", []trafficSpec{quick, failing}},
	}
	return b.tabulate(cases, b.fronts(), true, func(_ int, rounds [][]outcome) string {
		return healthyCell(rounds, onset+3*slow.takes)
	})
}

// healthyCell formats the worst round's share of calls served, the longest added delay, and the longest added delay of
// the calls that were due at settledAt or later.
func healthyCell(rounds [][]outcome, settledAt time.Duration) string {
	served := 1.0
	var maxDelay, maxSettledDelay time.Duration
	for _, requests := range rounds {
		requests = slices.DeleteFunc(requests, func(r outcome) bool { return r.path == "/fail" })
		served = min(served, count(requests, isServed)/float64(len(requests)))
		for _, request := range requests {
			delay := request.latency - request.takes
			maxDelay = max(maxDelay, delay)
			if request.due >= settledAt {
				maxSettledDelay = max(maxSettledDelay, delay)
			}
		}
	}
	return fmt.Sprintf("%.1f%%; %d, %d ms", 100*served, maxDelay.Milliseconds(), maxSettledDelay.Milliseconds())
}

// gatewayOverload offers a pool three times its capacity.
func (b *bench) gatewayOverload() error { return b.overload("pool", b.fronts()) }

// gatewaySteep does the same to a backend whose latency grows with the square of its load.
func (b *bench) gatewaySteep() error {
	return b.overload("steep", slices.DeleteFunc(b.fronts(), func(f front) bool { return f.sharesCPU }))
}

// overload offers a backend three times its capacity, from a cold start and after a warm-up. A sixth of the calls are
// critical.
func (b *bench) overload(backend string, fronts []front) error {
	cases := []struct{ takes, timeout time.Duration }{
		{30 * milliseconds, 500 * milliseconds},
		{300 * milliseconds, time.Second},
	}
	for _, c := range cases {
		capacity := poolWorkers / c.takes.Seconds()
		trafficFrom := func(from time.Duration) []trafficSpec {
			warmUp := trafficSpec{
				path:    "/" + backend + "/browse",
				to:      from,
				rate:    capacity / 2,
				takes:   c.takes,
				timeout: c.timeout,
			}
			normal := warmUp
			normal.from = from
			normal.to = from + overloadFor
			normal.rate = 2.5 * capacity
			critical := normal
			critical.path = "/" + backend + criticalPage
			critical.rate = capacity / 2
			return []trafficSpec{warmUp, normal, critical}
		}
		name := fmt.Sprintf("Calls of %s, clients that wait %s, ", c.takes, c.timeout)
		rows := []trafficCase{{name + "cold", trafficFrom(0)}, {name + "warm", trafficFrom(onset)}}
		onsets := []time.Duration{0, onset}
		cell := func(row int, rounds [][]outcome) string { return overloadCell(rounds, onsets[row], capacity) }
		isLight := capacity < 100
		err := b.tabulate(rows, fronts, isLight, cell)
		if err != nil {
			return err
		}
	}
	return nil
}

// overloadCell formats two results of an overload that began at from, each from its worst round. The first is the
// goodput as a share of capacity. The second is the share of critical calls served, after the first two seconds.
func overloadCell(rounds [][]outcome, from time.Duration, capacity float64) string {
	goodput, critical := math.Inf(1), 1.0
	for _, requests := range rounds {
		timely := count(requests, func(r outcome) bool { return r.due >= from && isServed(r) })
		goodput = min(goodput, timely/overloadFor.Seconds()/capacity)
		isCritical := func(r outcome) bool {
			return strings.HasSuffix(r.path, criticalPage) && r.due >= from+2*time.Second
		}
		servedCritical := count(requests, func(r outcome) bool { return isCritical(r) && isServed(r) })
		critical = min(critical, servedCritical/count(requests, isCritical))
	}
	return fmt.Sprintf("%.1f%%; P0 %.1f%%", 100*goodput, 100*critical)
}
