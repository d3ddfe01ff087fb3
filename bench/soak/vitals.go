//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/brunt-dev/brunt/bench/rig"
	"github.com/brunt-dev/brunt/bench/soak/sweep"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/kit/probe"
)

// periods is how many equal parts a soak is judged in. The first is for warming up.
const periods = 5

// vitals is one reading, in the order of signs.
type vitals [4]float64

const goroutines, descriptors = 2, 3 // in vitals

var signs = [len(vitals{})]struct {
	name  string
	floor float64 // the quantile that it falls back to
	slack float64 // growth that is level, beyond a tenth
	show  func(float64) string
}{
	{"RSS", 0, 4 << 20, stats.FormatBytes}, // memory is at its floor only just after a sweep
	{"Live heap", 0, 2 << 20, stats.FormatBytes},
	{"Goroutines", 0.25, 10, stats.FormatNumber},
	{"Descriptors", 0.25, 10, stats.FormatNumber},
}

// patient is a process that is watched.
type patient struct {
	name    string
	pid     int
	runtime func() (liveBytes, goroutines float64, err error)
}

func (p patient) read() (vitals, error) {
	live, goroutines, err := p.runtime()
	process, gone := probe.ReadProcess(p.pid)
	return vitals{process.RSSBytes, live, goroutines, process.Descriptors}, cmp.Or(gone, err)
}

// comesToRest waits until p's goroutines and descriptors are again what they were before its load.
// Floors under load move with the faults. This doesn't, so it shows a rare leak.
func (p patient) comesToRest(ctx context.Context, before vitals) error {
	const within, slack = 3 * time.Minute, 5 // longer than any idle connection is kept; for health checks and our own asking
	for began := time.Now(); pause(ctx, time.Second); {
		now, err := p.read()
		if err != nil {
			return fmt.Errorf("%s, at rest: %w", p.name, err)
		}
		state := fmt.Sprintf("%s after the load, the %s has %v goroutines and %v descriptors; before it, %v and %v",
			time.Since(began).Round(time.Second), p.name, now[goroutines], now[descriptors], before[goroutines], before[descriptors])
		if now[goroutines] <= before[goroutines]+slack && now[descriptors] <= before[descriptors]+slack {
			fmt.Println(state + ".")
			return nil
		} else if time.Since(began) > within {
			return errors.New(state)
		}
	}
	return ctx.Err()
}

// probed reads the runtime's figures from kit/probe.
func probed(address string) func() (float64, float64, error) {
	return func() (liveBytes, goroutines float64, err error) {
		var state probe.State
		page, err := rig.Fetch("http://" + address + "/debug/brunt/state")
		if err == nil {
			err = json.Unmarshal(page, &state)
		}
		return state.Metrics["/gc/heap/live:bytes"], state.Metrics["/sched/goroutines:goroutines"], err
	}
}

// exported reads them from brunt's --prometheus.
func exported(address string) func() (float64, float64, error) {
	return func() (liveBytes, goroutines float64, err error) {
		page, err := rig.Fetch("http://" + address + "/metrics")
		figures := map[string]float64{}
		for line := range strings.Lines(string(page)) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			figures[name], _ = strconv.ParseFloat(value, 64)
		}
		return figures["go_gc_heap_live_bytes"], figures["go_goroutines"], err
	}
}

// ward keeps every patient's readings.
type ward struct {
	mu     sync.Mutex
	charts []chart
}

type chart struct {
	name     string
	readings []vitals
}

// watch takes a reading each second until ctx's deadline. It fails if a patient dies or stops answering.
func (w *ward) watch(ctx context.Context, patients ...patient) error {
	charts := make([]chart, len(patients))
	calmest := epoch.Add(cycle)
	for began := time.Now(); pause(ctx, time.Second); {
		if time.Now().After(calmest) {
			calmest = calmest.Add(cycle)
			askToSweep(ctx, patients)
		}
		for i, p := range patients {
			if reading, err := p.read(); err == nil {
				charts[i] = chart{p.name, append(charts[i].readings, reading)}
			} else if time.Since(began) > 10*time.Second && ctx.Err() == nil {
				return fmt.Errorf("%s, after %s: %w", p.name, time.Since(began).Round(time.Second), err)
			}
		}
	}
	if ctx.Err() != context.DeadlineExceeded { // cut short, so there is nothing to judge
		return ctx.Err()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.charts = append(w.charts, charts...)
	return nil
}

// askToSweep gives the patients a moment to do so. One that has died is found out by the next reading.
func askToSweep(ctx context.Context, patients []patient) {
	for _, p := range patients {
		syscall.Kill(p.pid, sweep.Signal)
	}
	pause(ctx, 200*time.Millisecond)
}

func pause(ctx context.Context, d time.Duration) (whole bool) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// floors is what one sign falls back to between faults in each period, which a leak would raise.
// Below the lower quartile are the moments after a reset, and above it, whatever a fault was holding up.
func (c chart) floors(sign int) (each [periods]float64, peak float64) {
	for period := range each {
		var values []float64
		for _, reading := range c.readings[period*len(c.readings)/periods : (period+1)*len(c.readings)/periods] {
			values = append(values, reading[sign])
		}
		slices.Sort(values)
		each[period], peak = values[int(signs[sign].floor*float64(len(values)))], max(peak, values[len(values)-1])
	}
	return each, peak
}

// judge prints a table, and fails if the last floor is well above the second, and above the third too,
// since a leak goes on rising. A sign that was never read is not level.
func (w *ward) judge(out io.Writer) error {
	var risen []string
	fmt.Fprint(out, "\n| Process | Figure | Its floor in each fifth of the time | Peak |\n|---|---|---|--:|\n")
	for _, c := range w.charts {
		for i, sign := range signs {
			each, peak := c.floors(i)
			var shown []string
			for _, floor := range each {
				shown = append(shown, sign.show(floor))
			}
			fmt.Fprintf(out, "| %s | %s | %s | %s |\n", c.name, sign.name, strings.Join(shown, " · "), sign.show(peak))
			if last := each[periods-1]; !(each[1] > 0 && last <= max(1.1*each[1]+sign.slack, each[2])) {
				risen = append(risen, c.name+": "+sign.name)
			}
		}
	}
	if risen != nil {
		return fmt.Errorf("not level: %s", strings.Join(risen, "; "))
	}
	return nil
}
