package experiment

import (
	"fmt"
	"math"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

const ticksInSecond = int(time.Second / load.Tick)

// moments is a run's, by tick.
type moments map[int]load.TickStats

func (all moments) between(from, to int) (sum load.TickStats) {
	for tick := from; tick < to; tick++ {
		sum = sum.Add(all[tick])
	}
	return sum
}

func ended(m load.TickStats) float64 { return float64(max(m.OK+m.NotOK, 1)) }

func meanWait(m load.TickStats) time.Duration { return m.Waited / time.Duration(max(m.OK, 1)) }

// degradation says how now is worse than usual, if by more than chance and a busy machine explain.
func degradation(now, usual load.TickStats) (store.Degradation, string) {
	const tolerance, slack = 0.01, 10 * time.Millisecond
	above := func(n, usualN uint64) bool {
		share := float64(usualN) / ended(usual)
		return float64(n)/ended(now) > share+max(tolerance, 3*math.Sqrt(share*(1-share)/ended(now)))
	}
	switch {
	case above(now.NotOK, usual.NotOK):
		return store.Down, stats.FormatShare(float64(now.NotOK)/ended(now)) + " of requests failed"
	case above(now.Degraded, usual.Degraded):
		return store.Degraded, stats.FormatShare(float64(now.Degraded)/ended(now)) + " of responses were degraded"
	case meanWait(now) > 2*meanWait(usual)+slack:
		return store.Slow, fmt.Sprintf("a request took %s on average, against %s before",
			stats.FormatDuration(meanWait(now)), stats.FormatDuration(meanWait(usual)))
	}
	return "", ""
}

// outage reports whether a fifth more of the requests than usual failed or were degraded.
func outage(now, usual load.TickStats) bool {
	share := func(m load.TickStats) float64 { return float64(m.NotOK+m.Degraded) / ended(m) }
	return share(now) >= share(usual)+0.2
}

// recovery judges the ticks from the end of a fault. usual is from so many ticks
// before any. It is nil if they are too few to tell.
func (all moments) recovery(from, to int, usual load.TickStats, usualTicks int) *store.Recovery {
	const minRequests = 10
	window := max(ticksInSecond, int(math.Ceil(minRequests*float64(usualTicks)/ended(usual))))
	if to-from < window+ticksInSecond || usual.OK == 0 {
		return nil
	}
	// Once it has been well, a hiccup is no relapse: a busy machine has those.
	wellFor, hiccup := 3*window, 5*window/2
	well, degradedSince, last := from, -1, to-window
	for tick := from; tick <= last; tick++ {
		now := all.between(tick, tick+window)
		degraded, _ := degradation(now, usual)
		if degraded == "" {
			degradedSince = -1
			continue
		} else if degradedSince < 0 {
			degradedSince = tick
		}
		hasLasted := tick == well || tick-degradedSince >= hiccup
		if hasLasted || degraded != store.Slow && (degradedSince-well < wellFor || outage(now, usual)) {
			well = tick + 1
		}
	}
	if well <= last {
		return &store.Recovery{Seconds: new(float64(well-from) / float64(ticksInSecond))}
	}
	still, detail := degradation(all.between(last, to), usual)
	return &store.Recovery{Still: still, Detail: detail}
}
