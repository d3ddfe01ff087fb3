package experiment

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/store"
)

// peaksOf measures a simulated service in three trials, each of which starts from the users of the one before.
func peaksOf(t *testing.T, service *simulated) (peaks []float64, stalledBy *load.Plan, longest time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		trials := Trials{}.withDefaults()
		session := service.session(t, newLog("ab", store.Target{}, nobody{}), "p99<2s", trials.MaxRate, 1)
		s := &side{session: session, trials: trials}
		for range 3 {
			began := time.Now()
			peaks = append(peaks, s.measurePeak(t.Context(), "", new(trialResult)))
			stalledBy = session.stalledBy
			longest = max(longest, time.Since(began))
		}
	})
	return peaks, stalledBy, longest
}

func TestThePeakOfSlowFlowsIsFoundQuickly(t *testing.T) {
	for name, c := range map[string]struct {
		service simulated
		within  time.Duration
	}{
		"a queue":                    {simulated{capacity: steady(40)}, 8 * time.Second},
		"a collapse at many users":   {simulated{capacity: steady(40), collapsesAbove: 100}, 8 * time.Second},
		"a collapse at a few users":  {simulated{capacity: steady(60), collapsesAbove: 20}, 8 * time.Second},
		"a collapse after some gain": {simulated{capacity: steady(200), latency: 80 * ms, collapsesAbove: 100}, 8 * time.Second},
		"a long wait for others":     {simulated{capacity: steady(400), latency: 300 * ms}, 15 * time.Second},
	} {
		peaks, stalledBy, longest := peaksOf(t, &c.service)
		want := c.service.capacity(0)
		for _, peak := range peaks {
			if math.Abs(peak/want-1) > 0.05 || longest > c.within || stalledBy != nil {
				t.Errorf("%s: peaks of %.0f, want %g; the longest took %s", name, peaks, want, longest)
				break
			}
		}
	}
}

func TestAServiceThatStopsAnsweringIsNoticed(t *testing.T) {
	peaks, stalledBy, longest := peaksOf(t, &simulated{capacity: steady(100), hangsAbove: 16})
	if stalledBy == nil || stalledBy.Users != 32 || math.Abs(peaks[2]-100) > 5 || longest > 12*time.Second {
		t.Errorf("it stalled by %+v, with peaks of %.0f, in %s", stalledBy, peaks, longest)
	}
}
