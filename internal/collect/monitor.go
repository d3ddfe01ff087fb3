package collect

import (
	"context"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/snapshot"

	"github.com/brunt-dev/brunt/internal/evidence"
)

const maxReadings = 4096

// Monitor polls at the service every second until stop is called, from so far
// into the run. Past maxReadings, it drops every other one and looks half as often.
func (s Subject) Monitor(ctx context.Context, from time.Duration) (stop func() []evidence.Reading) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan []evidence.Reading)
	go func() {
		var readings []evidence.Reading
		var last snapshot.Snapshot
		origin := time.Now().Add(-from)
		for every := time.Second; ctx.Err() == nil; pages.Pause(ctx, every-time.Since(origin)%every) {
			now := s.quickPoll(ctx)
			now.Seconds = time.Since(origin).Seconds()
			if last.Seconds > 0 && ctx.Err() == nil {
				readings = append(readings, readingBetween(last, now))
			}
			last = now
			if len(readings) == maxReadings {
				for i := range maxReadings / 2 {
					readings[i] = readings[2*i+1]
				}
				readings, every = readings[:maxReadings/2], 2*every
			}
		}
		done <- readings
	}()
	return func() []evidence.Reading {
		cancel()
		return <-done
	}
}

var goroutineCount = regexp.MustCompile(`<td>(\d{1,9})</td><td><a href='?goroutine\?`)

// quickPoll also takes the one figure that plain pprof gives for next to nothing.
func (s Subject) quickPoll(ctx context.Context) snapshot.Snapshot {
	m, _ := s.poll(ctx)
	if s.Pprof == nil || m.Runtime != nil && m.Runtime.Goroutines > 0 {
		return m
	}
	page, _ := s.Pprof.Index(ctx, pages.Patience)
	if match := goroutineCount.FindSubmatch(page); match != nil {
		if m.Runtime == nil {
			m.Runtime = new(snapshot.Runtime)
		}
		m.Runtime.Goroutines, _ = strconv.ParseFloat(string(match[1]), 64)
	}
	return m
}

func readingBetween(from, to snapshot.Snapshot) evidence.Reading {
	short := func(x float64) *float64 { return new(math.Round(x*1e3) / 1e3) }
	positive := func(x float64) *float64 {
		if x <= 0 {
			return nil
		}
		return &x
	}
	r, same := evidence.Reading{End: *short(to.Seconds)}, from.SameProcess(to)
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
