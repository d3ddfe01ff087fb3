package search

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/brunt-dev/brunt/internal/store"
)

// scripted is a target with unlimited time, whose steps a function decides.
type scripted func(Phase, float64) Trial

func (s scripted) Try(phase Phase, rate float64) (Trial, bool) { return s(phase, rate), true }
func (s scripted) HasTimeFor(Phase, float64, Need) bool        { return true }
func (s scripted) Resolution(float64) float64                  { return 0.04 }

func searchOn(t *testing.T, start, ceiling float64, verdict scripted, hold ...bool) *Search {
	t.Helper()
	var s *Search
	s = New(Config{Floor: 1, Ceiling: ceiling}, scripted(func(phase Phase, rate float64) Trial {
		if rate > ceiling || rate < 1 || len(s.Trials) > 100 {
			t.Fatalf("tried %g after %v", rate, s.Trials)
		}
		return verdict(phase, rate)
	}))
	s.Run(start, len(hold) > 0)
	return s
}

// bears passes up to capacity. Beyond it, it gets through throughput.
func bears(capacity, throughput float64) scripted {
	return func(_ Phase, rate float64) Trial {
		if rate <= capacity {
			return Trial{Verdict: store.Pass}
		}
		return Trial{Verdict: store.Fail, Throughput: throughput}
	}
}

func TestSearchFindsAnyCapacity(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		capacity := math.Pow(10, 0.2+5*r.Float64())
		// Overload may show the capacity, nothing, or a collapse; or latency fails first.
		throughput := capacity * []float64{1, 0, 0.2 + 0.8*r.Float64(), 1 + r.Float64()}[r.IntN(4)]
		s := searchOn(t, 1+200*r.Float64(), 1e6, bears(capacity, throughput))
		low, high := s.Range()
		lowest := 0.92 * capacity
		if throughput == capacity {
			lowest = 0.95 * capacity
		}
		if !s.Confirmed || s.Passed > capacity || s.Passed < lowest || s.Failed.Rate <= capacity || low > s.Passed ||
			high < capacity {
			t.Fatalf("capacity %g, throughput %g: found %g (%g to %g) in %v", capacity, throughput, s.Passed, low, high, s.Trials)
		}
	}
}

func TestThroughputShortensTheSearch(t *testing.T) {
	guided, blind := searchOn(t, 200, 1e6, bears(3150, 3150)), searchOn(t, 200, 1e6, bears(3150, 0))
	if len(guided.Trials) > 8 || len(guided.Trials) >= len(blind.Trials) {
		t.Errorf("%d steps with it, %d without", len(guided.Trials), len(blind.Trials))
	}
}

func TestUtilizationSkipsStepsAndSparesTheTarget(t *testing.T) {
	const capacity = 20_000
	target := scripted(func(phase Phase, rate float64) Trial {
		trial := bears(capacity, capacity)(phase, rate)
		trial.Utilization = min(rate/capacity, 1)
		if rate > 1.5*capacity {
			t.Errorf("it offered %g", rate)
		}
		return trial
	})
	s := New(Config{Floor: 1, Ceiling: 1e6, MaxGrowth: 6}, target)
	s.Run(200, false)
	if blind := searchOn(t, 200, 1e6, bears(capacity, capacity)); len(s.Trials) >= len(blind.Trials) {
		t.Errorf("%d steps with it, %d without", len(s.Trials), len(blind.Trials))
	}
}

func TestOneHiccupDoesNotCapTheSearch(t *testing.T) {
	for unlucky := range 6 {
		steps := 0
		s := searchOn(t, 100, 1e6, func(phase Phase, rate float64) Trial {
			steps++
			if steps == unlucky+1 {
				return Trial{Verdict: store.Fail, Throughput: rate / 2}
			}
			return bears(5000, 5000)(phase, rate)
		})
		if s.Passed < 4600 || s.IsErratic() {
			t.Errorf("a hiccup in step %d gave %g in %v", unlucky, s.Passed, s.Trials)
		}
	}
}

func TestFailedHoldLowersTheAnswer(t *testing.T) {
	s := searchOn(t, 100, 1e6, func(phase Phase, rate float64) Trial {
		if phase == Hold {
			return bears(800, 0)(phase, rate)
		}
		return bears(1000, 1000)(phase, rate)
	}, true)
	if last := s.Trials[len(s.Trials)-1]; !s.Confirmed || s.Passed > 800 || s.Passed < 650 || last.Phase != Hold ||
		s.Failed.Rate > 900 {
		t.Errorf("found %g to %g in %v", s.Passed, s.Failed.Rate, s.Trials)
	}
}

func TestEndsOfTheSearch(t *testing.T) {
	if s := searchOn(t, 100, 777.7, bears(5000, 0)); s.Passed != 777.7 || s.Failed.Rate != 0 || !s.Confirmed {
		t.Errorf("under a ceiling: %g to %g", s.Passed, s.Failed.Rate)
	}
	if s := searchOn(t, 100, 1e6, bears(0, 0)); !s.NoRatePasses() || s.Failed.Rate != 1 {
		t.Errorf("when nothing passes: %g to %g", s.Passed, s.Failed.Rate)
	}
	s := searchOn(t, 100, 1e6, func(phase Phase, rate float64) Trial {
		if phase == Confirm {
			return Trial{Verdict: store.Fail}
		}
		return bears(1000, 0)(phase, rate)
	})
	if s.Confirmed {
		t.Errorf("confirmed %g, which never held", s.Passed)
	}
}

func TestLongStrideDownIsWonBack(t *testing.T) {
	s := searchOn(t, 100, 1e6, func(phase Phase, rate float64) Trial {
		if phase == Confirm {
			return bears(800, 0)(phase, rate)
		}
		return bears(1000, 1000)(phase, rate)
	})
	if _, high := s.Range(); !s.Confirmed || s.Passed > 800 || s.Passed < 680 || high < 800 {
		t.Errorf("found %g in %v", s.Passed, s.Trials)
	}
}

func TestATargetThatGetsFasterIsSearchedAgain(t *testing.T) {
	for _, c := range []struct {
		doublings int
		rising    bool
	}{{1, false}, {3, false}, {50, true}} {
		capacity, left := 500.0, c.doublings
		s := searchOn(t, 100, 1e6, func(phase Phase, rate float64) Trial {
			trial := bears(capacity, capacity)(phase, rate)
			if phase == Confirm && left > 0 {
				capacity *= 2
				left--
			}
			return trial
		})
		if s.Rising != c.rising || !c.rising && (s.Passed < 0.95*capacity || s.IsErratic()) {
			t.Errorf("%+v: found %g of %g in %v", c, s.Passed, capacity, s.Trials)
		}
	}
}

func TestStepsThatContradictEachOther(t *testing.T) {
	pass := func(rate float64) Trial { return Trial{Rate: rate, Verdict: store.Pass} }
	fail := func(rate float64) Trial { return Trial{Rate: rate, Verdict: store.Fail} }
	full := func(rate, throughput float64) Trial {
		return Trial{Rate: rate, Verdict: store.Fail, Throughput: throughput}
	}
	for name, c := range map[string]struct {
		trials    []Trial
		low, high float64
		erratic   bool
	}{
		"a sharp limit":        {[]Trial{pass(600), full(1040, 1020), pass(1000), full(1120, 1025)}, 960, 1040, false},
		"a gradual one":        {[]Trial{pass(600), fail(1040), pass(1000)}, 920, 1080, false},
		"a warm-up":            {[]Trial{fail(700), fail(600), pass(1000), fail(1040)}, 920, 1080, false},
		"throughput that vary": {[]Trial{full(1040, 900), full(1120, 1080), pass(1000)}, 800, 1200, false},
		"a pass above":         {[]Trial{pass(1300), fail(1040), pass(1000)}, 750, 1400, false},
		"dips":                 {[]Trial{pass(900), fail(700), fail(600), pass(1000), fail(1040)}, 600, 1080, true},
	} {
		s := New(Config{Floor: 1, Ceiling: 1e6}, bears(0, 0))
		s.Trials, s.Passed, s.Failed, s.Confirmed = c.trials, 1000, fail(1040), true
		if low, high := s.Range(); low != c.low || high != c.high || s.IsErratic() != c.erratic {
			t.Errorf("%s: %g to %g, and erratic is %v", name, low, high, s.IsErratic())
		}
	}
}

func TestRatesHaveOnlyTheDigitsThatTheyCanSupport(t *testing.T) {
	for _, c := range []struct{ rate, uncertainty, want float64 }{
		{8.03, 0.04, 8}, {388.7, 0.04, 390}, {12_345, 0.04, 12_300}, {12.6, 0.2, 13},
	} {
		if got := roundTo(c.rate, c.uncertainty, math.Round); got != c.want {
			t.Errorf("%+v: %g", c, got)
		}
	}
}
