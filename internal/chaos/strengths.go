package chaos

import (
	"fmt"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

// Strength is a fault window at one strength.
type Strength struct {
	FaultWindow
	Value float64 // a share, seconds, or bytes a second
	Text  string
}

// decade has the round values from 10 to 100. Each is at most 25% above the one before.
var decade = []float64{10, 12, 15, 18, 22, 27, 33, 39, 47, 56, 68, 82}

// roundValues returns round numbers from minValue, which must be a power of ten, to maxValue.
func roundValues(minValue, maxValue float64) (values []float64) {
	for scale := minValue / 10; ; scale *= 10 {
		for _, step := range decade {
			if step*scale >= maxValue {
				return append(values, maxValue)
			}
			values = append(values, step*scale)
		}
	}
}

// Strengths returns a copy of s for each strength of its Varied setting, the gentlest first. Durations go up to
// longest. The strength of a partition is its duration, which goes up to s.For if that is set.
func (s FaultWindow) Strengths(longest time.Duration) (strengths []Strength) {
	add := func(value float64, typed, shown string) {
		r := Strength{s, value, shown}
		if s.Varied.Unit == Way {
			r.For = time.Duration(value*1e3+0.5) * time.Millisecond
		} else if s.Varied.Set(&r.Fault, typed) != nil {
			return
		}
		strengths = append(strengths, r)
	}
	times := func(minTime, maxTime time.Duration) {
		for _, value := range roundValues(float64(minTime), float64(maxTime)) {
			d := time.Duration(value)
			add(d.Seconds(), d.String(), stats.FormatDuration(d))
		}
	}
	switch s.Varied.Unit {
	case Share:
		for percent := 1; percent <= 100; percent++ {
			add(float64(percent)/100, fmt.Sprint(percent, "%"), fmt.Sprint(percent, "%"))
		}
	case Time:
		times(100*time.Microsecond, longest)
	case Way:
		if s.For > 0 {
			longest = s.For
		}
		times(100*time.Millisecond, longest)
	case Speed:
		for _, value := range slices.Backward(roundValues(1e3, 1e9)) {
			add(value, fmt.Sprintf("%.0f", value), stats.FormatNumber(value/1e3)+" kB/s")
		}
	}
	return strengths
}
