package cli

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/store"
)

func TestRatesAndTimes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		n := 1 + r.IntN(5000)
		for form, want := range map[string]float64{"%d": float64(n), "%dk": float64(n) * 1000, "%d/m": float64(n) / 60, "%d.5/s": float64(n) + 0.5} {
			if got, err := parseRate(fmt.Sprintf(form, n)); got != want {
				t.Fatalf("%s with %d: %g, %v", form, n, got, err)
			}
		}
		for form, unit := range map[string]time.Duration{"%d": time.Second, "%dms": time.Millisecond, "%dM": time.Minute} {
			if got, err := parseDuration(fmt.Sprintf(form, n)); got != time.Duration(n)*unit {
				t.Fatalf("%s with %d: %v, %v", form, n, got, err)
			}
		}
	}
	for _, bad := range []string{"", "0", "-1", "NaN", "1e3", "5m", "1,000", "11M", "3/day"} {
		if _, err := parseRate(bad); err == nil {
			t.Errorf("the rate %q was accepted", bad)
		}
	}
}

func FuzzValues(f *testing.F) {
	f.Add("1.5k/m")
	f.Fuzz(func(t *testing.T, text string) {
		if rate, err := parseRate(text); err == nil && !(load.MinRate <= rate && rate <= load.MaxRate) {
			t.Fatalf("%q is the rate %g", text, rate)
		}
		var d time.Duration
		if durationFlag(&d, 1).Set(text) == nil && (d <= 0 || d > load.MaxDuration) {
			t.Fatalf("%q is the time %v", text, d)
		}
	})
}

func TestGeneratorLimitOutranksAMissedSLO(t *testing.T) {
	run := &store.Run{LimitedBy: load.ByGenerator}
	run.Requests.OK = 1
	if code := exitCode(run); code != exitDone {
		t.Errorf("with nothing at stake: %d", code)
	}
	if run.SLO = new(store.SLO); exitCode(run) != exitInconclusive {
		t.Errorf("with an SLO: %d", exitCode(run))
	}
}
