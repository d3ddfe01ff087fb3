//go:build linux

package main

import (
	"fmt"
	"io"
	"testing"
)

func TestALeakIsToldFromWarmingUpAndBursts(t *testing.T) {
	for want, readAt := range map[string]func(second float64) reading{
		"<nil>": func(s float64) reading {
			if int(s)%60 < 10 {
				return reading{9e8, 9e8, 5000, 5000}
			}
			return reading{min(s, 700) * 1e5, 1e7, 20, 100}
		},
		"not level: it: Goroutines":         func(s float64) reading { return reading{3e7, 1e7, 20 + s/60, 100} },
		"not level: it: RSS; it: Live heap": func(s float64) reading { return reading{3e7 + s*1e4, 1e7 + s*1e4, 20, 100} },
		"not level: it: Descriptors":        func(float64) reading { return reading{3e7, 1e7, 20, 0} },
	} {
		c := history{name: "it"}
		for second := range 1800 {
			c.readings = append(c.readings, readAt(float64(second)))
		}
		if got := fmt.Sprint((&monitor{histories: []history{c}}).judge(io.Discard)); got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
}
