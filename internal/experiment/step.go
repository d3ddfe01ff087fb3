package experiment

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

const (
	confirmFor = 10 * time.Second
	easeInFor  = 500 * time.Millisecond
	// fewestToCut keeps a slow step from being described by one request.
	fewestToCut = 4
	// longestStep bounds how far a step is stretched to gather samples.
	longestStep = 2 * time.Minute
)

// measuredStep is a step with all that it measured.
type measuredStep struct {
	store.Step
	result *load.Result
	limit  load.Limit
	why    string // for a limit on our side
}

// stepLength is long enough for the SLO's percentiles, and for a backlog to show.
func (f *finder) stepLength(p phase, rate float64) time.Duration {
	least, times := time.Second, uint64(1)
	switch p {
	case bisecting:
		least, times = 2*time.Second, 2
	case confirming:
		least, times = min(confirmFor, cmp.Or(f.Hold, confirmFor)), 3
	case holding:
		least = f.Hold
	}
	forSamples := f.timeToSend(times*f.SLO.Samples(), rate, longestStep)
	forBacklog := min(6*f.unloaded.OKLatency.Mean(), longestStep)
	return wholeTicks(max(least, f.Step, forSamples, forBacklog))
}

// timeToSend is how long so many requests take at a rate of starts, up to longest.
func (f *finder) timeToSend(requests uint64, rate float64, longest time.Duration) time.Duration {
	return time.Duration(min(float64(requests)/rate/f.unloaded.RequestsPerFlow(), longest.Seconds()) * float64(time.Second))
}

func (f *finder) step(ctx context.Context, p phase, rate float64) (trial, bool) {
	title := fmt.Sprintf("%s at %s", p, f.perSecond(rate))
	// A target that sat idle while it recovered has emptied its pools and caches,
	// and would stumble at a rate that it can keep up.
	if n := len(f.steps); n > 0 && f.steps[n-1].Verdict != store.Pass && f.search.passed > 0 && !f.stopped(ctx) {
		f.load(ctx, "easing in", load.Plan{Rate: 0.8 * min(rate, f.search.passed), Duration: easeInFor}, nil)
	}
	if f.stopped(ctx) {
		return trial{}, false
	}
	plan := load.Plan{Rate: rate, Duration: f.stepLength(p, rate)}
	// Even a hopeless step runs long enough to show the target's throughput.
	shortest := max(800*time.Millisecond, 4*f.unloaded.OKLatency.Mean())
	var scratch stats.Histogram
	result := f.load(ctx, title, plan, func(now *load.Progress) bool {
		return now.Elapsed < shortest || now.Total.Scheduled < fewestToCut || !doomed(f.SLO, now, &scratch)
	})
	if result.Interrupted {
		return trial{}, false
	}
	step := f.judge(result)
	step.Phase = string(p)
	if f.run.Stopped == store.Aborted {
		step.Verdict, step.Reason = store.Fail, "--abort-on went off"
	}
	f.keep(step)

	t := trial{rate: rate, verdict: step.Verdict}
	if step.Verdict == store.Fail && (result.BacklogGrew() || step.ErrorShare > 0.1) {
		t.throughput = step.OKRate
	}
	if step.Verdict != store.Pass {
		f.recover(ctx)
	}
	// If nothing may follow, there is no second try to wait for.
	if f.stopped(ctx) && step.Verdict != store.Pass {
		if bound := f.search.failed.rate; bound == 0 || rate < bound {
			f.search.failed = t
		}
		if f.search.passed >= rate {
			f.search.passed = f.search.highestPassBelow(rate)
		}
		return t, false
	}
	return t, true
}

func (f *finder) keep(step measuredStep) {
	f.steps, f.run.Capacity.Steps = append(f.steps, step), append(f.run.Capacity.Steps, step.Step)
	f.Audience.Step(step.Step, f.run.RateUnit())
}

// doomed reports whether a step must miss the SLO however the rest of it goes.
func doomed(slo stats.SLO, now *load.Progress, scratch *stats.Histogram) bool {
	outcomes := now.Total.Outcomes(scratch)
	planned := float64(now.Plan.Starts()) * now.Total.RequestsPerFlow()
	even := now.Total.RequestsPerFlow() == 1 && !now.Plan.Varying() && !now.Plan.Poisson
	if !even { // it is only a guess
		planned *= 1.5
	}
	// Only so many requests came due within the bound. Any more that are
	// outstanding have broken it already.
	if bound := slo.LatencyBound() * 102 / 100; bound > 0 && even {
		if late := float64(now.Outstanding) - now.Plan.Rate*bound.Seconds() - 1; late >= 1 {
			outcomes.Latency.RecordN(bound, uint64(late))
		}
	}
	return slo.Doomed(outcomes, max(uint64(planned), now.Total.Scheduled))
}

// judge also goes by the SLOs of a scenario's steps and flows.
func (f *finder) judge(r *load.Result) measuredStep {
	step := judge(r, f.SLO, f.unloaded.Service.Mean())
	if missed := f.missed(r); step.Verdict == store.Pass && missed != "" {
		step.Verdict, step.Reason = store.Fail, missed
	}
	return step
}

// judge gives a step its verdict. unloaded is the target's service time when idle.
func judge(r *load.Result, slo stats.SLO, unloaded time.Duration) measuredStep {
	outcomes := r.Outcomes()
	step := measuredStep{result: r, Step: store.Step{
		Rate: r.Plan.Rate, Seconds: r.Window.Round(load.Tick).Seconds(), Requests: r.Scheduled, OKRate: r.FlowRate(),
		ErrorShare: float64(r.NotOK()) / float64(max(r.Scheduled, 1)), Latency: store.LatencyOf(outcomes.Latency), Verdict: store.Fail,
	}}
	step.limit, step.why = r.Limit(slo)
	missed := slo.Missed(outcomes)
	switch {
	case step.limit == load.ByGenerator:
		if step.Verdict, step.Reason = store.Inconclusive, "brunt itself was the limit"; r.Members != nil {
			step.Reason, _, _ = strings.Cut(step.why, ": ")
		}
	case len(missed) == 0 && !r.BacklogGrew() && !r.CutShort:
		step.Verdict = store.Pass
	case step.limit == load.ByConnections && !r.StreamCapped() && r.Service.Mean() < 2*unloaded && r.Failed*2 <= r.NotOK():
		// The target answered as quickly as ever: the queue was on our side.
		step.Verdict, step.Reason = store.Inconclusive, "the cap on connections was the limit"
	case len(missed) > 0:
		if step.Reason = missed.Describe(outcomes); missed.BoundsErrors() {
			step.Reason += " (mostly " + commonestError(r) + ")"
		}
	default:
		step.Reason = "a backlog keeps growing"
	}
	return step
}

// commonestError names the way in which most requests did not succeed.
func commonestError(r *load.Result) string {
	name, most := "unsent", r.Unsent
	for cause, n := range r.Errors {
		if n > most {
			name, most = load.Cause(cause).String(), n
		}
	}
	if failures := r.Status[400:]; name == load.BadStatus.String() && slices.Max(failures) > most/2 {
		return fmt.Sprint("status ", 400+slices.Index(failures, slices.Max(failures)))
	}
	return name
}
