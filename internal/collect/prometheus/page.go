// Package prometheus reads the figures of a process, its Go runtime and its pools from a Prometheus page.
package prometheus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/snapshot"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/brunt-dev/brunt/kit/probe"
)

const maxMetricsPage = 64 << 20

// Page is a service's Prometheus page.
type Page struct{ *pages.Site }

// New takes "host:port" or a URL. With no path, it is /metrics.
func New(address string, access pages.Access) (*Page, error) {
	s, err := pages.New(address, access)
	if err != nil {
		return nil, err
	}
	if s.Base.Path == "" {
		s.Base.Path = "/metrics"
	}
	return &Page{s}, nil
}

// Check reports whether the page answers in time, with figures that we can use.
func (m *Page) Check(ctx context.Context, within time.Duration) error {
	_, err := m.read(ctx, within)
	return err
}

// Poll implements snapshot.Source.
func (m *Page) Poll(ctx context.Context, now *snapshot.Snapshot) (err error) {
	*now, err = m.read(ctx, pages.Patience)
	return err
}

func (m *Page) read(ctx context.Context, within time.Duration) (snapshot.Snapshot, error) {
	page, err := m.Fetch(ctx, "", nil, within, maxMetricsPage)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	return parseMetrics(page)
}

// clientNames gives the Prometheus client's name for each of OpenTelemetry's metrics that means the same.
var clientNames = map[string]string{
	"go_goroutine_count":              "go_goroutines",
	"go_processor_limit":              "go_sched_gomaxprocs_threads",
	"go_memory_allocated_bytes_total": "go_memstats_alloc_bytes_total",
	"go_memory_gc_goal_bytes":         "go_memstats_next_gc_bytes",
	"go_memory_limit_bytes":           "go_gc_gomemlimit_bytes",
}

// series is the values of one metric, by the label that names a pool.
type series map[string]float64

func parseMetrics(page []byte) (m snapshot.Snapshot, err error) {
	all, err := readSeries(page)
	if err != nil {
		return m, err
	}
	for name, clientName := range clientNames {
		if all[clientName] == nil && all[name] != nil {
			all[clientName] = all[name]
		}
	}
	value := func(name string) float64 { return all[name][""] }
	if all["process_cpu_seconds_total"] != nil {
		m.Process = &probe.Process{
			CPUSeconds: value("process_cpu_seconds_total"), RSSBytes: value("process_resident_memory_bytes"),
			Descriptors: value("process_open_fds"), DescriptorLimit: value("process_max_fds"),
			Threads: value("go_threads"), Cores: value("go_sched_gomaxprocs_threads"),
		}
	}
	if started := value("process_start_time_seconds"); started > 0 && started < 1e11 {
		m.Started = time.Unix(int64(started), 0).UTC()
	}
	if all["go_goroutines"] != nil {
		m.Runtime = &snapshot.Runtime{
			Goroutines: value("go_goroutines"), Procs: value("go_sched_gomaxprocs_threads"),
			Cycles: value("go_gc_duration_seconds_count"), Forced: value("go_gc_cycles_forced_gc_cycles_total"),
			CollectorSeconds: value("go_cpu_classes_gc_total_cpu_seconds_total") - value("go_cpu_classes_gc_mark_idle_cpu_seconds_total"),
			AllocatedBytes:   value("go_memstats_alloc_bytes_total"), GoalBytes: value("go_memstats_next_gc_bytes"), LiveBytes: value("go_gc_heap_live_bytes"),
		}
		m.MemoryLimit = snapshot.LimitOrZero(value("go_gc_gomemlimit_bytes"))
	}
	m.Pools = map[string]probe.PoolStats{}
	for name, inUse := range all["go_sql_in_use_connections"] {
		m.Pools[name] = probe.PoolStats{
			Size: int(all["go_sql_max_open_connections"][name]), InUse: int(inUse), Idle: int(all["go_sql_idle_connections"][name]),
			Waits: int64(all["go_sql_wait_count_total"][name]), Waited: time.Duration(all["go_sql_wait_duration_seconds_total"][name] * float64(time.Second)),
			Discarded: int64(all["go_sql_max_idle_closed_total"][name]),
		}
	}
	if m.Process == nil && m.Runtime == nil && len(m.Pools) == 0 {
		return m, errors.New("the page has no process_*, go_* or go_sql_* metrics")
	}
	return m, nil
}

// readSeries parses only our lines: a service's own may be a hundred thousand.
// Without their TYPE lines, all are plain values.
func readSeries(page []byte) (map[string]series, error) {
	var ours bytes.Buffer
	for line := range bytes.Lines(bytes.TrimPrefix(page, []byte("\uFEFF"))) {
		line = bytes.TrimSpace(line)
		if bytes.HasPrefix(line, []byte("go_")) || bytes.HasPrefix(line, []byte("process_")) {
			line, _, _ = bytes.Cut(line, []byte(" # ")) // an exemplar
			ours.Write(line)
			ours.WriteByte('\n')
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&ours)
	if problem, ok := errors.AsType[expfmt.ParseError](err); ok {
		return nil, fmt.Errorf("it is not in Prometheus's text format: %s", problem.Msg)
	} else if err != nil {
		return nil, err
	}
	all := map[string]series{}
	for name, family := range families {
		all[name] = series{}
		for _, metric := range family.GetMetric() {
			pool := ""
			for _, label := range metric.GetLabel() {
				if label.GetName() == "db_name" {
					pool = label.GetValue()
				}
			}
			if v := metric.GetUntyped().GetValue(); v >= 0 && v <= math.MaxUint64 {
				all[name][pool] += v
			}
		}
	}
	return all, nil
}
