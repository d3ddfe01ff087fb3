package cli

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/store"
)

func TestRatesAndTimes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		n := 1 + r.IntN(5000)
		for form, want := range map[string]float64{
			"%d": float64(n), "%dk": float64(n) * 1000, "%d/m": float64(n) / 60, "%d.5/s": float64(n) + 0.5,
		} {
			if got, err := scenario.ParseRate(fmt.Sprintf(form, n)); got != want {
				t.Fatalf("%s with %d: %g, %v", form, n, got, err)
			}
		}
		for form, unit := range map[string]time.Duration{"%d": time.Second, "%dms": time.Millisecond, "%dM": time.Minute} {
			if got, err := input.ParseDuration(fmt.Sprintf(form, n)); got != time.Duration(n)*unit {
				t.Fatalf("%s with %d: %v, %v", form, n, got, err)
			}
		}
	}
	for _, bad := range []string{"", "0", "-1", "NaN", "5m", "1,000", "11M", "3/day"} {
		if _, err := scenario.ParseRate(bad); err == nil {
			t.Errorf("the rate %q was accepted", bad)
		}
	}
}

func FuzzValues(f *testing.F) {
	f.Add("1.5k/m")
	f.Fuzz(func(t *testing.T, text string) {
		if rate, err := scenario.ParseRate(text); err == nil && !(load.MinRate <= rate && rate <= load.MaxRate) {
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
	run.SLO = new(store.SLO)
	if exitCode(run) != exitInconclusive {
		t.Errorf("with an SLO: %d", exitCode(run))
	}
}

func TestSizesCoresAndShares(t *testing.T) {
	for text, want := range map[string]int64{
		"512Mi": 512 << 20, "512MiB": 512 << 20, "512m": 512 << 20, "512M": 512e6, "512mb": 512e6, "1.5 GB": 1.5e9,
		"8388608": 8 << 20, "512": 0, "-1G": 0, "1e9": 1e9,
	} {
		var got int64
		if err := sizeFlag(&got).Set(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%s: %d, %v", text, got, err)
		}
	}
	for text, want := range map[string][2]float64{"0.5": {0.5, 0.5}, "500m": {0.5, 0}, "25%": {0, 0.25}, "25": {25, 0}, "0": {}} {
		var got [2]float64
		coresFlag(&got[0]).Set(text)
		shareFlag(&got[1]).Set(text)
		if got != want {
			t.Errorf("%s as cores and as a share: %v", text, got)
		}
	}
}

func FuzzSize(f *testing.F) {
	f.Add("512Mi")
	f.Fuzz(func(t *testing.T, text string) {
		var size int64
		if err := sizeFlag(&size).Set(text); (err == nil) != (size >= 4<<20) {
			t.Fatalf("%d, %v", size, err)
		}
	})
}
