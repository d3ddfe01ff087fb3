package gctrace

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/snapshot"
)

func TestGCTrace(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		first, second, live := r.IntN(50_000), r.IntN(50_000), r.IntN(1000)
		var trace Totals
		for _, forced := range []string{"", " (forced)"} {
			line := fmt.Sprintf("gc 7 @1.204s 3%%: %.3f+812+%.3f ms clock, 0.5+2/3/400+0.5 ms cpu, %d->%d->%d MB, 9 MB goal, 0 MB stacks, 0 MB globals, 2 P%s\n",
				float64(first)/1000, float64(second)/1000, live+6, live+7, live, forced)
			trace.AllocatedBytes = 0
			if !trace.Take([]byte(line)) {
				t.Fatal("not read:", line)
			}
		}
		want := snapshot.Runtime{
			Cycles: 2, Forced: 1, CollectorSeconds: 0.012, AllocatedBytes: 7 << 20,
			LiveBytes: (float64(live) + 0.5) * (1 << 20), GoalBytes: 9.5 * (1 << 20), Procs: 2,
		}
		if trace.Runtime != want || (trace.LongestPause-time.Duration(first+second)*time.Microsecond).Abs() > 2 {
			t.Fatalf("got  %+v\nwant %+v", trace, want)
		}
	}
}

func FuzzGCTrace(f *testing.F) {
	f.Add([]byte("gc 1 @0.1s 0%: 0.01+1+0.02 ms clock, 0+0/0/0+0 ms cpu, 4->4->0 MB, 5 MB goal, 8 P"))
	f.Fuzz(func(t *testing.T, line []byte) {
		var trace Totals
		if taken := trace.Take(line); trace.LongestPause < 0 || taken == (trace == Totals{}) {
			t.Fatalf("%v, %+v", taken, trace)
		}
	})
}
