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

// unsteady has eight workers of 10 to 30 ms a request. Every second their speed changes at random, by about a tenth,
// and keeps part of the last change.
func unsteady() http.HandlerFunc {
	var mu sync.Mutex
	var level float64
	var changedAt time.Time
	busy := make(chan struct{}, 8)
	return func(http.ResponseWriter, *http.Request) {
		mu.Lock()
		if time.Since(changedAt) > time.Second {
			level, changedAt = 0.7*level+0.07*rand.NormFloat64(), time.Now()
		}
		seconds := (0.01 + 0.02*rand.Float64()) * math.Exp(level)
		mu.Unlock()
		busy <- struct{}{}
		time.Sleep(time.Duration(seconds * float64(time.Second)))
		<-busy
	}
}

// computedPages computes for WORK tenths of a millisecond a page, and for 60 ms a login.
func computedPages() http.HandlerFunc {
	page, login := spinner(time.Duration(setting("WORK", 100))*100*time.Microsecond), spinner(60*time.Millisecond)
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			login(w, r)
		} else {
			page(w, r)
		}
	}
}

// repeats runs find ten times on a noisy service, and counts the ranges that hold the median answer.
func (b *bench) repeats() error {
	url, server, err := tunable("unsteady")
	if err != nil {
		return err
	}
	var answers []*store.Capacity
	var rates []float64
	fmt.Print("| Found | Range | Conclusive | Time |\n|--:|---|---|--:|\n")
	for range 10 {
		run, took, err := b.experiment(append([]string{"find", url, "--no-observe", "--"}, server...)...)
		if err != nil {
			return err
		}
		c := run.Capacity
		answers, rates = append(answers, c), append(rates, c.Rate)
		fmt.Printf("| %g | %g to %g | %t | %.0f s |\n", c.Rate, c.Low, c.High, c.Conclusive, took.Seconds())
	}
	median, holding := stats.Median(rates), 0
	for _, c := range answers {
		if c.Low <= median && median <= c.High {
			holding++
		}
	}
	fmt.Printf("\n%d of the ranges hold the median, %g.\n", holding, median)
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

// doubling times ab on a B that does half of A's work, and holds A's capacity against the one that find gives it.
func (b *bench) doubling() error {
	url, server, err := tunable("pages")
	if err != nil {
		return err
	}
	if err := b.write("journey.yaml", fmt.Appendf(nil, loggedInJourney, strings.TrimSuffix(url, "/work"))); err != nil {
		return err
	}
	fmt.Print("| Target | Verdict | Change | Pairs | Time | A's capacity: `ab`, `find` | `find`'s time |\n|---|---|--:|--:|--:|--:|--:|\n")
	for _, c := range []struct{ name, target, slow, quick string }{
		{"A URL", url, "WORK=20", "WORK=10"},
		{"A journey", filepath.Join(b.dir, "journey.yaml"), "WORK=160", "WORK=80"},
	} {
		ab, change, took, err := b.sideBySide(c.target, commandLine([]string{c.slow}, server),
			commandLine([]string{c.quick}, server))
		if err != nil {
			return err
		}
		found, findTook, err := b.experiment(append([]string{"find", c.target, "--env", c.slow, "--"}, server...)...)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %s | %+.0f%% | %d | %.0f s | %.3g, %g (%+.0f%%) | %.0f s |\n", c.name, ab.Verdict, 100*change.Change, len(ab.Pairs),
			took.Seconds(), change.A, found.Capacity.Rate, 100*(change.A/found.Capacity.Rate-1), findTook.Seconds())
	}
	return nil
}
