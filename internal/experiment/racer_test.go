package experiment

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/store"
)

func knobOf(name string, likely bool, values ...int) knob {
	k := knob{name: name, likely: likely}
	if name == "POOL" {
		k.kinds = sizeKinds
	}
	for _, value := range values {
		k.options = append(k.options, option{variable(name, strconv.Itoa(value))})
	}
	return k
}

func valueOf(c choice, name string, byDefault float64) float64 {
	if o := c[name]; o != nil {
		byDefault, _ = strconv.ParseFloat(o[0].Value, 64)
	}
	return byDefault
}

// A pool caps the service first; past it, the collector's share of the CPU does.
func poolThenCollector(c choice) float64 {
	return min(100*valueOf(c, "POOL", 4), 6000/(1+100/valueOf(c, "GOGC", 100)))
}

func TestTheSearchNearsTheBestInAFewTrials(t *testing.T) {
	const seeds, best = 200, 6000 / (1 + 100.0/1600)
	near, trials := 0, 0
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 1))
		r := &racer{try: func(c choice) (score, bool) {
			trials++
			return score{value: math.Log(poolThenCollector(c)) + 0.04*random.NormFloat64()}, true
		}}
		// The collector comes first, when it makes no difference yet.
		r.search([]knob{
			knobOf("GOGC", true, 200, 400, 800, 1600), knobOf("POOL", true, 8, 16, 32, 64),
			knobOf("IDLE", false, 1, 2),
		})
		if poolThenCollector(r.best) > 0.9*best {
			near++
		}
	}
	if near < 0.8*seeds || trials > 45*seeds {
		t.Errorf("%d of %d searches came within 10%%, in %d trials each", near, seeds, trials/seeds)
	}
}

func TestUnfitOptionsNeverWinAndTimeEndsTheSearch(t *testing.T) {
	left := 100
	try := func(c choice) (score, bool) {
		s := score{value: math.Log(poolThenCollector(c))}
		if valueOf(c, "POOL", 4) > 16 {
			s.unfit = "too large"
		}
		left--
		return s, left >= 0
	}
	knobs := []knob{knobOf("POOL", true, 8, 16, 32), knobOf("GOGC", false, 400)}
	r := &racer{try: try}
	r.search(knobs)
	if r.best.settings().String() != "POOL=16" || r.outOfTime || r.tried[2].Dropped != "too large" {
		t.Errorf("%v, cut %v, after %+v", r.best, r.outOfTime, r.tried)
	}
	left, r = 4, &racer{try: try}
	r.search(knobs)
	if r.best.settings().String() != "POOL=16" || !r.outOfTime {
		t.Errorf("with time for one round: %v, cut %v", r.best, r.outOfTime)
	}
}

func TestSeparableSettingsRaceTogetherAndThenAlone(t *testing.T) {
	indexes := knob{
		name: "indexes", likely: true, separable: true,
		options: []option{{variable("A", "1"), variable("B", "1"), variable("C", "1")}},
	}
	for name, tc := range map[string]struct {
		gains map[string]float64
		want  string
	}{
		"each is too small to see alone": {map[string]float64{"A": 1.02, "B": 1.02, "C": 1.3}, "A=1 B=1 C=1"},
		"one does more harm than good":   {map[string]float64{"A": 2, "B": 0.3, "C": 1}, "A=1"},
		"none helps":                     {map[string]float64{"A": 1, "B": 1, "C": 1}, ""},
	} {
		r := &racer{try: func(c choice) (s score, ok bool) {
			for _, setting := range c.settings() {
				s.value += math.Log(tc.gains[setting.Name])
			}
			return s, true
		}}
		r.search([]knob{indexes})
		if got := r.best.settings(); len(got) > 0 != (tc.want != "") || len(got) > 0 && got.String() != tc.want {
			t.Errorf("%s: it chose %q", name, got)
		}
	}
}

func TestASettingThatBreaksLaterIsDroppedAndFlattersNoOther(t *testing.T) {
	trialsWithPool := 0
	r := &racer{try: func(c choice) (score, bool) {
		if c["POOL"] != nil {
			trialsWithPool++
		}
		// Its race is over by then, and this is its first trial as the incumbent.
		if c["POOL"] != nil && c["USELESS"] == nil && trialsWithPool > 2 {
			return score{value: -5, unfit: "it hung"}, true
		}
		return score{value: math.Log(valueOf(c, "INDEX", 1) * valueOf(c, "POOL", 1))}, true
	}}
	r.search([]knob{knobOf("INDEX", true, 3), knobOf("POOL", true, 2), knobOf("USELESS", true, 1)})
	if r.best.settings().String() != "INDEX=3" || r.tried[1].Dropped != "it hung" || r.tried[2].Gain != 1 {
		t.Errorf("it chose %v, after %+v", r.best, r.tried)
	}
}

func TestNoLimitIsAddedToAPoolThatOneLimitBroke(t *testing.T) {
	for _, findings := range [][]diagnose.Finding{nil, {{ID: "pool-too-small", Resource: "pool db"}}} {
		r := &racer{try: func(c choice) (s score, ok bool) {
			for _, setting := range c.settings() {
				s.value += 0.3
				if setting.Name == "db.open" && setting.Value == "16" {
					return score{unfit: "it hung"}, true
				}
			}
			return s, true
		}}
		r.search(baseline{probed: map[string]int64{"db.open": 0, "db.idle": 2}, findings: findings}.knobs())
		if got := r.best.settings().String(); got != "db.idle=64" {
			t.Errorf("it chose %q, after %+v", got, r.tried)
		}
	}
}

func TestATrialThatBrokeGivesNoShare(t *testing.T) {
	r := &racer{best: choice{"A": {variable("A", "2")}, "B": {variable("B", "1")}}, try: func(c choice) (score, bool) {
		if c["B"] == nil {
			return score{value: -5, unfit: "it hung"}, true
		}
		return score{value: math.Log(valueOf(c, "A", 1))}, true
	}}
	if shares := r.prune(); shares != nil || len(r.best) != 2 {
		t.Errorf("%v has the shares %+v", r.best, shares)
	}
}

func TestPruningDropsWhatAddsNothing(t *testing.T) {
	r := &racer{best: choice{
		"A": {variable("A", "4")}, "B": {variable("B", "2")}, "C": {variable("C", "9")},
	}, try: func(c choice) (score, bool) {
		a := valueOf(c, "A", 1)
		return score{
			value: math.Log(a * valueOf(c, "B", 1)), figures: map[store.Metric]float64{store.MetricMemory: 1 + a},
		}, true
	}}
	shares := r.prune()
	if got := fmt.Sprintf("%v %.2f %.2f %.1f", r.best.settings(), shares[0].Share, shares[1].Share,
		shares[0].Costs[store.MetricMemory]); got != "A=4 B=2 0.67 0.33 1.5" {
		t.Error(got)
	}
}

func TestKnobsFollowFromTheDiagnosisAndTheMemory(t *testing.T) {
	small := collect.Usage{LiveBytes: 10 << 20, GoalBytes: 20 << 20, Procs: 8, Cores: 1.5}
	for _, c := range []struct {
		baseline
		want string
	}{
		{baseline{usage: small}, "[GOGC=200 GOGC=400 GOGC=800 GOGC=1600] [GOMAXPROCS=2 GOMAXPROCS=4 GOMAXPROCS=16]"},
		{baseline{usage: small, findings: []diagnose.Finding{{ID: "cpu-throttled"}}}, "[GOMAXPROCS=2 "},
		{baseline{usage: small, goal: store.MetricMemory}, "[GOGC=50 GOGC=25]"},
		{baseline{usage: small, maxMemory: 60 << 20}, "[GOGC=200 GOMEMLIMIT=51MiB GOGC=400 GOMEMLIMIT=51MiB GOGC=off GOMEMLIMIT=51MiB]"},
		{baseline{usage: collect.Usage{LiveBytes: 1 << 30, GoalBytes: 2 << 30}}, "[GOGC=200 GOGC=400]"},
		{baseline{usage: collect.Usage{LiveBytes: 900 << 20, LimitBytes: 1 << 30, Cores: 1, Procs: 1}}, "[GOMAXPROCS=2]"},
		{baseline{usage: small, users: []knob{knobOf("GOGC", true, 150)}}, "[GOGC=150] [GOMAXPROCS"},
		{baseline{probed: map[string]int64{"db.open": 25, "db.idle": 2, "db.lifetime": 5}}, "[db.idle=25 db.open=50 db.idle=50 db.open=100 db.idle=100] [db.lifetime=1800]"},
	} {
		c.isGo, c.gcPercent = true, 100
		var got []string
		for _, k := range c.knobs() {
			got = append(got, fmt.Sprint(k.options))
		}
		if !strings.HasPrefix(strings.Join(got, " "), c.want) {
			t.Errorf("%v, want %s", got, c.want)
		}
	}
}

func TestKnobThatIsNoPoolSizeIsLeftAlone(t *testing.T) {
	for _, open := range []int64{1 << 30, -1, math.MaxInt64} { // doubling the last two never ends
		if knobs := (baseline{probed: map[string]int64{"files.open": open}}).poolKnobs(); knobs != nil {
			t.Fatalf("at %d: %v", open, knobs)
		}
	}
}
