package experiment

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// firstReply is the flow that sends one request and puts its reply in words.
type firstReply struct {
	request load.Request
	redact  func(string) string
	status  int
	text    string
}

func (f *firstReply) Next(last *load.Completion) load.Step {
	if last == nil {
		return load.Step{Request: &f.request}
	}
	if f.status = last.Status; last.Reply == nil {
		f.text = fmt.Sprintf("%s: %s", last.Cause, last.Detail)
		return load.Step{}
	}
	f.text = fmt.Sprintf("%d %s in %s, %s", last.Status, http.StatusText(last.Status), stats.FormatDuration(last.Done-last.Due), stats.FormatBytes(float64(last.BodyBytes)))
	if kind := last.Reply.Header("content-type"); kind != "" {
		f.text += " of " + f.excerpt(kind)
	}
	if location, _, _ := strings.Cut(last.Reply.Header("location"), "?"); location != "" {
		f.text += ", to " + f.excerpt(location)
	}
	if start := last.Reply.Body[:min(len(last.Reply.Body), 4096)]; len(start) > 0 && utf8.Valid(start[:max(len(start)-utf8.UTFMax, 0)]) {
		f.text += "\n  " + f.excerpt(string(start))
	}
	return load.Step{}
}

func (f *firstReply) excerpt(text string) string {
	const most = 72
	runes := []rune(strings.Join(strings.Fields(f.redact(text)), " "))
	if len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return string(runes)
}

// preflight shows the reply to one request, then measures the unloaded target.
// It returns false if there is no sense in going on.
func (f *finder) preflight(ctx context.Context) bool {
	first := &firstReply{request: *f.request, redact: f.Request.RedactReply}
	first.request.Capture = true
	result := f.load(ctx, "first request", load.Plan{Users: 1, Count: 1, NewFlow: func() load.Flow { return first }}, nil)
	f.Audience.Say(fmt.Sprintf("%s %s → %s", f.Request.EffectiveMethod(), targetOf(f.Request).URL, cmp.Or(first.text, "no reply yet")))
	reject := func(why string) bool {
		if f.record(result); !f.stopped(ctx) {
			f.run.Stopped = store.Rejected
			f.warn(why)
		}
		return false
	}
	switch {
	case result.OK > 0:
	case first.status == 401 || first.status == 403:
		return reject(fmt.Sprintf("no load was sent: the first request got %d, so it would have measured only the refusal", first.status))
	case first.status == 404:
		return reject("no load was sent: the first request got 404. Check the path, or pass --expect-status 404 if that is the reply to measure")
	case result.Errors[load.BadStatus] == 0:
		return reject("no load was sent: the first request failed")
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
	f.engine.Trim(max(128, int(2*f.search.passed*f.unloaded.OKLatency.Mean().Seconds())))
	quick := 2*f.unloaded.OKLatency.Quantile(0.9) + 5*time.Millisecond
	for began, good := time.Now(), 0; good < inARow && !f.stopped(ctx); {
		select {
		case <-time.After(max(f.probePause(), 30*time.Millisecond)):
		case <-ctx.Done():
		}
		// A service may be slower for good, with the data that the load gave it.
		probe := f.load(ctx, "recovering", load.Plan{Users: 1, Count: 1}, nil)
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
		if good++; probe.OK == 0 || probe.OKLatency.Max() > quick && time.Since(began) < settleFor {
			good = 0
		} else if time.Since(began) > settleFor {
			return
		}
	}
}
