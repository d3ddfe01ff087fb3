package collect

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// With no collection during the load, as beside a large heap, a heap profile would show nothing of it.
func TestACheckpointDividesGrowthWhenNothingIsCollected(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var kept [][]byte
	var answered atomic.Uint64
	serve := func(requests int) {
		for range requests {
			kept = append(kept, make([]byte, 4<<20))
			answered.Add(1)
		}
	}
	subject := Subject{Pprof: serveSelf(t, nil)}
	baseline := subject.Baseline(t.Context(), 100)
	serve(2)
	answered.Store(0)
	r := subject.Begin(t.Context(), func() LoadCounts { return LoadCounts{Answered: answered.Load()} })
	r.Since(baseline, 102)
	serve(6)
	r.TakeCheckpoint(t.Context())
	serve(3)
	r.Stop()
	r.End(t.Context())
	o, _ := r.Observation(t.Context())
	runtime.KeepAlive(kept)
	for want, retained := range map[float64]*evidence.Retained{
		6: o.RetainedEarly, 3: o.RetainedLate, 9: o.Retained, 11: o.RetainedOverall,
	} {
		var grown float64
		for _, sample := range retained.Bytes {
			if mentions(sample.Stack, t.Name()) && len(sample.Stack) <= 5 {
				grown += sample.Value / (4 << 20)
			}
		}
		if retained.Requests != want || grown < want-1.1 || grown > want+1.1 {
			t.Errorf("%g blocks in %g requests, want %g", grown, retained.Requests, want)
		}
	}
}
