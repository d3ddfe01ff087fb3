package experiment

import (
	"fmt"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
)

// abortMonitor judges --abort-on on the latest requests alone, so that an hour of
// good responses doesn't hide a bad minute.
type abortMonitor struct {
	conditions stats.SLO
	window     load.Tally
	ticks      int
	scratch    stats.Histogram
}

// check takes one tick's counts, and returns what went off, or "".
func (t *abortMonitor) check(recent *load.Tally) string {
	const minRequests, minTicks = 20, int(time.Second / load.Tick)
	if len(t.conditions) == 0 {
		return ""
	}
	t.window.Merge(recent)
	t.ticks++
	if t.ticks < minTicks || t.window.Ended() < minRequests {
		return ""
	}
	defer t.window.Reset()
	t.ticks = 0
	outcomes := t.window.Outcomes(&t.scratch)
	if missed := t.conditions.Missed(outcomes); len(missed) > 0 {
		return fmt.Sprintf("over the last %s requests, %s",
			stats.FormatNumber(float64(t.window.Ended())), missed.Describe(outcomes))
	}
	return ""
}
