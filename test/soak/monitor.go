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
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/kit/probe"
	"github.com/brunt-dev/brunt/test/rig"
)

// periods is how many equal parts a soak is judged in. The first is for warming up.
const periods = 5

// reading has a value for each of the metrics, in their order.
type reading [4]float64

const goroutines, descriptors = 2, 3 // in reading

var metrics = [len(reading{})]struct {
	name  string
	floor float64 // the quantile that it falls back to
	slack float64 // growth that is level, beyond a tenth
	show  func(float64) string
}{
	{"RSS", 0, 4 << 20, stats.FormatBytes}, // The least reading has the least garbage.
	{"Live heap", 0, 2 << 20, stats.FormatBytes},
	{"Goroutines", 0.25, 10, stats.FormatNumber},
	{"Descriptors", 0.25, 10, stats.FormatNumber},
}

// process is a process that is watched.
type process struct {
	name    string
	pid     int
	runtime func() (liveBytes, goroutines float64, err error)
}

func (p process) read() (reading, error) {
	live, goroutines, err := p.runtime()
	kernel, gone := probe.ReadProcess(p.pid)
	return reading{kernel.RSSBytes, live, goroutines, kernel.Descriptors}, cmp.Or(gone, err)
}

// comesToRest waits until p's goroutines and descriptors are again what they were before its load.
// Floors under load move with the faults. This doesn't, so it shows a rare leak.
func (p process) comesToRest(ctx context.Context, before reading) error {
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

// monitor keeps every process's readings.
type monitor struct {
	mu        sync.Mutex
	histories []history
}

type history struct {
	name     string
	readings []reading
}

// watch takes a reading each second until ctx's deadline. It fails if a process dies or stops answering.
func (w *monitor) watch(ctx context.Context, processes ...process) error {
	histories := make([]history, len(processes))
	for began := time.Now(); pause(ctx, time.Second); {
		for i, p := range processes {
			if latest, err := p.read(); err == nil {
				histories[i] = history{p.name, append(histories[i].readings, latest)}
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
	w.histories = append(w.histories, histories...)
	return nil
}

func pause(ctx context.Context, d time.Duration) (whole bool) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// floors is what one metric falls back to between faults in each period, which a leak would raise.
// Below the lower quartile are the moments after a reset, and above it, whatever a fault was holding up.
func (c history) floors(metric int) (each [periods]float64, peak float64) {
	for period := range each {
		var values []float64
		for _, reading := range c.readings[period*len(c.readings)/periods : (period+1)*len(c.readings)/periods] {
			values = append(values, reading[metric])
		}
		slices.Sort(values)
		each[period], peak = values[int(metrics[metric].floor*float64(len(values)))], max(peak, values[len(values)-1])
	}
	return each, peak
}

// judge prints a table, and fails if the last floor is well above the second, and above the third too,
// since a leak goes on rising. A metric that was never read is not level.
func (w *monitor) judge(out io.Writer) error {
	var risen []string
	fmt.Fprint(out, "\n| Process | Figure | Its floor in each fifth of the time | Peak |\n|---|---|---|--:|\n")
	for _, c := range w.histories {
		for i, metric := range metrics {
			each, peak := c.floors(i)
			var shown []string
			for _, floor := range each {
				shown = append(shown, metric.show(floor))
			}
			fmt.Fprintf(out, "| %s | %s | %s | %s |\n",
				c.name, metric.name, strings.Join(shown, " · "), metric.show(peak))
			if last := each[periods-1]; !(each[1] > 0 && last <= max(1.1*each[1]+metric.slack, each[2])) {
				risen = append(risen, c.name+": "+metric.name)
			}
		}
	}
	if risen != nil {
		return fmt.Errorf("not level: %s", strings.Join(risen, "; "))
	}
	return nil
}
