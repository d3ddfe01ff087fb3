package experiment

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/brunt-dev/brunt/internal/store"
)

// noisyRacer has a budget of trials, which vary by the noise. One in twenty also loses a third to a stall of the machine.
func noisyRacer(seed uint64, noise float64, trials int, capacity func(choice) float64) *racer {
	random := rand.New(rand.NewPCG(seed, 2))
	return &racer{try: func(c choice) (score, bool) {
		value := math.Log(capacity(c)) + noise*random.NormFloat64()
		if random.IntN(20) == 0 {
			value += math.Log(2.0 / 3)
		}
		trials--
		return score{value: value}, trials >= 0
	}}
}

func TestAUselessSettingIsSeldomAdvisedBesideARealOne(t *testing.T) {
	const seeds = 1000
	knobs := []knob{knobOf("REAL", true, 3), knobOf("USELESS", false, 1, 2)}
	for _, trials := range []int{10, 14, 100} {
		for _, noise := range []float64{0.02, 0.06, 0.15} {
			real, useless := 0, 0
			for seed := range uint64(seeds) {
				r := noisyRacer(seed, noise, trials, func(c choice) float64 { return valueOf(c, "REAL", 1) })
				r.search(knobs)
				r.prune()
				real += len(r.best["REAL"])
				useless += len(r.best["USELESS"])
			}
			t.Logf("%d trials, noise %.2f: %d real, %d useless", trials, noise, real, useless)
			if real < 0.99*seeds || useless > 0.02*seeds {
				t.Errorf("with %d trials and noise %.2f, %d had the real setting and %d the useless one", trials, noise, real, useless)
			}
		}
	}
}

func TestAModestGainIsKeptBesideALargeOne(t *testing.T) {
	const seeds = 1000
	kept := 0
	for seed := range uint64(seeds) {
		r := noisyRacer(seed, 0.04, 100, func(c choice) float64 {
			return valueOf(c, "LARGE", 1) * valueOf(c, "MODEST", 100) / 100
		})
		r.search([]knob{knobOf("LARGE", true, 3), knobOf("MODEST", true, 120)})
		r.prune()
		if len(r.best) == 2 {
			kept++
		}
	}
	t.Logf("%d kept both", kept)
	if kept < 0.85*seeds {
		t.Errorf("%d of %d kept both", kept, seeds)
	}
}

func TestSettingsThatDoTheSameJobAreNotAllLeftOut(t *testing.T) {
	for want, best := range map[string]choice{
		"A=2":         {"A": {variable("A", "2")}, "B": {variable("B", "2")}},
		"A=2 B=2 C=5": {"A": {variable("A", "2")}, "B": {variable("B", "2")}, "C": {variable("C", "5")}},
	} {
		r := &racer{best: best, try: func(c choice) (score, bool) {
			return score{value: math.Log(max(valueOf(c, "A", 1), valueOf(c, "B", 1)) * valueOf(c, "C", 1))}, true
		}}
		r.prune()
		if got := r.best.settings().String(); got != want {
			t.Errorf("it kept %s, not %s", got, want)
		}
	}
}

func TestRedundantIndexesSurviveAnyBudget(t *testing.T) {
	capacity := func(c choice) float64 { return max(valueOf(c, "a", 1), valueOf(c, "b", 1)) * valueOf(c, "c", 1) }
	for budget := range 30 {
		left := budget
		r := &racer{try: func(c choice) (score, bool) {
			left--
			return score{value: math.Log(capacity(c))}, left >= 0
		}}
		for _, name := range []string{"a", "b", "c"} {
			r.best = r.best.with(name, option{{Name: name, Value: "3", Way: store.ByIndex}})
		}
		r.prune()
		if capacity(r.best) != 9 {
			t.Errorf("with %d trials, it kept %v", budget, r.best)
		}
	}
}

func TestUselessIndexesAreLeftOut(t *testing.T) {
	const seeds = 500
	for noise, allowed := range map[float64]float64{0: 0, 0.02: 0.1, 0.05: 0.12} {
		useless := 0
		for seed := range uint64(seeds) {
			r := noisyRacer(seed, noise, 100, func(c choice) float64 { return valueOf(c, "real", 1) })
			if noise == 0 {
				r.try = func(c choice) (score, bool) { return score{value: math.Log(valueOf(c, "real", 1))}, true }
			}
			for _, name := range []string{"real", "a", "b", "c"} {
				r.best = r.best.with(name, option{{Name: name, Value: "3", Way: store.ByIndex}})
			}
			r.prune()
			useless += len(r.best) - len(r.best["real"])
			if r.best["real"] == nil {
				t.Fatalf("seed %d kept only %v", seed, r.best)
			}
		}
		t.Logf("with noise %.2f, %d of %d useless indexes stayed", noise, useless, 3*seeds)
		if float64(useless) > allowed*3*seeds {
			t.Error("that is too many")
		}
	}
}

func TestWithNoTimeToLeaveSettingsOutOnlyThoseWithOtherEvidenceStay(t *testing.T) {
	r := &racer{
		best: choice{"index": anIndex},
		wins: map[string][]gains{"TOP": {{0.1, 0.7}}, "CLEAR": {{0.2, 0.2}}, "NARROW": {{0.01, 0.5}}},
		try:  func(choice) (score, bool) { return score{}, false },
		// The noise has turned out to be small since these races.
		differences: []float64{0.01, 0.01, 0.01},
	}
	for name := range r.wins {
		r.best[name] = option{variable(name, "1")}
	}
	if shares := r.prune(); shares != nil || len(r.best) != 3 || r.unproved.String() != "NARROW=1" {
		t.Errorf("it kept %v, with the shares %+v", r.best, shares)
	}
}

func TestARecheckLeavesAPoolAloneAndCanBeUndone(t *testing.T) {
	hasStalled := false
	r := &racer{try: func(c choice) (score, bool) {
		capacity := valueOf(c, "GOGC", 100) * min(valueOf(c, "POOL", 4), 8)
		if valueOf(c, "GOGC", 100) == 400 && !hasStalled {
			hasStalled = true
			capacity /= 10
		}
		return score{value: math.Log(capacity)}, true
	}}
	r.search([]knob{knobOf("GOGC", true, 200, 400), knobOf("POOL", true, 8, 16, 64)})
	for _, want := range []string{"GOGC=400 POOL=8", "GOGC=200 POOL=8", "GOGC=200"} {
		if got := r.best.settings().String(); got != want {
			t.Errorf("the best is %s, not %s", got, want)
		}
		r.dropLatest("it took too much memory")
	}
}

func TestAnOptionThatHadOnePoorTrialCanStillWin(t *testing.T) {
	hasStalled := false
	r := &racer{try: func(c choice) (score, bool) {
		percent := valueOf(c, "GOGC", 100)
		capacity := 1 / (1 + 200/percent)
		if percent == 1600 && !hasStalled {
			hasStalled = true
			capacity /= 2
		}
		return score{value: math.Log(capacity)}, true
	}}
	r.search([]knob{knobOf("GOGC", true, 200, 400, 800, 1600)})
	if got := r.best.settings().String(); got != "GOGC=1600" {
		t.Errorf("it chose %s, after %+v", got, r.tried)
	}
}

func TestNoisyTrialsLeaveLittleOfTheGainUnclaimed(t *testing.T) {
	const seeds = 1000
	capacity := func(c choice) float64 { return 1 / (1 + 120/valueOf(c, "GOGC", 100)) }
	best := capacity(choice{"GOGC": {variable("GOGC", "1600")}})
	farBelow := 0
	for seed := range uint64(seeds) {
		r := noisyRacer(seed, 0.06, 100, capacity)
		r.search([]knob{knobOf("GOGC", true, 200, 400, 800, 1600)})
		if capacity(r.best) < 0.9*best {
			farBelow++
		}
	}
	t.Logf("%d far below", farBelow)
	if farBelow > 0.005*seeds {
		t.Errorf("%d of %d searches ended over 10%% below the best", farBelow, seeds)
	}
}
