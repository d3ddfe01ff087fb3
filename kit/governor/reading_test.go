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
	limited := probe.Memory{LimitBytes: 64 * mib, OwnBytes: 50 * mib, GroupBytes: 58 * mib}
	unlimited := probe.Memory{OwnBytes: 50 * mib}
	g := newGauges(Options{})
	for _, c := range []struct {
		at         time.Duration
		read, want probe.Memory
	}{
		{0, probe.Memory{}, probe.Memory{}},
		{interval, limited, limited},
		{2 * interval, unlimited, limited},
		{3 * interval, probe.Memory{LimitBytes: 64 * mib, OwnBytes: 50 * mib}, limited},
		{time.Minute, probe.Memory{}, limited},
		{2 * time.Minute, unlimited, unlimited},
		{2*time.Minute + interval, limited, limited},
	} {
		g.readKernel = func() probe.Memory { return c.read }
		if got := g.kernelAt(c.at); got != c.want {
			t.Errorf("at %s it has %+v", c.at, got)
		}
	}
}
