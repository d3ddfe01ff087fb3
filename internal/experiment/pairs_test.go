package experiment

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/store"
)

func pairOf(metric store.Metric, a, b float64) store.Pair {
	return store.Pair{A: store.Trial{Figures: map[store.Metric]float64{metric: a}}, B: store.Trial{Figures: map[store.Metric]float64{metric: b}}}
}

func judged(goal store.Metric, pairs []store.Pair) (store.Judgement, *store.Experiment) {
	x := &store.Experiment{Goal: goal, Rate: 1, Pairs: pairs}
	analyze(x)
	return verdictOn(x, DefaultMargin), x
}

// Each file is the capacities of two equal sides, from `bench -record FILE verdicts`.
func TestVerdictsOnRecordedNoise(t *testing.T) {
	t.Run("usual", func(t *testing.T) { replayNoise(t, "testdata/noise.txt", 0.9) })
	t.Run("noisier", func(t *testing.T) { replayNoise(t, "testdata/noisier.txt", 0.85) })
}

func replayNoise(t *testing.T, file string, leastCaught float64) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var recorded [][2]float64
	for line := range strings.Lines(string(text)) {
		var pair [2]float64
		if _, err := fmt.Sscan(line, &pair[0], &pair[1]); err != nil {
			t.Fatal(err)
		}
		recorded = append(recorded, pair)
	}
	const comparisons, block = 2000, 4
	random := rand.New(rand.NewPCG(4, 2))
	// Neighbouring pairs stay together, since noise comes in spells. Which side
	// was called A is arbitrary, for a whole block at a time.
	rate := func(factor float64, verdicts ...store.Judgement) float64 {
		hits := 0.0
		for range comparisons {
			var pairs []store.Pair
			for len(pairs) < DefaultPairs {
				a := random.IntN(2)
				for _, pair := range recorded[random.IntN(len(recorded)-block+1):][:block] {
					pairs = append(pairs, pairOf(store.MetricCapacity, pair[a], factor*pair[1-a]))
				}
			}
			if verdict, _ := judged(store.MetricCapacity, pairs[:DefaultPairs]); slices.Contains(verdicts, verdict) {
				hits++
			}
		}
		return hits / comparisons
	}
	differ, caught := rate(1, store.Better, store.Worse), rate(0.8, store.Worse)
	if t.Logf("equal sides differ in %.2f%%; a loss of 20%% is caught in %.1f%%", 100*differ, 100*caught); differ > 0.02 || caught < leastCaught {
		t.Fail()
	}
}

func series(metric store.Metric, n int, pair func(i float64) (a, b float64)) (pairs []store.Pair) {
	for i := range n {
		a, b := pair(float64(i))
		pairs = append(pairs, pairOf(metric, a, b))
	}
	return pairs
}

func TestVerdicts(t *testing.T) {
	wobbling := func(metric store.Metric, factor, by float64) []store.Pair {
		return series(metric, 20, func(i float64) (a, b float64) { return 100, 100 * factor * (1 + by*math.Sin(7*i)) })
	}
	failing := wobbling(store.MetricP99, 0.1, 0.01)
	for i := range failing {
		failing[i].B.Spoiled = "errors"
	}
	for name, c := range map[string]struct {
		goal  store.Metric
		pairs []store.Pair
		want  store.Judgement
	}{
		"more capacity": {store.MetricCapacity, wobbling(store.MetricCapacity, 1.2, 0.05), store.Better},
		"more latency":  {store.MetricP99, wobbling(store.MetricP99, 1.2, 0.05), store.Worse},
		"quiet":         {store.MetricCapacity, wobbling(store.MetricCapacity, 1, 0.02), store.Same},
		"noisy":         {store.MetricCapacity, wobbling(store.MetricCapacity, 1, 0.4), store.Undecided},
		"no capacity":   {store.MetricCapacity, wobbling(store.MetricCapacity, 0, 0), store.Worse},
		"failing fast":  {store.MetricP99, failing, store.Worse},
		"too few":       {store.MetricCapacity, wobbling(store.MetricCapacity, 9, 0)[:7], store.Undecided},
		"not measured":  {store.MetricCPU, wobbling(store.MetricCapacity, 9, 0), store.Undecided},
	} {
		if got, x := judged(c.goal, c.pairs); got != c.want || x.Drifted {
			t.Errorf("%s: %s, want %s; drift %v", name, got, c.want, x.Drift)
		}
	}
}

func TestDriftIsReportedAndIsNoDifference(t *testing.T) {
	verdict, x := judged(store.MetricCapacity, series(store.MetricCapacity, 20, func(i float64) (a, b float64) {
		first, second := 1000*math.Pow(0.99, 2*i), 1000*math.Pow(0.99, 2*i+1)
		if int(i)%2 == 0 {
			return first, second
		}
		return second, first
	}))
	if verdict != store.Same || !x.Drifted || math.Abs(x.Drift+0.317) > 0.01 {
		t.Errorf("%s, with a drift of %v", verdict, x.Drift)
	}
}

func TestGates(t *testing.T) {
	gates, err := ParseGates("Capacity < -5 %, p99>10%")
	if err != nil || fmt.Sprint(gates) != "[capacity<-5% p99>+10%]" {
		t.Fatal(gates, err)
	}
	for _, c := range []struct {
		factor, wobble  float64
		failed, doubted bool
	}{{0.8, 0.05, true, false}, {0.97, 0.01, false, false}, {1.5, 0.05, false, false}, {0.93, 0.5, false, true}} {
		pairs := series(store.MetricCapacity, 20, func(i float64) (a, b float64) { return 100, 100 * c.factor * (1 + c.wobble*math.Sin(7*i)) })
		if failed, doubt := gates[0].judge(pairs, Alpha); failed != c.failed || (doubt != "") != c.doubted {
			t.Errorf("%+v: %v, %q", c, failed, doubt)
		}
		if failed, _ := gates[1].judge(pairs, Alpha); !failed {
			t.Error("a gate passed with nothing to judge")
		}
	}
	if fewestPairsFor(1) != FewestPairs || fewestPairsFor(2) != 9 {
		t.Error("gates that share α need more pairs")
	}
}

func FuzzGatesReadBack(f *testing.F) {
	for _, seed := range []string{"capacity<-5%", "p99>+10%,cpu>=0.25%", "capacity>5%", "<%", "memory>9999.99%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		gates, _ := ParseGates(text)
		for _, g := range gates {
			if again, err := ParseGates(g.String()); err != nil || again[0] != g {
				t.Errorf("%v came back as %v, %v", g, again, err)
			}
		}
	})
}
