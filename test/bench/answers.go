//go:build linux

package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// unsteady has eight workers that take 10 to 30 ms per request. Their speed changes at random every second, by about
// 10%, and part of each change carries over to the next second.
func unsteady() http.HandlerFunc {
	var mu sync.Mutex
	var logSlowdown float64
	var changedAt time.Time
	busy := make(chan struct{}, 8)
	return func(http.ResponseWriter, *http.Request) {
		mu.Lock()
		if time.Since(changedAt) > time.Second {
			logSlowdown = 0.7*logSlowdown + 0.07*rand.NormFloat64()
			changedAt = time.Now()
		}
		seconds := (0.01 + 0.02*rand.Float64()) * math.Exp(logSlowdown)
		mu.Unlock()
		busy <- struct{}{}
		time.Sleep(time.Duration(seconds * float64(time.Second)))
		<-busy
	}
}

// computedPages computes for WORK tenths of a millisecond a page, and for 60 ms a login.
func computedPages() http.HandlerFunc {
	page := spinner(time.Duration(envInt("WORK", 100)) * 100 * time.Microsecond)
	login := spinner(60 * time.Millisecond)
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			login(w, r)
		} else {
			page(w, r)
		}
	}
}

// repeats runs find ten times on a noisy service, and counts the reported ranges that contain the median result.
func (b *bench) repeats() error {
	url, server, err := tunableCommand("unsteady")
	if err != nil {
		return err
	}
	var capacities []*store.Capacity
	var rates []float64
	fmt.Print("| Found | Range | Conclusive | Time |\n|--:|---|---|--:|\n")
	for range 10 {
		run, took, err := b.experiment(append([]string{"find", url, "--no-observe", "--"}, server...)...)
		if err != nil {
			return err
		}
		found := run.Capacity
		capacities = append(capacities, found)
		rates = append(rates, found.Rate)
		fmt.Printf("| %g | %g to %g | %t | %.0f s |\n",
			found.Rate, found.Low, found.High, found.Conclusive, took.Seconds())
	}
	median := stats.Median(rates)
	containing := 0
	for _, found := range capacities {
		if found.Low <= median && median <= found.High {
			containing++
		}
	}
	fmt.Printf("\n%d of the ranges hold the median, %g.\n", containing, median)
	return nil
}

const loggedInJourney = `base: %s
users: 50
setup:
  - post: /work
flows:
  - {name: browse, weight: 3, steps: [{get: /work}, {get: /work}]}
  - {name: buy, steps: [{get: /work}, {get: /work}, {get: /work}, {get: /work}, {get: /work}]}
`

// doubling times ab when B does half of A's work, and compares ab's capacity for A with the one that find reports.
func (b *bench) doubling() error {
	url, server, err := tunableCommand("pages")
	if err != nil {
		return err
	}
	origin := strings.TrimSuffix(url, "/work")
	if err := b.write("journey.yaml", fmt.Appendf(nil, loggedInJourney, origin)); err != nil {
		return err
	}
	cases := []struct{ name, target, slowEnv, fastEnv string }{
		{"A URL", url, "WORK=20", "WORK=10"},
		{"A journey", filepath.Join(b.dir, "journey.yaml"), "WORK=160", "WORK=80"},
	}
	fmt.Print("| Target | Verdict | Change | Pairs | Time | A's capacity: `ab`, `find` | `find`'s time |\n|---|---|--:|--:|--:|--:|--:|\n")
	for _, c := range cases {
		slow := commandLine([]string{c.slowEnv}, server)
		fast := commandLine([]string{c.fastEnv}, server)
		ab, change, abTook, err := b.runAB(c.target, slow, fast)
		if err != nil {
			return err
		}
		found, findTook, err := b.experiment(append([]string{"find", c.target, "--env", c.slowEnv, "--"}, server...)...)
		if err != nil {
			return err
		}
		percentApart := 100 * (change.A/found.Capacity.Rate - 1)
		fmt.Printf("| %s | %s | %+.0f%% | %d | %.0f s | %.3g, %g (%+.0f%%) | %.0f s |\n",
			c.name, ab.Verdict, 100*change.Change, len(ab.Pairs), abTook.Seconds(),
			change.A, found.Capacity.Rate, percentApart, findTook.Seconds())
	}
	return nil
}
