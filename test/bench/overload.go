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

// front is what stands before the backend: a proxy, or else the kit's limiter in the backend's own process.
type front struct {
	name  string
	proxy *proxy
	// crowded puts a process that never sleeps on the core of the proxy and the backend.
	crowded bool
}

func (b *bench) fronts() []front {
	gateway := b.gateway("brunt-gateway", "", "}\n- {match: '/{backend}"+criticalPage+"', upstream: api, tier: P0")
	fronts := []front{{name: "gateway", proxy: &gateway}, {name: "kit/limiter"}}
	if installed("nginx") {
		fronts = append(fronts, front{name: "nginx", proxy: &nginx})
	}
	return append(fronts, front{"gateway, half the CPU", &gateway, true}, front{"kit/limiter, half the CPU", nil, true})
}

// offer starts a new backend and front, and sends them the traffic.
func (b *bench) offer(f front, seed uint64, traffic []calls) (requests []outcome, err error) {
	server := limitedBackend
	if f.proxy != nil {
		server = bareBackend
	}
	requests = schedule(seed, traffic)
	return requests, b.withServer(server, func(address string) error {
		origin := "http://" + address
		if f.proxy != nil {
			r, err := b.startProxy(*f.proxy, setup{upstream: address, grpc: traffic[0].isGRPC()})
			if err != nil {
				return err
			}
			defer r.stop()
			origin = r.origin
		}
		return play(origin, requests)
	})
}

// withCrowding runs do, beside a process that takes all it can of the server's core if crowded is set.
func (b *bench) withCrowding(crowded bool, do func() error) error {
	if err := b.pinSelf(); err != nil {
		return err
	}
	if !crowded {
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
	traffic  []calls
	front    front
	seed     uint64
	requests []outcome
}

// runTrials first runs the trials that have the CPU to themselves, and then those that share it. If together is set,
// the trials of each group run at the same time, which suits traffic that takes hardly any CPU.
func (b *bench) runTrials(trials []*trial, together bool) error {
	errs := make([]error, len(trials))
	for _, crowded := range []bool{false, true} {
		err := b.withCrowding(crowded, func() error {
			var running sync.WaitGroup
			for i, t := range trials {
				if t.front.crowded != crowded {
					continue
				}
				running.Go(func() { t.requests, errs[i] = b.offer(t.front, t.seed, t.traffic) })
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
	traffic []calls
}

// tabulate runs every case behind every front, and prints a row for each case.
func (b *bench) tabulate(cases []trafficCase, fronts []front, together bool, cell cellFormat) error {
	// This has the rounds of each cell, row by row.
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
	return nil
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

// gatewayHealthy offers a backend with no limit the kinds of traffic that a limiter may mistake for an overload. A cell
// has the worst round's share of calls served, the longest added delay, and the longest from three call durations on.
func (b *bench) gatewayHealthy() error {
	const end, patience = 12 * time.Second, 30 * time.Second
	quick := calls{path: "/items", to: end, rate: 60, takes: 20 * milliseconds, patience: time.Second}
	before := quick
	before.to = onset
	slow := calls{path: quick.path, from: onset, to: end, rate: 60, takes: 2 * time.Second, patience: 5 * time.Second}
	polls := calls{path: "/poll", from: onset, burst: 100, takes: 25 * time.Second, patience: patience}
	reports := calls{path: "/report", from: onset, burst: 300, takes: 2 * time.Second, patience: patience}
	hiddenReports := reports
	hiddenReports.path = quick.path
	unary, watches := quick, polls
	unary.path, watches.path = health.Health_Check_FullMethodName, health.Health_Watch_FullMethodName
	failing := calls{path: "/fail", to: end, rate: 20, patience: time.Second}
	cases := []trafficCase{
		{"Calls go from 20 ms to 2 s, at 60 a second", []calls{before, slow}},
		{"100 polls of 25 s begin after light traffic", []calls{quick, polls}},
		{"The same, as gRPC calls and watches", []calls{unary, watches}},
		{"300 reports of 2 s at once", []calls{quick, reports}},
		{"The same, on the path of the quick calls", []calls{quick, hiddenReports}},
		{"One client gets 500s on one path, 20 a second", []calls{quick, failing}},
	}
	return b.tabulate(cases, b.fronts(), true, func(_ int, rounds [][]outcome) string {
		served := 1.0
		var longest, lasting time.Duration
		for _, requests := range rounds {
			requests = slices.DeleteFunc(requests, func(r outcome) bool { return r.path == "/fail" })
			served = min(served, count(requests, isServed)/float64(len(requests)))
			for _, r := range requests {
				longest = max(longest, r.latency-r.takes)
				if r.due >= onset+3*slow.takes {
					lasting = max(lasting, r.latency-r.takes)
				}
			}
		}
		return fmt.Sprintf("%.1f%%; %d, %d ms", 100*served, longest.Milliseconds(), lasting.Milliseconds())
	})
}

// gatewayOverload offers a pool three times its capacity.
func (b *bench) gatewayOverload() error { return b.overload("pool", b.fronts()) }

// gatewaySteep does the same to a backend whose latency grows with the square of its load.
func (b *bench) gatewaySteep() error {
	return b.overload("steep", slices.DeleteFunc(b.fronts(), func(f front) bool { return f.crowded }))
}

// overload makes a sixth of the calls critical. A cell has the worst round's timely responses as a share of the
// capacity, from the first second, and its share of critical calls from the third.
func (b *bench) overload(backend string, fronts []front) error {
	cases := []struct{ takes, patience time.Duration }{
		{30 * milliseconds, 500 * milliseconds},
		{300 * milliseconds, time.Second},
	}
	for _, c := range cases {
		capacity := poolWorkers / c.takes.Seconds()
		trafficFrom := func(from time.Duration) []calls {
			warmUp := calls{
				path:     "/" + backend + "/browse",
				to:       from,
				rate:     capacity / 2,
				takes:    c.takes,
				patience: c.patience,
			}
			normal := warmUp
			normal.from, normal.to, normal.rate = from, from+overloadFor, 2.5*capacity
			critical := normal
			critical.path, critical.rate = "/"+backend+criticalPage, capacity/2
			return []calls{warmUp, normal, critical}
		}
		name := fmt.Sprintf("Calls of %s, clients that wait %s, ", c.takes, c.patience)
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
