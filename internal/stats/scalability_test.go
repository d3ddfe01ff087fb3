package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestFitScalability(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 10 {
		law := Scalability{
			Unit: 100 + 900*r.Float64(), Contention: 0.02 + 0.2*r.Float64(), Coherence: 1e-4 + 1e-3*r.Float64(),
		}
		var loads []Load
		for n := 0.5; n < 300; n *= 1.7 {
			loads = append(loads, Load{n, law.Throughput(n) * (1 + 0.01*r.NormFloat64())})
		}
		got, fits := FitScalability(loads)
		if !fits || math.Abs(got.Unit/law.Unit-1) > 0.1 || math.Abs(got.Contention-law.Contention) > 0.03 ||
			math.Abs(got.Coherence/law.Coherence-1) > 0.3 {
			t.Errorf("got %+v, want %+v", got, law)
		}
	}
	for name, loads := range map[string][]Load{
		"too few": {{1, 10}, {2, 20}, {3, 25}},
		"zigzag":  {{1, 100}, {2, 10}, {3, 100}, {4, 10}, {5, 100}, {6, 10}},
		"one":     {{1, 10}, {1, 10}, {1, 10}, {1, 10}, {1, 10}},
	} {
		if law, fits := FitScalability(loads); fits {
			t.Errorf("%s: %+v", name, law)
		}
	}
}

func TestKnee(t *testing.T) {
	level := []Load{{1, 100}, {2, 200}, {4, 390}}
	if Knee(level) != -1 || Knee(nil) != -1 || Knee(append(level, Load{40, 400})) != 2 {
		t.Error("the knee is the last load before latency climbs, if it does")
	}
}
