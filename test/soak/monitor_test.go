//go:build linux

package main

import (
	"fmt"
	"io"
	"testing"
)

func TestALeakIsToldFromWarmingUpAndBursts(t *testing.T) {
	cases := []struct {
		want   string
		readAt func(second float64) reading
	}{
		{"<nil>", func(second float64) reading {
			if inBurst := int(second)%60 < 10; inBurst {
				return reading{9e8, 9e8, 5000, 5000}
			}
			return reading{min(second, 700) * 1e5, 1e7, 20, 100}
		}},
		{"not level: it: Goroutines", func(second float64) reading {
			return reading{3e7, 1e7, 20 + second/60, 100}
		}},
		{"not level: it: RSS; it: Live heap", func(second float64) reading {
			return reading{3e7 + second*1e4, 1e7 + second*1e4, 20, 100}
		}},
		{"not level: it: Descriptors", func(float64) reading { return reading{3e7, 1e7, 20, 0} }},
	}
	for _, c := range cases {
		recorded := history{name: "it"}
		for second := range 1800 {
			recorded.readings = append(recorded.readings, c.readAt(float64(second)))
		}
		watched := monitor{histories: []history{recorded}}
		if got := fmt.Sprint(watched.checkForLeaks(io.Discard)); got != c.want {
			t.Errorf("%s, want %s", got, c.want)
		}
	}
}
