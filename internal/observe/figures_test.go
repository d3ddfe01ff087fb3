package observe

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

func TestGCTrace(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		first, second, live := r.IntN(50_000), r.IntN(50_000), r.IntN(1000)
		var trace GCTrace
		for _, forced := range []string{"", " (forced)"} {
			line := fmt.Sprintf("gc 7 @1.204s 3%%: %.3f+812+%.3f ms clock, 0.5+2/3/400+0.5 ms cpu, %d->%d->%d MB, 9 MB goal, 0 MB stacks, 0 MB globals, 2 P%s\n",
				float64(first)/1000, float64(second)/1000, live+6, live+7, live, forced)
			trace.AllocatedBytes = 0
			if !trace.Take([]byte(line)) {
				t.Fatal("not read:", line)
			}
		}
		want := Runtime{Cycles: 2, Forced: 1, CollectorSeconds: 0.012, AllocatedBytes: 7 << 20, LiveBytes: (float64(live) + 0.5) * (1 << 20), GoalBytes: 9.5 * (1 << 20), Procs: 2}
		if trace.Runtime != want || (trace.LongestPause-time.Duration(first+second)*time.Microsecond).Abs() > 2 {
			t.Fatalf("got  %+v\nwant %+v", trace, want)
		}
	}
}

func FuzzGCTrace(f *testing.F) {
	f.Add([]byte("gc 1 @0.1s 0%: 0.01+1+0.02 ms clock, 0+0/0/0+0 ms cpu, 4->4->0 MB, 5 MB goal, 8 P"))
	f.Fuzz(func(t *testing.T, line []byte) {
		var trace GCTrace
		if taken := trace.Take(line); trace.LongestPause < 0 || taken == (trace == GCTrace{}) {
			t.Fatalf("%v, %+v", taken, trace)
		}
	})
}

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
	for _, save := range []func(string) string{strings.Clone, func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") }} {
		goroutines := r.IntN(1e6)
		m, err := parseMetrics([]byte(save(fmt.Sprintf(metricsPage, goroutines))))
		if err != nil || *m.Runtime != (Runtime{Goroutines: float64(goroutines), Cycles: 12}) || *m.Process != (probe.Process{CPUSeconds: 2.5, Descriptors: 9}) ||
			m.Pools[`a "b"`] != (probe.PoolStats{Size: 5, InUse: 4, Waited: 1500 * time.Millisecond}) || m.MemoryLimit != 0 {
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
		if m, err := parseMetrics(page); err == nil && m.Process != nil && (m.Process.CPUSeconds < 0 || math.IsNaN(m.Process.CPUSeconds) || math.IsInf(m.Process.CPUSeconds, 0)) {
			t.Fatalf("%+v", m.Process)
		}
	})
}

func TestLibrariesOfADistributionsBuild(t *testing.T) {
	for libraryFile, foreign := range map[string]bool{"entgo.io/ent/sql/driver.go": true, "/work/ent/sql/driver.go": false} {
		stack := Stack{
			{Func: "database/sql.(*DB).Query", File: "database/sql/sql.go"},
			{Func: "entgo.io/ent/sql.Conn.Query", File: libraryFile},
			{Func: "github.com/a/app/store.Get", File: "github.com/a/app/store/get.go"},
			{Func: "main.main", File: "github.com/a/app/cmd/app/main.go"},
		}
		(&Observation{CPU: []Sample{{Stack: stack}}}).markForeign()
		if stack[0].Foreign || stack[1].Foreign != foreign || stack[2].Foreign || stack[3].Foreign {
			t.Errorf("%+v", stack)
		}
	}
}
