package experiment

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// Search is the settings of find. A zero field takes its default.
type Search struct {
	StartRate float64
	MaxRate   float64
	Step      time.Duration // the least that a step lasts
	Hold      time.Duration // how long the answer must hold
}

// DefaultMaxRate is the ceiling of a search that was given none.
const DefaultMaxRate = 1e6

// finder runs the steps that a search asks for.
type finder struct {
	*session
	Search
	search      search
	unloaded    *load.Result
	steps       []measuredStep
	rateLimited bool // the search was bounded by 429s, so the service had room to spare
	shutOut     bool // the target came to refuse our credentials
}

// Find looks for the highest rate that meets the SLO, and for what stops the
// target there. It returns an error only if no load could be sent.
func Find(ctx context.Context, setup Setup, settings Search) (*store.Run, error) {
	settings.MaxRate = cmp.Or(settings.MaxRate, DefaultMaxRate)
	s, err := newSession(ctx, "find", setup, settings.MaxRate)
	if err != nil {
		return nil, err
	}
	(&finder{session: s, Search: settings}).find(ctx)
	addUsualPlan(s.run)
	return s.finish(ctx), nil
}

func (f *finder) find(ctx context.Context) {
	f.run.Capacity = &store.Capacity{Steps: []store.Step{}}
	if !f.preflight(ctx) {
		return
	}
	derived := f.objective() == ""
	f.settleSLO()
	f.plan()

	f.search = search{floor: min(1, f.MaxRate, f.StartRate), ceiling: f.MaxRate, try: func(p phase, rate float64) (trial, bool) { return f.step(ctx, p, rate) }}
	f.load(ctx, "warming up", load.Plan{Rate: f.StartRate / 2, Duration: cmp.Or(f.Warmup, time.Second)}, nil)
	f.takeBaselines(ctx)
	f.search.run(f.StartRate, f.Hold > confirmFor)

	f.conclude()
	f.run.SLO.Derived = derived
	switch {
	case len(f.subjects) == 0:
	case !f.stopped(ctx):
		f.explain(ctx)
	case f.run.Stopped == store.Unresponsive && !f.shutOut:
		f.explainWedge(ctx)
	case f.run.Stopped == store.Crashed:
		f.explainDeath(ctx)
	}
}

// settleSLO derives one if none was given, and announces it.
func (f *finder) settleSLO() {
	origin := ""
	if f.objective() == "" {
		unloaded := &f.unloaded.OKLatency
		f.SLO = deriveSLO(unloaded)
		origin = fmt.Sprintf(", derived from the unloaded median of %s; set your own with --slo", stats.FormatDuration(unloaded.Quantile(0.5)))
	}
	f.SLO = withErrorBound(f.SLO)
	f.Audience.Say(fmt.Sprintf("SLO: %s%s.", f.objective(), origin))
}

// withErrorBound keeps a service that sheds load with quick errors from seeming to have no limit.
func withErrorBound(slo stats.SLO) stats.SLO {
	if slo.BoundsErrors() {
		return slo
	}
	return append(slices.Clone(slo), stats.Condition{Metric: stats.Errors, Limit: 0.01})
}

// plan settles the first rate, and announces the search.
func (f *finder) plan() {
	unloaded := &f.unloaded.OKLatency
	if f.StartRate == 0 {
		const gentleRate, gentleConcurrency = 200, 2
		f.StartRate = max(min(gentleConcurrency/unloaded.Mean().Seconds(), gentleRate)/f.unloaded.RequestsPerFlow(), 1)
		if replay := f.Script.Replay; replay != nil { // a step replays a whole spell
			f.StartRate = max(f.StartRate, replay.Peak/2)
		}
	}
	if len(f.Script.Stages) > 0 {
		f.note("The scenario's stages are for `brunt run`; a search sets its own rates.")
	}
	f.StartRate = min(roundRate(f.StartRate), f.MaxRate)

	f.Audience.Say(fmt.Sprintf("Plan: start at %s, triple until the SLO fails, narrow to %s, then hold the answer for %s or more. The ceiling is %s (--max-rate) on up to %s connections (-c).",
		f.perSecond(f.StartRate), stats.FormatShare(resolution), max(cmp.Or(f.Hold, confirmFor), f.Step), f.perSecond(f.MaxRate), stats.FormatNumber(float64(f.Connections))))
}

// lastStep is the latest step at rate with one of the verdicts, or nil.
func (f *finder) lastStep(rate float64, verdicts ...store.Verdict) *measuredStep {
	for i, step := range slices.Backward(f.steps) {
		if step.Rate == rate && slices.Contains(verdicts, step.Verdict) {
			return &f.steps[i]
		}
	}
	return nil
}

// conclude writes the search's answer into the run.
func (f *finder) conclude() {
	c := f.run.Capacity
	// A search that was stopped may have been about to try a rate it never had.
	if f.lastStep(f.search.passed, store.Pass) == nil {
		f.search.passed = f.search.highestPassBelow(f.search.passed)
	}
	held := f.lastStep(f.search.passed, store.Pass)
	failed := f.lastStep(f.search.failed.rate, store.Fail, store.Inconclusive)
	switch {
	case held != nil:
		f.record(held.result)
		c.Rate, c.HeldSeconds = held.Rate, held.Seconds
	case failed != nil:
		f.record(failed.result)
		f.run.SLO.Met = false
	default:
		f.record(f.unloaded)
	}
	c.Conclusive = f.run.Stopped == "" && (f.search.confirmed || f.search.failed.rate == f.search.floor)
	if f.run.Stopped == "" && !c.Conclusive {
		f.warn("no rate held for the whole confirming time, though shorter steps passed: the target gets worse as it runs, or fails now and then at any rate")
	} else if c.Conclusive && held != nil {
		f.noteContradiction()
	}
	if failed == nil {
		return
	}
	if failed.Verdict == store.Inconclusive {
		f.run.LimitedBy, c.Conclusive = failed.limit, false
		if failed.result.Lost() == "" { // or that has been said
			f.warn(fmt.Sprintf("at %s, %s", f.perSecond(failed.Rate), failed.why))
		}
		return
	}
	f.noteStreamCap(failed.result)
	f.run.LimitedBy, c.FailsAt, c.Failure = load.ByTarget, &failed.Rate, failed.Reason
	if held != nil && failed.result.Errors[load.Degraded] > 0 {
		f.warn(fmt.Sprintf("at %s, %s", f.perSecond(failed.Rate), degradedWarning(failed.result)))
	}
	if r := failed.result; held != nil && r.Status[429]*2 > r.NotOK() {
		f.rateLimited = true
		f.warn(fmt.Sprintf("at %s, %s", f.perSecond(failed.Rate), rateLimitWarning(stats.FormatShare(float64(r.Status[429])/float64(r.Sent)))))
	} else if held != nil && r.Status[401]+r.Status[403] > 0 {
		f.warn("some requests were refused with 401 or 403 as the search went on: if the credentials expired, the capacity is wrong")
	}
}

func (f *finder) noteContradiction() {
	if rate := f.search.contradiction(); rate > f.search.passed {
		f.warn(fmt.Sprintf("a step at %s passed, well above the answer: the target gets worse as it runs, or its machine is busy with other work", f.perSecond(rate)))
	} else if rate > 0 {
		f.warn(fmt.Sprintf("two steps at %s failed, well below the answer: the target was still warming up, or its machine is busy with other work", f.perSecond(rate)))
	}
}
