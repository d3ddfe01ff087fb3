package observe

import (
	"context"
	"math"
	"regexp"
	"strconv"
	"time"
)

// Reading is a service over the time since the reading before. A figure that
// is not known is nil.
type Reading struct {
	End         float64  `json:"end"` // seconds into the run
	Cores       *float64 `json:"cores,omitempty"`
	Collections *float64 `json:"collections,omitempty"` // a second
	RSSBytes    *float64 `json:"rss_bytes,omitempty"`
	LiveBytes   *float64 `json:"live_bytes,omitempty"`
	Goroutines  *float64 `json:"goroutines,omitempty"`
}

const maxReadings = 4096

// Monitor glances at the service every second until stop is called, from so far
// into the run. Past maxReadings, it drops every other one and looks half as often.
func (s Subject) Monitor(ctx context.Context, from time.Duration) (stop func() []Reading) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan []Reading)
	go func() {
		var readings []Reading
		var last moment
		origin := time.Now().Add(-from)
		for every := time.Second; ctx.Err() == nil; pause(ctx, every-time.Since(origin)%every) {
			now := s.quickGlance(ctx)
			if now.Seconds = time.Since(origin).Seconds(); last.Seconds > 0 && ctx.Err() == nil {
				readings = append(readings, readingBetween(last, now))
			}
			if last = now; len(readings) == maxReadings {
				for i := range maxReadings / 2 {
					readings[i] = readings[2*i+1]
				}
				readings, every = readings[:maxReadings/2], 2*every
			}
		}
		done <- readings
	}()
	return func() []Reading {
		cancel()
		return <-done
	}
}

var goroutineCount = regexp.MustCompile(`<td>(\d{1,9})</td><td><a href='?goroutine\?`)

// quickGlance also takes the one figure that plain pprof gives for next to nothing.
func (s Subject) quickGlance(ctx context.Context) moment {
	m, _ := s.glance(ctx)
	if s.Pprof == nil || m.Runtime != nil && m.Runtime.Goroutines > 0 {
		return m
	}
	page, _ := s.Pprof.index(ctx, patience)
	if match := goroutineCount.FindSubmatch(page); match != nil {
		if m.Runtime == nil {
			m.Runtime = new(Runtime)
		}
		m.Runtime.Goroutines, _ = strconv.ParseFloat(string(match[1]), 64)
	}
	return m
}

func readingBetween(from, to moment) Reading {
	short := func(x float64) *float64 { return new(math.Round(x*1e3) / 1e3) }
	positive := func(x float64) *float64 {
		if x <= 0 {
			return nil
		}
		return &x
	}
	r, same := Reading{End: *short(to.Seconds)}, from.sameProcess(to)
	if p := processBetween(from, to); p != nil && same {
		r.Cores, r.RSSBytes = short(p.Cores), positive(p.RSSBytes)
	}
	if m := memoryBetween(from, to); m != nil && m.GoalBytes > 0 && from.Runtime.GoalBytes > 0 && same {
		r.Collections, r.LiveBytes = short(m.CyclesPerSecond), positive(m.LiveBytes)
	}
	if to.Runtime != nil {
		r.Goroutines = positive(to.Runtime.Goroutines)
	}
	return r
}
