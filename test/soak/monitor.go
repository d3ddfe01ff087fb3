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
	name          string
	floorQuantile float64 // the quantile of a period's readings that is its floor
	slack         float64 // the growth that is allowed on top of 10%
	format        func(float64) string
}{
	{"RSS", 0, 4 << 20, stats.FormatBytes}, // The lowest reading includes the least garbage.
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
	kernel, kernelErr := probe.ReadProcess(p.pid)
	return reading{kernel.RSSBytes, live, goroutines, kernel.Descriptors}, cmp.Or(kernelErr, err)
}

// awaitIdle waits until the process has no more goroutines and descriptors than before the load. The floors under load
// vary with the faults. The idle counts do not, so they reveal even a rare leak.
func (p process) awaitIdle(ctx context.Context, before reading) error {
	const (
		timeout = 3 * time.Minute // No idle connection is kept for this long.
		slack   = 5               // This allows for health checks and for the monitor's own requests.
	)
	began := time.Now()
	for sleep(ctx, time.Second) {
		now, err := p.read()
		if err != nil {
			return fmt.Errorf("%s, at rest: %w", p.name, err)
		}
		state := fmt.Sprintf("%s after the load, the %s has %v goroutines and %v descriptors; before it, %v and %v",
			time.Since(began).Round(time.Second), p.name,
			now[goroutines], now[descriptors], before[goroutines], before[descriptors])
		isIdle := now[goroutines] <= before[goroutines]+slack && now[descriptors] <= before[descriptors]+slack
		if isIdle {
			fmt.Println(state + ".")
			return nil
		}
		if time.Since(began) > timeout {
			return errors.New(state)
		}
	}
	return ctx.Err()
}

// readFromProbe returns a function that reads the Go runtime's metrics from kit/probe.
func readFromProbe(address string) func() (float64, float64, error) {
	return func() (liveBytes, goroutines float64, err error) {
		var state probe.State
		page, err := rig.Fetch("http://" + address + "/debug/brunt/state")
		if err == nil {
			err = json.Unmarshal(page, &state)
		}
		return state.Metrics["/gc/heap/live:bytes"], state.Metrics["/sched/goroutines:goroutines"], err
	}
}

// readFromPrometheus returns a function that reads the Go runtime's metrics from brunt's --prometheus endpoint.
func readFromPrometheus(address string) func() (float64, float64, error) {
	return func() (liveBytes, goroutines float64, err error) {
		page, err := rig.Fetch("http://" + address + "/metrics")
		values := map[string]float64{}
		for line := range strings.Lines(string(page)) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			values[name], _ = strconv.ParseFloat(value, 64)
		}
		return values["go_gc_heap_live_bytes"], values["go_goroutines"], err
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
func (m *monitor) watch(ctx context.Context, processes ...process) error {
	histories := make([]history, len(processes))
	const startupTime = 10 * time.Second
	began := time.Now()
	for sleep(ctx, time.Second) {
		for i, p := range processes {
			latest, err := p.read()
			if err == nil {
				histories[i].name = p.name
				histories[i].readings = append(histories[i].readings, latest)
			} else if time.Since(began) > startupTime && ctx.Err() == nil {
				return fmt.Errorf("%s, after %s: %w", p.name, time.Since(began).Round(time.Second), err)
			}
		}
	}
	if ctx.Err() != context.DeadlineExceeded {
		// The soak was cut short, so its readings cannot be compared.
		return ctx.Err()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.histories = append(m.histories, histories...)
	return nil
}

// sleep waits for d, and returns false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) (completed bool) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// floors returns the level that a metric returns to between faults in each period, which a leak would raise. It also
// returns the metric's peak. The counts use the lower quartile: readings below it come from the moments after a reset,
// and readings above it include whatever a fault was delaying.
func (h history) floors(metric int) (floors [periods]float64, peak float64) {
	for period := range floors {
		start := period * len(h.readings) / periods
		end := (period + 1) * len(h.readings) / periods
		var values []float64
		for _, reading := range h.readings[start:end] {
			values = append(values, reading[metric])
		}
		slices.Sort(values)
		floors[period] = values[int(metrics[metric].floorQuantile*float64(len(values)))]
		peak = max(peak, values[len(values)-1])
	}
	return floors, peak
}

// isLevel reports whether a metric has stopped growing. A leak keeps rising, so it puts the last floor well above the
// second and also above the third. A metric that was never read does not count as level.
func isLevel(floors [periods]float64, slack float64) bool {
	second, third, last := floors[1], floors[2], floors[periods-1]
	wasRead := second > 0
	return wasRead && last <= max(1.1*second+slack, third)
}

// checkForLeaks prints a table of the floors, and fails if any metric is not level.
func (m *monitor) checkForLeaks(out io.Writer) error {
	var risen []string
	fmt.Fprint(out, "\n| Process | Figure | Its floor in each fifth of the time | Peak |\n|---|---|---|--:|\n")
	for _, h := range m.histories {
		for i, metric := range metrics {
			floors, peak := h.floors(i)
			var formatted []string
			for _, floor := range floors {
				formatted = append(formatted, metric.format(floor))
			}
			fmt.Fprintf(out, "| %s | %s | %s | %s |\n",
				h.name, metric.name, strings.Join(formatted, " · "), metric.format(peak))
			if !isLevel(floors, metric.slack) {
				risen = append(risen, h.name+": "+metric.name)
			}
		}
	}
	if risen != nil {
		return fmt.Errorf("not level: %s", strings.Join(risen, "; "))
	}
	return nil
}
