package experiment

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// compared is a whole comparison of two simulated services.
type compared struct {
	searched
	// saved has the stop reason and verdict of each checkpoint.
	saved []string
}

func compareOn(t *testing.T, a, b *simulated, settings Comparison, interruptAfter time.Duration) (result compared) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), interruptAfter)
		defer cancel()
		said, began := new(transcript), time.Now()
		c := newComparer(newLog("ab", store.Target{}, said), settings)
		c.open = func(ctx context.Context, i int, _ stats.SLO) (*side, error) {
			service := []*simulated{a, b}[i]
			s := service.session(t, c.log, usualSLO, c.settings.Trials.MaxRate, uint64(i))
			s.setup.Checkpoint = func(run *store.Run) {
				result.saved = append(result.saved, string(run.Stopped)+"/"+string(run.AB.Verdict))
			}
			return &side{session: s, trials: c.settings.Trials}, service.Start(ctx)
		}
		run, err := c.run(ctx)
		if err != nil {
			t.Fatal(err)
		}
		result.searched = searched{run, time.Since(began), said.String()}
	})
	return result
}

func noisy(capacity, noise float64, seed uint64) *simulated {
	return &simulated{capacity: varying(capacity, noise, seed), latency: 5 * ms}
}

func TestADoublingIsConfirmedEarlyAndSavedAtOnce(t *testing.T) {
	got := compareOn(t, noisy(500, 0.05, 1), noisy(1000, 0.05, 2), Comparison{}, time.Hour)
	ab := got.run.AB
	if ab.Verdict != store.Better || len(ab.Pairs) > 6 || got.took > time.Minute || got.saved[len(got.saved)-1] != "/better" {
		t.Errorf("%s, and saved as %q\n%s", ab.Verdict, got.saved, got)
	}
}

func TestAComparisonMeansByCapacityWhatASearchDoes(t *testing.T) {
	for _, noise := range []float64{0, 0.05} {
		found := findOn(t, noisy(500, noise, 1), Search{}, 1).run.Capacity.Rate
		tried := compareOn(t, noisy(500, noise, 2), noisy(500, noise, 3), Comparison{MaxPairs: 8},
			time.Hour).run.AB.ChangeOf(store.MetricCapacity).A
		if math.Abs(tried/found-1) > 0.15 {
			t.Errorf("with noise of %g, find has %g and ab %g", noise, found, tried)
		}
	}
}

func TestACeilingFarAboveTheCapacityIsNotTakenForThePeak(t *testing.T) {
	for ceiling, want := range map[float64]float64{1500: 95, 120: 95, 80: 80} {
		settings := Comparison{MaxPairs: 8, Trials: Trials{MaxRate: ceiling}}
		a := noisy(100, 0, 1)
		got := compareOn(t, a, noisy(100, 0, 2), settings, time.Hour)
		if capacity := got.run.AB.ChangeOf(store.MetricCapacity).A; math.Abs(capacity-want) > 2 ||
			a.highest > min(ceiling, 400) {
			t.Errorf("under %g it has %g\n%s", ceiling, capacity, got)
		}
	}
}

func TestAnInterruptedComparisonKeepsItsPairs(t *testing.T) {
	got := compareOn(t, noisy(500, 0.1, 1), noisy(520, 0.1, 2), Comparison{}, 40*time.Second)
	ab := got.run.AB
	if got.run.Stopped != store.Interrupted || ab.Verdict != store.Undecided || len(ab.Pairs) < 4 ||
		ab.ChangeOf(store.MetricCapacity).Low == nil {
		t.Errorf("%+v\n%s", ab, got)
	}
	if len(got.saved) != len(ab.Pairs) || got.saved[0] != "unfinished/inconclusive" {
		t.Errorf("after %d pairs it had saved %q", len(ab.Pairs), got.saved)
	}
}

func TestAGateThatMayHaveFailedIsInconclusive(t *testing.T) {
	gates, _ := ParseGates("capacity<-2%")
	inconclusive := 0
	for seed := range uint64(6) {
		got := compareOn(t, noisy(500, 0.3, 2*seed), noisy(380, 0.3, 2*seed+1),
			Comparison{Gates: gates, Budget: time.Minute}, time.Hour)
		gate, change := got.run.AB.Gates[0], got.run.AB.ChangeOf(store.MetricCapacity)
		if change.Change > -0.02 || change.Significant {
			continue
		}
		inconclusive++
		if !gate.Inconclusive || gate.Failed || got.run.Outcome() != store.OutcomeInconclusive ||
			got.took > 65*time.Second {
			t.Errorf("%+v\n%s", gate, got)
		}
	}
	if inconclusive == 0 {
		t.Error("no comparison had a loss that was not significant")
	}
}

func TestANoisyMetricIsSeldomTakenForAChangedBaseline(t *testing.T) {
	random := rand.New(rand.NewPCG(23, 23))
	draw := func(count int, median, sigma float64) (values []float64) {
		for range count {
			values = append(values, median*math.Exp(sigma*random.NormFloat64()))
		}
		return values
	}
	var falseAlarms, caught int
	for range 1000 {
		if hasShifted(draw(2, 10, 0.8), draw(4, 10, 0.8), draw(1, 10, 0.8)) {
			falseAlarms++
		}
		if hasShifted(draw(2, 10, 0.1), draw(4, 20, 0.1), draw(1, 20, 0.1)) {
			caught++
		}
	}
	if falseAlarms > 15 || caught < 900 {
		t.Errorf("of 1,000 each, %d were false alarms, and %d doublings were caught", falseAlarms, caught)
	}
}

func TestAMigrationThatChangesTheBaselineIsNotCalledNoDifference(t *testing.T) {
	capacity := 300.0
	shared := func(time.Duration) float64 { return capacity }
	a, b := &simulated{capacity: shared, latency: 5 * ms}, &simulated{capacity: shared, latency: 5 * ms}
	b.onStart = func() { capacity = 900 }
	got := compareOn(t, a, b, Comparison{}, time.Hour)
	if !got.run.AB.BaselineChanged || got.run.Outcome() != store.OutcomeInconclusive ||
		!strings.Contains(got.String(), "as a migration does") {
		t.Error(got)
	}
	b.onStart = nil
	got = compareOn(t, a, b, Comparison{}, time.Hour)
	if got.run.AB.BaselineChanged || got.run.AB.Verdict != store.Same {
		t.Error(got)
	}
}
