package experiment

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

const usualSLO = "p99<100ms,errors<1%"

// searched is a whole search of a simulated service.
type searched struct {
	run  *store.Run
	took time.Duration
	said string
}

func (s searched) String() string {
	return s.said + strings.Join(s.run.Warnings, "\n") + "\nin " + s.took.String()
}

func findOn(t *testing.T, service *simulated, settings Search, seed uint64) (result searched) {
	synctest.Test(t, func(t *testing.T) {
		said, began := new(transcript), time.Now()
		s := service.session(t, newLog("find", store.Target{}, said), usualSLO,
			cmp.Or(settings.MaxRate, DefaultMaxRate), seed)
		findCapacity(t.Context(), s, settings)
		result = searched{s.finish(t.Context()), time.Since(began), said.String()}
	})
	return result
}

func TestASearchIsQuickAndWithinFivePercent(t *testing.T) {
	for _, capacity := range []float64{40, 250, 400, 1234, 5000, 20_000} {
		got := findOn(t, &simulated{capacity: steady(capacity), latency: 5 * ms}, Search{}, 1)
		c := got.run.Capacity
		isNear := c.Rate <= capacity && c.Rate >= 0.95*capacity && c.Low < c.Rate && c.High >= capacity
		if !isNear || got.run.Outcome() != store.OutcomeDone || got.took > 35*time.Second || len(got.run.Warnings) > 0 {
			t.Errorf("capacity %g: found %g (%g to %g)\n%s", capacity, c.Rate, c.Low, c.High, got)
		}
	}
}

func TestADeepOverloadShowsItsThroughput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := &simulated{capacity: steady(190), latency: 15 * time.Millisecond}
		s := service.session(t, newLog("find", store.Target{}, new(transcript)), "p99<100ms", DefaultMaxRate, 1)
		findCapacity(t.Context(), s, Search{StartRate: 600})
		if first := s.log.run.Capacity.Steps[0]; first.OKRate < 170 || first.OKRate > 210 {
			t.Errorf("a service that does 190 a second was said to do %.0f, in %g s", first.OKRate, first.Seconds)
		}
	})
}

func TestErrorsJustUnderTheBoundAreNoLimit(t *testing.T) {
	t.Parallel()
	const searches, capacity = 1000, 400
	var falseLimits, undecided, told int
	for seed := range uint64(searches) {
		// Half of the searches end at a ceiling, and half at the true limit.
		settings, limit := Search{}, float64(capacity)
		if seed%2 == 0 {
			settings.MaxRate, limit = 300, 300
		}
		errorShare := []float64{0.007, 0.008, 0.009, 0.0095, 0.0099}[seed%5]
		got := findOn(t, &simulated{capacity: steady(capacity), latency: 5 * ms, errorShare: errorShare},
			settings, seed)
		if got.run.Outcome() == store.OutcomeInconclusive {
			undecided++
		} else if got.run.Capacity.Rate < 0.9*limit || got.run.Outcome() != store.OutcomeDone {
			falseLimits++
			t.Logf("seed %d:\n%s", seed, got)
		}
		if strings.Contains(got.String(), "no sign that this depends on the rate") {
			told++
		}
	}
	t.Logf("of %d searches, %d had a false limit, %d were inconclusive, and %d told of the errors", searches, falseLimits, undecided, told)
	if falseLimits >= searches/100 || undecided > searches/4 || told < searches*3/4 {
		t.Fail()
	}
}

func TestErrorsOverTheBoundAtAnyRateAreNamedAsSuch(t *testing.T) {
	for _, share := range []float64{0.03, 0.3} {
		got := findOn(t, &simulated{capacity: steady(5000), latency: 5 * ms, errorShare: share}, Search{}, 3)
		isNamed := got.run.Capacity.AtAnyRate && strings.Contains(got.String(), "so no rate can meet the SLO")
		if !isNamed || got.run.Outcome() != store.OutcomeMissed || got.took > 30*time.Second {
			t.Errorf("with %g of errors: %s\n%s", share, got.run.Outcome(), got)
		}
	}
}

func TestStallsAtAnyRateAreNamedAsSuch(t *testing.T) {
	got := findOn(t, &simulated{capacity: steady(3000), latency: 5 * ms, stallEvery: 5 * time.Second, stall: 500 * ms},
		Search{}, 1)
	if got.run.Outcome() != store.OutcomeMissed || !strings.Contains(got.String(), "don't depend on the rate") || got.took > 50*time.Second {
		t.Errorf("%s\n%s", got.run.Outcome(), got)
	}
}

func TestASearchWaitsOutAServiceThatScalesOut(t *testing.T) {
	replicas := func(age time.Duration) float64 { return 300 * float64(min(1+age/(12*time.Second), 4)) }
	got := findOn(t, &simulated{capacity: replicas, latency: 5 * ms}, Search{}, 1)
	if c := got.run.Capacity; c.Rate < 0.93*1200 || !c.Conclusive {
		t.Errorf("found %g\n%s", c.Rate, got)
	}
}

func TestASearchKeepsItsBudget(t *testing.T) {
	for _, budget := range []time.Duration{15 * time.Second, 30 * time.Second} {
		for seed := range uint64(20) {
			capacity := []float64{30, 900}[seed%2]
			got := findOn(t, &simulated{capacity: varying(capacity, 0.1, seed), latency: 5 * ms},
				Search{Budget: budget}, seed)
			if c := got.run.Capacity; got.took > budget || c.Rate < capacity/3 || c.Rate > 1.3*capacity {
				t.Errorf("within %s, of %g it found %g\n%s", budget, capacity, c.Rate, got)
			}
		}
	}
}

func TestTheShortestBudgetGivesAnAnswerNearTheCapacity(t *testing.T) {
	for _, capacity := range []float64{190, 700, 2500} {
		// The diagnosis of a real service takes a third of 15 s.
		got := findOn(t, &simulated{capacity: steady(capacity), latency: 20 * ms}, Search{Budget: 10 * time.Second}, 1)
		if c := got.run.Capacity; c.Rate < 0.85*capacity || c.Rate > capacity {
			t.Errorf("of %g it found %g\n%s", capacity, c.Rate, got)
		}
	}
}

func TestRangesHoldTheMedianAnswerOfANoisyService(t *testing.T) {
	t.Parallel()
	const repeats = 100
	// A very noisy service is now and then steady for a whole search, and that search cannot know better.
	for noise, maxMissing := range map[float64]int{0.03: repeats / 10, 0.1: repeats / 10, 0.2: repeats / 5} {
		var answers []*store.Capacity
		var rates, widths, seconds []float64
		for seed := range uint64(repeats) {
			got := findOn(t, &simulated{capacity: varying(600, noise, seed), latency: 5 * ms}, Search{}, seed)
			c := got.run.Capacity
			answers, rates = append(answers, c), append(rates, c.Rate)
			widths, seconds = append(widths, c.High/c.Low), append(seconds, got.took.Seconds())
		}
		median := stats.Median(rates)
		missing := slices.DeleteFunc(answers, func(c *store.Capacity) bool {
			return c.Low <= median && median <= c.High
		})
		t.Logf("with noise of %g: %d ranges miss the median of %g; their ends are %.2f times apart; %.0f s",
			noise, len(missing), median, stats.Median(widths), stats.Median(seconds))
		if len(missing) > maxMissing || stats.Median(widths) > math.Exp(0.1+4*noise) {
			t.Fail()
		}
	}
}

func TestAFailingStepShowsTheNewLinesOfTheLogAndStoresNone(t *testing.T) {
	service := &simulated{capacity: steady(1e5), latency: ms}
	service.onPlay = func() {
		service.output.WriteString("2026/01/02 10:00:01 GET / 200 in 1.2ms\n")
		if service.highest > 500 {
			service.errorShare = 0.2
		}
	}
	got := findOn(t, service, Search{MaxRate: 600}, 1)
	var stored strings.Builder
	got.run.Encode(&stored)
	if !strings.Contains(got.said, "too many clients already") || strings.Contains(got.said, "200 in") || strings.Contains(stored.String(), "clients") {
		t.Error(got)
	}
}

// A neighbour on the machine takes a quarter of the service's speed for some seconds, once.
func TestAPassingSlowdownDoesNotLowerTheAnswer(t *testing.T) {
	t.Parallel()
	const capacity = 240
	var searches, misses int
	for _, lasts := range []time.Duration{time.Second, 3 * time.Second, 6 * time.Second, 10 * time.Second} {
		for from := time.Second; from < 24*time.Second; from += time.Second {
			service := &simulated{latency: ms, capacity: func(age time.Duration) float64 {
				if age >= from && age < from+lasts {
					return 0.75 * capacity
				}
				return capacity
			}}
			got := findOn(t, service, Search{}, 1)
			searches++
			c := got.run.Capacity
			off := math.Abs(c.Rate/capacity - 1)
			if off > 0.05 {
				misses++
			}
			if off > 0.06 || c.High < capacity || got.took > time.Minute {
				t.Errorf("slow for %s from %s: found %g (%g to %g)\n%s", lasts, from, c.Rate, c.Low, c.High, got)
			}
		}
	}
	t.Logf("%d of %d searches were more than 5%% off", misses, searches)
}

func TestALastingSlowdownLowersTheAnswer(t *testing.T) {
	for from := 2 * time.Second; from < 19*time.Second; from += time.Second {
		service := &simulated{latency: ms, capacity: func(age time.Duration) float64 {
			if age >= from {
				return 150
			}
			return 240
		}}
		got := findOn(t, service, Search{}, 1)
		if rate := got.run.Capacity.Rate; rate > 150 || rate < 0.85*150 || got.took > time.Minute {
			t.Errorf("slow from %s: found %g\n%s", from, rate, got)
		}
	}
}

func TestASearchDoesNotFollowStallsDownToATrickle(t *testing.T) {
	service := &simulated{capacity: steady(12), latency: ms / 10, stallEvery: 5 * time.Second, stall: 600 * ms}
	got := findOn(t, service, Search{StartRate: 10}, 1)
	steps := got.run.Capacity.Steps
	if got.run.Outcome() != store.OutcomeMissed || steps[len(steps)-1].Rate < 5 {
		t.Errorf("%s\n%s", got.run.Outcome(), got)
	}
}

func TestAnEarlyHoldDoesNotOutliveTheTargetsSpeed(t *testing.T) {
	for fall := 22 * time.Second; fall < 32*time.Second; fall += time.Second {
		service := &simulated{latency: ms, capacity: func(age time.Duration) float64 {
			switch {
			case age >= fall:
				return 150
			case age >= 15*time.Second:
				return 480
			}
			return 240
		}}
		got := findOn(t, service, Search{}, 1)
		if c := got.run.Capacity; c.Conclusive && c.Rate > 150 {
			t.Errorf("slow from %s: found %g\n%s", fall, c.Rate, got)
		}
	}
}

func TestABudgetLetsNoShortHoldReplaceALongerOne(t *testing.T) {
	for budget := 15 * time.Second; budget < 40*time.Second; budget += time.Second {
		service := &simulated{latency: ms, capacity: func(age time.Duration) float64 {
			if age >= 9*time.Second && age < 12*time.Second {
				return 150
			}
			return 240
		}}
		got := findOn(t, service, Search{Budget: budget}, 1)
		for _, step := range got.run.Capacity.Steps {
			if step.Verdict == store.Pass && step.Phase == "confirm" && got.run.Capacity.HeldSeconds < 0.8*step.Seconds {
				t.Errorf("within %s:\n%s", budget, got)
			}
		}
	}
}
