package governor

import (
	"testing"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

func TestTheKernelIsAskedAtEachStepOnlyUnderABudget(t *testing.T) {
	for name, c := range map[string]struct {
		budget    int64
		limitFrom time.Duration
		want      int
	}{
		"no limit":            {0, time.Hour, 5},
		"a budget":            {mib, time.Hour, 100},
		"a limit":             {0, 0, 100},
		"a limit from 3 s on": {0, 3 * time.Second, 2 + 60},
	} {
		var now time.Duration
		asked := 0
		g := newGauges(Options{Budget: c.budget})
		g.readKernel = func() (m probe.Memory) {
			asked++
			m.OwnBytes = mib
			if now >= c.limitFrom {
				m.LimitBytes = mib
			}
			return m
		}
		for ; now < 10*time.Second; now += interval {
			g.kernelAt(now)
		}
		if asked != c.want {
			t.Errorf("%s: it was asked %d times, not %d", name, asked, c.want)
		}
	}
}

func TestALimitOutlastsAFailedReading(t *testing.T) {
	limited := probe.Memory{LimitBytes: 64 * mib, OwnBytes: 58 * mib}
	g := newGauges(Options{})
	// A reading fails at the start, and later wholly. One that fails in part looks like a lifted limit, for one step.
	for step, c := range []struct{ read, want probe.Memory }{
		{},
		{limited, limited},
		{probe.Memory{}, limited},
		{probe.Memory{OwnBytes: mib}, probe.Memory{OwnBytes: mib}},
		{limited, limited},
	} {
		g.readKernel = func() probe.Memory { return c.read }
		if got := g.kernelAt(time.Duration(step) * interval); got != c.want {
			t.Errorf("step %d has %+v", step, got)
		}
	}
}
