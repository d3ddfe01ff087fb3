package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/chaos"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// faultSearch searches each fault's strength at a fixed rate.
type faultSearch struct {
	session  *session
	settings Search
	usual    load.TickStats // with no fault
	// Of the search under way.
	point         *store.BreakingPoint
	within        stats.SLO
	struck, calls uint64
	chances       map[string]uint64 // that a share had to act, by the step's strength
}

const (
	faultStep    = 3 * time.Second
	settleWithin = 30 * time.Second
	// minChances keeps the share that a step really had within about ten points of its own.
	minChances = 30
)

// FindBreakingPoints takes the scenario's faults one at a time, and varies the first
// setting of each at the search's StartRate. It returns an error only if no load could be sent.
func FindBreakingPoints(ctx context.Context, setup Setup, settings Search) (*store.Run, error) {
	faultWindows := slices.DeleteFunc(slices.Clone(setup.Script.Chaos.Windows), func(s chaos.FaultWindow) bool {
		return s.Varied.Name == ""
	})
	if len(faultWindows) == 0 {
		return nil, InputError{errors.New("--by faults takes a scenario with proxies and faults: see docs/chaos.md")}
	} else if settings.StartRate == 0 {
		return nil, InputError{errors.New("--by faults needs the rate to hold, with -R")}
	}
	setup.NoObserve = true
	s, err := openSession(ctx, "find", setup, settings.StartRate)
	if err != nil {
		return nil, err
	}
	b := &faultSearch{session: s, settings: settings}
	s.log.run.BreakingPoints = []store.BreakingPoint{}
	if s.preflight(ctx, loginsWithin) && b.baseline(ctx) {
		b.session.setup.AllowDegraded = true // A fallback is the right answer to a fault, though not to the baseline.
		for i := 0; i < len(faultWindows) && !b.session.stopped(ctx); i++ {
			b.searchFault(ctx, faultWindows[i])
		}
	}
	return s.finish(ctx), nil
}

// baseline reports whether the rate holds with no fault. Its figures are the run's.
func (b *faultSearch) baseline(ctx context.Context) bool {
	if len(b.session.setup.SLO) == 0 {
		b.session.setup.SLO = b.session.setup.Script.Chaos.During
	}
	b.session.settleSLO()
	if before := b.session.setup.Script.Chaos.Before; before != nil {
		defer func(usual stats.SLO) { b.session.setup.SLO = usual }(b.session.setup.SLO)
		b.session.setup.SLO = withErrorBound(before)
	}
	b.session.log.say("Plan: hold %s, and halve the range of each fault's strength until the SLO just holds.",
		b.session.log.perSecond(b.settings.StartRate))
	var step measuredStep
	for try := 0; try == 0 || try == 1 && step.Verdict != store.Pass && !b.session.stopped(ctx); try++ {
		step = b.session.judge(b.session.load(ctx, "no fault", load.Plan{
			Rate:     b.settings.StartRate,
			Warmup:   cmp.Or(b.session.setup.Warmup, time.Second),
			Duration: b.length(b.session.setup.SLO),
		}, nil))
		step.Phase = "none"
		b.session.log.reporter.Step(step.Step, b.session.log.run.RateUnit(), b.session.setup.SLO)
	}
	b.usual = momentOf(step.result)
	b.session.recordWithLimit(step.result)
	if step.Verdict == store.Fail {
		b.session.log.run.SLO.Met, b.session.log.run.SLO.Missed = false, step.Reason
	}
	return step.Verdict == store.Pass
}

func momentOf(r *load.Result) load.TickStats {
	return load.TickStats{
		OK:       r.OK,
		NotOK:    r.NotOK(),
		Degraded: r.Degraded,
		Waited:   r.OKLatency.Mean() * time.Duration(r.OK),
	}
}

func (b *faultSearch) length(slo stats.SLO) time.Duration {
	return wholeTicks(max(cmp.Or(b.settings.Step, faultStep),
		b.session.timeToSend(3*slo.Samples(), b.settings.StartRate, maxStepLength)))
}

func (b *faultSearch) searchFault(ctx context.Context, faultWindow chaos.FaultWindow) {
	b.within = b.session.setup.Script.Chaos.SLOOf(chaos.Phase{Windows: []chaos.FaultWindow{faultWindow}})
	if b.within == nil {
		b.within = b.session.setup.SLO
	}
	b.within = withErrorBound(b.within)
	b.struck = 0
	b.calls = 0
	b.chances = map[string]uint64{}
	b.session.log.run.BreakingPoints = append(b.session.log.run.BreakingPoints, store.BreakingPoint{
		Fault:     faultWindow.Name,
		Setting:   faultWindow.Varied.Name,
		Unit:      faultWindow.Varied.Unit,
		Objective: b.within.String(),
		Steps:     []store.Step{},
	})
	b.point = &b.session.log.run.BreakingPoints[len(b.session.log.run.BreakingPoints)-1]
	b.session.log.say("%s: varying %s, within %s.", faultWindow.Name, faultWindow.Varied.Name, b.within)

	strengths, steps := faultWindow.Strengths(b.session.setup.Timeout), map[int]measuredStep{}
	held, failed, whole := bisect(len(strengths), func(i int) (store.Verdict, bool) {
		steps[i] = b.try(ctx, strengths[i])
		goOn := b.settle(ctx, strengths[i])
		if steps[i].Verdict == store.Inconclusive && goOn { // it may have been a hiccup of ours
			steps[i] = b.try(ctx, strengths[i])
			goOn = b.settle(ctx, strengths[i])
		}
		if step := steps[i]; step.Verdict == store.Inconclusive && step.why != "" {
			b.session.log.run.LimitedBy = step.limit
			b.session.log.warn(store.Doubt, "at %s, %s",
				fmt.Sprintf(faultWindow.Varied.Phrase, strengths[i].Text), step.why)
		}
		return steps[i].Verdict, goOn
	})
	strength := func(i int) *store.Strength {
		return &store.Strength{
			Value: strengths[i].Value,
			Text:  fmt.Sprintf(faultWindow.Varied.Phrase, strengths[i].Text),
		}
	}
	if held >= 0 {
		b.point.Holds, b.point.DegradedShare = strength(held), float64(steps[held].result.Degraded)/ended(momentOf(steps[held].result))
	}
	if failed < len(strengths) {
		b.point.FailsAt, b.point.Failure = strength(failed), steps[failed].Reason
	}
	b.point.Conclusive = whole && b.struck > 0
	if whole && b.struck == 0 {
		b.point.Holds, b.point.FailsAt, b.point.Failure = nil, nil, ""
		b.session.log.run.Warn(store.Doubt, untouched(faultWindow, b.calls))
	} else if whole && held >= 0 && failed < len(strengths) && faultWindow.Varied.Unit == chaos.Share &&
		b.chances[strengths[held].Text] < minChances {
		b.point.Conclusive = false
		b.session.log.run.Warn(store.Doubt, fmt.Sprintf("at %s, the fault %q had only %d chances to act, so that step may have held by luck. It needs %d: raise -R or -d, or for handshakes, have the service connect more often",
			strengths[held].Text, faultWindow.Name, b.chances[strengths[held].Text], minChances))
	}
}

// bisect returns the harshest of n strengths that held, or -1, and the next, which failed
// twice unless it is n. try also reports whether to go on. A hiccup may fail a step, and can't pass one.
func bisect(n int, try func(int) (store.Verdict, bool)) (held, failed int, whole bool) {
	held, bounds, failures := -1, []int{n}, map[int]int{n: 2}
	for {
		failed = bounds[len(bounds)-1]
		i := (held + failed + 1) / 2
		if i == failed && failures[i] > 1 {
			return held, failed, true
		}
		verdict, goOn := try(i)
		switch {
		case verdict == store.Inconclusive:
			return held, failed, false
		case verdict == store.Pass:
			held = i
			if i == failed {
				bounds = bounds[:len(bounds)-1]
			}
		default:
			failures[i]++
			if i < failed {
				bounds = append(bounds, i)
			}
		}
		if !goOn {
			return held, bounds[len(bounds)-1], false
		}
	}
}

// try keeps a fault in force through the drain, since lifting it would let what it holds go early.
func (b *faultSearch) try(ctx context.Context, level chaos.Strength) measuredStep {
	faultWindow, plan := level.FaultWindow, load.Plan{Rate: b.settings.StartRate, Duration: b.length(b.within)}
	passing := faultWindow.Varied.Unit == chaos.Way
	faultWindow.At = 0
	if passing {
		plan.Duration = wholeTicks(faultWindow.For)
	} else {
		faultWindow.For = 0
	}
	playback := b.session.setup.Proxies.Play(chaos.Phases([]chaos.FaultWindow{faultWindow}, 2*plan.Duration))
	plan.Began = playback.Begin
	var scratch stats.Histogram
	r := b.session.load(ctx, level.Text, plan, func(now *load.Progress) bool {
		if passing || now.Elapsed < time.Second || !isDoomed(b.within, now, &scratch) {
			return true
		}
		playback.End()
		return false
	})
	for _, byProxy := range playback.End() {
		for j, counts := range byProxy {
			if b.session.setup.Proxies.Routes[j].Name == faultWindow.Proxy {
				struck, chances := counts.Of(faultWindow.Varied.Effect)
				b.struck += struck
				b.calls += counts.Calls
				b.chances[level.Text] += chances
			}
		}
	}
	step := judge(r, b.within, b.session.unloaded.Service.Mean())
	if passing && step.Verdict == store.Fail && len(b.within.Missed(r.Outcomes())) == 0 { // its backlog ends with it
		step.Verdict, step.Reason = store.Pass, ""
	}
	step.Phase = level.Text
	if step.Verdict != store.Inconclusive && (r.Interrupted || b.session.stopped(ctx) && step.Verdict == store.Pass) {
		step.Verdict, step.why = store.Inconclusive, ""
		return step
	}
	b.point.Steps = append(b.point.Steps, step.Step)
	b.session.log.reporter.Step(step.Step, b.session.log.run.RateUnit(), b.within)
	return step
}

// settle goes on at the rate until the service is as it was, so that no step is charged for the last. It reports
// whether it is.
func (b *faultSearch) settle(ctx context.Context, after chaos.Strength) bool {
	for until := time.Now().Add(settleWithin); !b.session.stopped(ctx); {
		r := b.session.load(ctx, "recovering", load.Plan{Rate: b.settings.StartRate, Duration: time.Second}, nil)
		degraded, detail := degradation(momentOf(r), b.usual)
		if degraded == "" {
			break
		} else if time.Now().After(until) && !b.session.stopped(ctx) {
			b.session.log.stop = store.Unresponsive
			b.point.LastingEffect = fmt.Sprintf("stayed %s after %s: %s later, %s",
				degraded, fmt.Sprintf(after.Varied.Phrase, after.Text), settleWithin, detail)
		}
	}
	return !b.session.stopped(ctx)
}
