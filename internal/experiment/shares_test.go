package experiment

import (
	"math"
	"math/rand/v2"
	"testing"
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

func TestOneOfTwoSettingsThatDoTheSameJobStays(t *testing.T) {
	best := choice{"A": {variable("A", "2")}, "B": {variable("B", "2")}, "C": {variable("C", "5")}}
	r := &racer{best: best, try: func(c choice) (score, bool) {
		return score{value: math.Log(max(valueOf(c, "A", 1), valueOf(c, "B", 1)) * valueOf(c, "C", 1))}, true
	}}
	shares := r.prune()
	if got := r.best.settings().String(); got != "B=2 C=5" || len(shares) != 2 {
		t.Errorf("it kept %s, with the shares %+v", got, shares)
	}
}

func TestWithNoTimeToLeaveSettingsOutOnlyIndexesAndClearWinnersStay(t *testing.T) {
	r := &racer{
		best: choice{"index": anIndex, "CLEAR": {variable("CLEAR", "1")}, "NARROW": {variable("NARROW", "1")}},
		wins: map[string]win{"index": {gain: 0.1}, "CLEAR": {gain: 0.3, isClear: true}, "NARROW": {gain: 0.4}},
		try:  func(choice) (score, bool) { return score{}, false },
	}
	if shares := r.prune(); shares != nil || len(r.best) != 2 || r.best["NARROW"] != nil {
		t.Errorf("it kept %v, with the shares %+v", r.best, shares)
	}

	r.best = choice{"A": {variable("A", "1")}, "B": {variable("B", "1")}}
	r.wins = map[string]win{"A": {gain: 0.2}, "B": {gain: 0.1}}
	r.prune()
	if got := r.best.settings().String(); got != "A=1" {
		t.Errorf("of two narrow winners, it kept %q", got)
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
