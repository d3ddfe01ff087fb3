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
	return store.Pair{
		A: store.Trial{Figures: map[store.Metric]float64{metric: a}},
		B: store.Trial{Figures: map[store.Metric]float64{metric: b}},
	}
}

func judged(goal store.Metric, pairs []store.Pair) (store.Judgement, *store.Experiment) {
	x := &store.Experiment{Goal: goal, Rate: 1, Pairs: pairs}
	analyze(x, Alpha)
	return verdictOn(x, DefaultMargin), x
}

// Each file is the capacities of two equal sides, from `bench -record FILE verdicts`.
func TestVerdictsOnRecordedNoise(t *testing.T) {
	t.Run("usual", func(t *testing.T) { replayNoise(t, "testdata/noise.txt") })
	t.Run("noisier", func(t *testing.T) { replayNoise(t, "testdata/noisier.txt") })
}

// judgedSequentially takes as many of the pairs as a comparison would.
func judgedSequentially(pairs []store.Pair) (verdict store.Judgement, taken int) {
	x := newExperiment(store.MetricCapacity)
	p := &pairing{log: newLog("ab", store.Target{}, nobody{}), experiment: &x, maxPairs: len(pairs)}
	p.try = func(side int, _ string) *trialResult {
		next := pairs[len(x.Pairs)]
		return &trialResult{Trial: []store.Trial{next.A, next.B}[side]}
	}
	p.isSettled = func(float64) bool { return verdictOn(&x, DefaultMargin) != store.Undecided }
	p.run()
	return verdictOn(&x, DefaultMargin), len(x.Pairs)
}

func replayNoise(t *testing.T, file string) {
	t.Parallel()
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
	const comparisons, block = 1000, 4
	random := rand.New(rand.NewPCG(4, 2))
	// Neighbouring pairs stay together, since noise comes in bursts. Which side
	// was called A is arbitrary, for a whole block at a time.
	rate := func(factor float64, verdicts ...store.Judgement) (share, meanPairs float64) {
		for range comparisons {
			var pairs []store.Pair
			for len(pairs) < DefaultMaxPairs {
				a := random.IntN(2)
				for _, pair := range recorded[random.IntN(len(recorded)-block+1):][:block] {
					pairs = append(pairs, pairOf(store.MetricCapacity, pair[a], factor*pair[1-a]))
				}
			}
			verdict, taken := judgedSequentially(pairs[:DefaultMaxPairs])
			meanPairs += float64(taken) / comparisons
			if slices.Contains(verdicts, verdict) {
				share += 1.0 / comparisons
			}
		}
		return share, meanPairs
	}
	differ, equalPairs := rate(1, store.Better, store.Worse)
	caught, lossPairs := rate(0.8, store.Worse)
	doubled, doublingPairs := rate(2, store.Better)
	t.Logf("equal sides differ in %.1f%% (%.0f pairs); a loss of 20%% is caught in %.1f%% (%.0f pairs); a doubling in %.1f%% (%.1f pairs)",
		100*differ, equalPairs, 100*caught, lossPairs, 100*doubled, doublingPairs)
	if differ > 0.02 || caught < 0.9 || doubled < 0.99 || doublingPairs > 8 {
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
		"too few":       {store.MetricCapacity, wobbling(store.MetricCapacity, 9, 0)[:3], store.Undecided},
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
		factor, wobble float64
		want           gateState
	}{
		{0.8, 0.05, gateFailed}, {0.97, 0.01, gateCleared}, {1.5, 0.05, gateCleared}, {0.93, 0.5, gateSuspected},
		{1.05, 0.4, gateOpen},
	} {
		pairs := series(store.MetricCapacity, 20, func(i float64) (a, b float64) {
			return 100, 100 * c.factor * (1 + c.wobble*math.Sin(7*i))
		})
		if got, change := gates[0].judge(pairs, Alpha); got != c.want {
			t.Errorf("%+v: %v, with %+v", c, got, change)
		}
		if got, _ := gates[1].judge(pairs, Alpha); got != gateUnmeasured {
			t.Error("a gate was judged with nothing to go by")
		}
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
