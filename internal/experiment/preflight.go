package experiment

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// rehearse plays each flow once, and forces no branch.
func (s *session) rehearse(ctx context.Context) ([]script.Exchange, *load.Result) {
	return s.playCues(ctx, s.Script.Rehearsals())
}

// playCues plays each cue once. Its result is the first that had a failure, or the last.
func (s *session) playCues(ctx context.Context, cues []script.Cue) (exchanges []script.Exchange, result *load.Result) {
	for _, cue := range cues {
		r, more := s.play(ctx, "first requests", load.Plan{Users: 1, Count: 1}, cue, nil)
		if exchanges = append(exchanges, more...); result == nil || result.NotOK() == 0 {
			result = r
		}
	}
	s.hideEchoes(exchanges)
	return exchanges, result
}

// Rehearse plays each flow and each branch, without pauses. It returns an error only if nothing could be sent.
func Rehearse(ctx context.Context, setup Setup) ([]script.Exchange, error) {
	setup.NoObserve = true
	s, err := newSession(ctx, "run", setup, 1)
	if err != nil {
		return nil, err
	}
	defer s.finish(ctx)
	exchanges, _ := s.playCues(ctx, s.Script.DryRuns())
	return exchanges, nil
}

// describeReply puts a reply in a line, and if told to, the start of its body in another.
func describeReply(e script.Exchange, withBody bool) string {
	excerpt := func(text string) string { return shortened(strings.Join(strings.Fields(text), " "), 72) }
	text := e.Outcome()
	if e.Location != "" {
		text += ", to " + excerpt(e.Location)
	}
	if withBody && e.Received != "" && e.Received != script.Binary {
		text += "\n  " + excerpt(e.Received)
	}
	return text
}

// preflight shows the replies to one run of each flow, then measures the unloaded
// target. It returns false if there is no sense in going on.
func (f *finder) preflight(ctx context.Context) bool {
	const mostShown = 20
	exchanges, result := f.rehearse(ctx)
	var failed script.Exchange
	for i, e := range exchanges {
		if f.Script.File == "" {
			e.Step = targetOf(f.Script).String()
		}
		if e.Error != "" && failed.Error == "" {
			failed = e
		} else if i >= mostShown {
			continue
		}
		f.Audience.Say(e.Step + " → " + describeReply(e, len(exchanges) == 1 || e.Error != ""))
	}
	which := "the first request"
	if len(exchanges) > 1 {
		which = failed.Step
	}
	reject := func(why string) bool {
		if f.record(result); !f.stopped(ctx) {
			f.run.Stopped = store.Rejected
			f.warn(why)
		}
		return false
	}
	switch {
	case len(exchanges) > 0 && (failed.Error == "" || result.Flows.Failed == 0 && result.OK > 0):
	case failed.Status == 401 || failed.Status == 403:
		return reject(fmt.Sprintf("no load was sent: %s got %d, so it would have measured only the refusal", which, failed.Status))
	case failed.Status == 404:
		return reject("no load was sent: " + which + " got 404. Check the path, or pass --expect-status 404 if that is the reply to measure")
	case failed.Error != load.BadStatus.String() && failed.Error != load.Degraded.String():
		return reject("no load was sent: " + which + " failed")
	}

	time.Sleep(min(f.probePause(), time.Second))
	result = f.load(ctx, "unloaded", load.Plan{Users: 1, Count: 30, Duration: time.Second, Pause: f.probePause()}, nil)
	if result.OK == 0 || f.stopped(ctx) {
		return reject("no load was sent: not one request succeeded, even one at a time")
	}
	f.unloaded = result
	return true
}

// probePause keeps requests that go one at a time gentle, and under the ceiling.
func (f *finder) probePause() time.Duration {
	return max(10*time.Millisecond, time.Duration(float64(time.Second)/f.MaxRate))
}

// deriveSLO allows five times the unloaded latency, rounded up to 1, 2 or 5 of
// some power of ten. Below 50 ms a p99 says more about schedulers than capacity.
func deriveSLO(unloaded *stats.Histogram) stats.SLO {
	limit := float64(max(5*unloaded.Quantile(0.5), 2*unloaded.Quantile(0.9), 50*time.Millisecond))
	power := math.Pow10(int(math.Log10(limit)))
	for _, multiple := range []float64{1, 2, 5, 10} {
		if limit <= multiple*power {
			limit = multiple * power
			break
		}
	}
	return stats.SLO{{Metric: stats.Percentile, Quantile: 0.99, Limit: limit}}
}

// recover waits until the target answers about as quickly as it did unloaded,
// so that one step's backlog is not charged to the next.
func (f *finder) recover(ctx context.Context) {
	const inARow, settleFor, giveUpAfter = 3, 5 * time.Second, 30 * time.Second
	// A failed step's thousands of idle connections would burden the target's collector.
	f.engine.Trim(max(128, int(2*f.search.passed*f.unloaded.RequestsPerFlow()*f.unloaded.OKLatency.Mean().Seconds())))
	quick := 2*f.unloaded.OKLatency.Quantile(0.9) + 5*time.Millisecond
	for began, good := time.Now(), 0; good < inARow && !f.stopped(ctx); {
		select {
		case <-time.After(max(f.probePause(), 30*time.Millisecond)):
		case <-ctx.Done():
		}
		// A service may be slower for good, with the data that the load gave it.
		probe := f.load(ctx, "recovering", load.Plan{Users: 1, Count: 1, Duration: f.Timeout}, nil)
		refused := probe.OK == 0 && probe.Status[401]+probe.Status[403] > 0
		if refused || probe.OK == 0 && time.Since(began) > giveUpAfter {
			advice := "It may have crashed: see its log"
			if refused {
				advice, f.shutOut = "The credentials may have expired", true
			}
			f.run.Stopped = cmp.Or(f.run.Stopped, store.Unresponsive)
			f.warn(fmt.Sprintf("the search ended early, because even single requests now fail (%s). %s", commonestError(probe), advice))
			return
		}
		if good++; probe.OK == 0 || probe.OKLatency.Mean() > quick && time.Since(began) < settleFor {
			good = 0
		} else if time.Since(began) > settleFor {
			return
		}
	}
}
