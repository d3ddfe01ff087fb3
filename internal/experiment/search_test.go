package experiment

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/brunt-dev/brunt/internal/store"
)

// searchOn runs a search in which verdict stands for the target.
func searchOn(t *testing.T, start, ceiling float64, verdict func(phase, float64) trial, hold ...bool) *search {
	t.Helper()
	s := &search{floor: 1, ceiling: ceiling}
	s.try = func(p phase, rate float64) (trial, bool) {
		if rate > ceiling || rate < 1 || len(s.trials) > 80 {
			t.Fatalf("tried %g after %v", rate, s.trials)
		}
		result := verdict(p, rate)
		result.rate = rate
		return result, true
	}
	s.run(start, len(hold) > 0)
	return s
}

// bears passes up to capacity. Beyond it, it gets through throughput.
func bears(capacity, throughput float64) func(phase, float64) trial {
	return func(_ phase, rate float64) trial {
		if rate <= capacity {
			return trial{verdict: store.Pass}
		}
		return trial{verdict: store.Fail, throughput: throughput}
	}
}

func TestSearchFindsAnyCapacity(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		capacity := math.Pow(10, 0.2+5*r.Float64())
		// Overload may show the capacity, nothing, or a collapse; or latency fails first.
		throughput := capacity * []float64{1, 0, 0.2 + 0.8*r.Float64(), 1 + r.Float64()}[r.IntN(4)]
		s := searchOn(t, 1+200*r.Float64(), 1e6, bears(capacity, throughput))
		if !s.confirmed || s.passed > capacity || s.passed < 0.96*capacity || s.failed.rate <= capacity {
			t.Fatalf("capacity %g, throughput %g: found %g to %g in %v", capacity, throughput, s.passed, s.failed.rate, s.trials)
		}
	}
}

func TestThroughputShortensTheSearch(t *testing.T) {
	guided, blind := searchOn(t, 200, 1e6, bears(3150, 3150)), searchOn(t, 200, 1e6, bears(3150, 0))
	if len(guided.trials) > 10 || len(guided.trials) >= len(blind.trials) {
		t.Errorf("%d steps with it, %d without", len(guided.trials), len(blind.trials))
	}
}

func TestOneHiccupDoesNotCapTheSearch(t *testing.T) {
	for unlucky := range 4 {
		steps := 0
		s := searchOn(t, 100, 1e6, func(p phase, rate float64) trial {
			if steps++; steps == unlucky+1 {
				return trial{verdict: store.Fail, throughput: rate / 2}
			}
			return bears(5000, 5000)(p, rate)
		})
		if s.passed < 4850 {
			t.Errorf("a hiccup in step %d gave %g", unlucky, s.passed)
		}
	}
}

func TestFailedHoldLowersTheAnswer(t *testing.T) {
	s := searchOn(t, 100, 1e6, func(p phase, rate float64) trial {
		if p == holding {
			return bears(800, 0)(p, rate)
		}
		return bears(1000, 1000)(p, rate)
	}, true)
	if last := s.trials[len(s.trials)-1]; !s.confirmed || s.passed > 800 || s.passed < 650 || last.rate != s.passed || s.failed.rate > 900 {
		t.Errorf("found %g to %g in %v", s.passed, s.failed.rate, s.trials)
	}
}

func TestEndsOfTheSearch(t *testing.T) {
	if s := searchOn(t, 100, 777.7, bears(5000, 0)); s.passed != 777.7 || s.failed.rate != 0 || !s.confirmed {
		t.Errorf("under a ceiling: %g to %g", s.passed, s.failed.rate)
	}
	if s := searchOn(t, 100, 1e6, bears(0, 0)); s.passed != 0 || s.failed.rate != 1 {
		t.Errorf("when nothing passes: %g to %g", s.passed, s.failed.rate)
	}
	s := searchOn(t, 100, 1e6, func(p phase, rate float64) trial {
		if p == confirming {
			return trial{verdict: store.Fail}
		}
		return bears(1000, 0)(p, rate)
	})
	if s.confirmed {
		t.Errorf("confirmed %g, which never held", s.passed)
	}
}

func TestLongStrideDownIsWonBack(t *testing.T) {
	s := searchOn(t, 100, 1e6, func(p phase, rate float64) trial {
		if p == confirming {
			return bears(840, 0)(p, rate)
		}
		return bears(1000, 1000)(p, rate)
	})
	if !s.confirmed || s.passed > 840 || s.passed < 800 {
		t.Errorf("found %g in %v", s.passed, s.trials)
	}
}

func TestBadSpellIsNotTakenForTheLimit(t *testing.T) {
	badSpell := true
	s := searchOn(t, 100, 1e6, func(p phase, rate float64) trial {
		if badSpell = badSpell && p != confirming; badSpell {
			return bears(500, 500)(p, rate)
		}
		return bears(2000, 2000)(p, rate)
	})
	if !s.confirmed || s.passed < 1940 {
		t.Errorf("found %g in %v", s.passed, s.trials)
	}
}

func TestStopBeforeASecondTryKeepsTheFailure(t *testing.T) {
	s := &search{floor: 1, ceiling: 1e6}
	s.try = func(p phase, rate float64) (trial, bool) {
		result := bears(200, 0)(p, rate)
		result.rate = rate
		return result, len(s.trials) < 2
	}
	if s.run(100, false); s.passed != 100 || s.failed.rate != 300 {
		t.Errorf("%g to %g", s.passed, s.failed.rate)
	}
}

func TestStepsThatContradictTheAnswerAreNoticed(t *testing.T) {
	pass := func(rate float64) trial { return trial{rate: rate, verdict: store.Pass} }
	fail := func(rate float64) trial { return trial{rate: rate, verdict: store.Fail} }
	for _, c := range []struct {
		trials []trial
		want   float64
	}{
		{[]trial{pass(600), fail(1800), fail(1800), pass(1100), fail(1100), pass(1000)}, 0},
		{[]trial{fail(200), pass(200), pass(1000)}, 0},
		{[]trial{pass(1800), fail(1800), pass(1000)}, 1800},
		{[]trial{fail(700), fail(700), fail(600), fail(600), pass(1000)}, 600},
	} {
		if got := (&search{trials: c.trials, passed: 1000}).contradiction(); got != c.want {
			t.Errorf("%v: %v, want %v", c.trials, got, c.want)
		}
	}
}
