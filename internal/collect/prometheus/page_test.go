package prometheus

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/snapshot"

	"github.com/brunt-dev/brunt/kit/probe"
)

const metricsPage = `# HELP go_goroutines Number of goroutines.
# TYPE go_goroutines gauge
go_goroutines %d
# TYPE go_gc_duration_seconds summary
go_gc_duration_seconds{quantile="0.5"} NaN
go_gc_duration_seconds_count 12
go_gc_gomemlimit_bytes 9.223372036854776e+18
go_sql_in_use_connections{db_name="a \"b\""} 4
go_sql_max_open_connections{db_name="a \"b\""} 5
go_sql_wait_duration_seconds_total{db_name="a \"b\""} 1.5
http_requests_total{broken 7
process_cpu_seconds_total 2.5 # {trace_id="a"} 1
process_open_fds{pod="x"} 9 1700000000000
# EOF`

func TestMetricsPage(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, save := range []func(string) string{
		strings.Clone, func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
	} {
		goroutines := r.IntN(1e6)
		m, err := parseMetrics([]byte(save(fmt.Sprintf(metricsPage, goroutines))))
		if err != nil || *m.Runtime != (snapshot.Runtime{Goroutines: float64(goroutines), Cycles: 12}) ||
			*m.Process != (probe.Process{CPUSeconds: 2.5, Descriptors: 9}) ||
			m.Pools[`a "b"`] != (probe.PoolStats{Size: 5, InUse: 4, Waited: 1500 * time.Millisecond}) ||
			m.MemoryLimit != 0 {
			t.Errorf("%+v, %v", m, err)
		}
	}
	for page, want := range map[string]string{"<html>hello</html>": "no process_*", "go_goroutines many\n": "text format"} {
		if _, err := parseMetrics([]byte(page)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", page, err)
		}
	}
}

func FuzzMetricsPage(f *testing.F) {
	f.Add([]byte(fmt.Sprintf(metricsPage, 7)))
	f.Fuzz(func(t *testing.T, page []byte) {
		if m, err := parseMetrics(page); err == nil && m.Process != nil &&
			(m.Process.CPUSeconds < 0 || math.IsNaN(m.Process.CPUSeconds) || math.IsInf(m.Process.CPUSeconds, 0)) {
			t.Fatalf("%+v", m.Process)
		}
	})
}

func TestOpenTelemetrysNames(t *testing.T) {
	m, err := parseMetrics([]byte(`go_goroutine_count{otel_scope_name="runtime"} 7
go_processor_limit 2
go_memory_allocated_bytes_total 4096
go_memory_gc_goal_bytes 8192
go_memory_limit_bytes 65536
`))
	want := snapshot.Runtime{Goroutines: 7, Procs: 2, AllocatedBytes: 4096, GoalBytes: 8192}
	if err != nil || *m.Runtime != want || m.MemoryLimit != 65536 {
		t.Errorf("%+v, %v", m, err)
	}
}
