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
	// healthy is how the service did with no fault.
	healthy load.TickStats
}

// strengthSearch is the part of a faultSearch that deals with one fault.
type strengthSearch struct {
	*faultSearch
	window chaos.FaultWindow
	slo    stats.SLO
	point  *store.BreakingPoint
	// calls counts those that passed the fault's proxy, and affected counts those that the fault acted on.
	calls    uint64
	affected uint64
	// chances has, for each strength, how many calls or connections the fault could have acted on.
	chances map[string]uint64
}

const (
	faultStep    = 3 * time.Second
	settleWithin = 30 * time.Second
	// minChances keeps the share of calls that a fault really hit within about ten points of the share that was asked for.
	minChances = 30
)

// FindBreakingPoints takes the scenario's faults one at a time, and varies the first
// setting of each at the search's StartRate. It returns an error only if no load could be sent.
func FindBreakingPoints(ctx context.Context, setup Setup, settings Search) (*store.Run, error) {
	windows := slices.DeleteFunc(slices.Clone(setup.Script.Chaos.Windows), func(w chaos.FaultWindow) bool {
		return w.Varied.Name == ""
	})
	if len(windows) == 0 {
		return nil, InputError{errors.New("--by faults takes a scenario with proxies and faults: see docs/chaos.md")}
	}
	if settings.StartRate == 0 {
		return nil, InputError{errors.New("--by faults needs the rate to hold, with -R")}
	}
	setup.NoObserve = true
	s, err := openSession(ctx, "find", setup, settings.StartRate)
	if err != nil {
		return nil, err
	}
	search := &faultSearch{session: s, settings: settings}
	s.log.run.BreakingPoints = []store.BreakingPoint{}
	if !s.preflight(ctx, loginsWithin) || !search.holdsWithoutFaults(ctx) {
		return s.finish(ctx), nil
	}
	// A fallback is the right answer to a fault, though not to a load with no fault.
	s.setup.AllowDegraded = true
	for _, window := range windows {
		if s.stopped(ctx) {
			break
		}
		search.findBreakingPoint(ctx, window)
	}
	return s.finish(ctx), nil
}

// holdsWithoutFaults gives the rate two tries. The figures of the last become the run's.
func (f *faultSearch) holdsWithoutFaults(ctx context.Context) bool {
	session, faults := f.session, f.session.setup.Script.Chaos
	if len(session.setup.SLO) == 0 {
		session.setup.SLO = faults.During
	}
	session.settleSLO()
	if faults.Before != nil {
		usual := session.setup.SLO
		defer func() { session.setup.SLO = usual }()
		session.setup.SLO = withErrorBound(faults.Before)
	}
	session.log.say("Plan: hold %s, and halve the range of each fault's strength until the SLO just holds.",
		session.log.perSecond(f.settings.StartRate))
	step := f.stepWithoutFaults(ctx)
	if step.Verdict != store.Pass && !session.stopped(ctx) {
		step = f.stepWithoutFaults(ctx)
	}
	f.healthy = statsOf(step.result)
	session.recordWithLimit(step.result)
	if step.Verdict == store.Fail {
		session.log.run.SLO.Met = false
		session.log.run.SLO.Missed = step.Reason
	}
	return step.Verdict == store.Pass
}

func (f *faultSearch) stepWithoutFaults(ctx context.Context) measuredStep {
	session := f.session
	plan := load.Plan{
		Rate:     f.settings.StartRate,
		Warmup:   cmp.Or(session.setup.Warmup, time.Second),
		Duration: f.stepLength(session.setup.SLO),
	}
	step := session.judge(session.load(ctx, "no fault", plan, nil))
	step.Phase = "none"
	session.log.reporter.Step(step.Step, session.log.run.RateUnit(), session.setup.SLO)
	return step
}

func statsOf(r *load.Result) load.TickStats {
	return load.TickStats{
		OK:       r.OK,
		NotOK:    r.NotOK(),
		Degraded: r.Degraded,
		Waited:   r.OKLatency.Mean() * time.Duration(r.OK),
	}
}

func (f *faultSearch) stepLength(slo stats.SLO) time.Duration {
	forSamples := f.session.timeToSend(3*slo.Samples(), f.settings.StartRate, maxStepLength)
	return wholeTicks(max(cmp.Or(f.settings.Step, faultStep), forSamples))
}

func (f *faultSearch) findBreakingPoint(ctx context.Context, window chaos.FaultWindow) {
	setup := &f.session.setup
	slo := setup.Script.Chaos.SLOOf(chaos.Phase{Windows: []chaos.FaultWindow{window}})
	if slo == nil {
		slo = setup.SLO
	}
	s := &strengthSearch{faultSearch: f, window: window, slo: withErrorBound(slo), chances: map[string]uint64{}}
	// The point is in the run from the start, so that a checkpoint has its steps so far.
	run := f.session.log.run
	run.BreakingPoints = append(run.BreakingPoints, store.BreakingPoint{
		Fault:     window.Name,
		Setting:   window.Varied.Name,
		Unit:      window.Varied.Unit,
		Objective: s.slo.String(),
		Steps:     []store.Step{},
	})
	s.point = &run.BreakingPoints[len(run.BreakingPoints)-1]
	f.session.log.say("%s: varying %s, within %s.", window.Name, window.Varied.Name, s.slo)
	s.run(ctx)
}

func (s *strengthSearch) run(ctx context.Context) {
	strengths := s.window.Strengths(s.session.setup.Timeout)
	steps := map[int]measuredStep{}
	held, failed, isComplete := bisect(len(strengths), func(i int) (store.Verdict, bool) {
		step, goOn := s.judgeStrength(ctx, strengths[i])
		steps[i] = step
		return step.Verdict, goOn
	})
	someHeld, someFailed := held >= 0, failed < len(strengths)
	if someHeld {
		result := steps[held].result
		s.point.Holds = &store.Strength{Value: strengths[held].Value, Text: s.describe(strengths[held])}
		s.point.DegradedShare = float64(result.Degraded) / ended(statsOf(result))
	}
	if someFailed {
		s.point.FailsAt = &store.Strength{Value: strengths[failed].Value, Text: s.describe(strengths[failed])}
		s.point.Failure = steps[failed].Reason
	}
	if !isComplete {
		return
	}
	isShareInBetween := someHeld && someFailed && s.window.Varied.Unit == chaos.Share
	switch {
	case s.affected == 0:
		s.point.Holds, s.point.FailsAt, s.point.Failure = nil, nil, ""
		s.session.log.run.Warn(store.Doubt, untouched(s.window, s.calls))
	case isShareInBetween && s.chances[strengths[held].Text] < minChances:
		s.session.log.warn(store.Doubt, "at %s, the fault %q had only %d chances to act, so that step may have held by luck. "+
			"It needs %d: raise -R or -d, or for handshakes, have the service connect more often",
			strengths[held].Text, s.window.Name, s.chances[strengths[held].Text], minChances)
	default:
		s.point.Conclusive = true
	}
}

func (s *strengthSearch) describe(strength chaos.Strength) string {
	return fmt.Sprintf(s.window.Varied.Phrase, strength.Text)
}

// judgeStrength runs a step, and a second one if the first was inconclusive, since brunt itself may have paused. It
// reports whether the service recovered afterwards.
func (s *strengthSearch) judgeStrength(ctx context.Context, strength chaos.Strength) (step measuredStep, goOn bool) {
	for range 2 {
		step = s.runStep(ctx, strength)
		goOn = s.awaitRecovery(ctx, strength)
		if step.Verdict != store.Inconclusive || !goOn {
			break
		}
	}
	if step.Verdict == store.Inconclusive && step.why != "" {
		s.session.log.run.LimitedBy = step.limit
		s.session.log.warn(store.Doubt, "at %s, %s", s.describe(strength), step.why)
	}
	return step, goOn
}

// runStep keeps a fault in force through the drain, since lifting it would release the requests that it holds early.
// The exception is a partition, whose strength is how long it lasts.
func (s *strengthSearch) runStep(ctx context.Context, strength chaos.Strength) measuredStep {
	session, window := s.session, strength.FaultWindow
	plan := load.Plan{Rate: s.settings.StartRate, Duration: s.stepLength(s.slo)}
	isPartition := window.Varied.Unit == chaos.Way
	window.At = 0
	if isPartition {
		plan.Duration = wholeTicks(window.For)
	} else {
		window.For = 0
	}
	playback := session.setup.Proxies.Play(chaos.Phases([]chaos.FaultWindow{window}, 2*plan.Duration))
	plan.Began = playback.Begin
	var scratch stats.Histogram
	r := session.load(ctx, strength.Text, plan, func(now *load.Progress) bool {
		if isPartition || now.Elapsed < time.Second || !isDoomed(s.slo, now, &scratch) {
			return true
		}
		playback.End()
		return false
	})
	for _, byProxy := range playback.End() {
		for i, counts := range byProxy {
			if session.setup.Proxies.Routes[i].Name != window.Proxy {
				continue
			}
			affected, chances := counts.Of(window.Varied.Effect)
			s.affected += affected
			s.calls += counts.Calls
			s.chances[strength.Text] += chances
		}
	}
	step := judge(r, s.slo, session.unloaded.Service.Mean())
	step.Phase = strength.Text
	// A partition's backlog ends with it, so only the SLO can fail its step.
	if isPartition && step.Verdict == store.Fail && len(s.slo.Missed(r.Outcomes())) == 0 {
		step.Verdict, step.Reason = store.Pass, ""
	}
	passedTooSoon := step.Verdict == store.Pass && session.stopped(ctx)
	if step.Verdict != store.Inconclusive && (r.Interrupted || passedTooSoon) {
		step.Verdict, step.why = store.Inconclusive, ""
		return step
	}
	s.point.Steps = append(s.point.Steps, step.Step)
	session.log.reporter.Step(step.Step, session.log.run.RateUnit(), s.slo)
	return step
}

// awaitRecovery goes on at the rate until the service is as it was, so that no step is charged for the last. It reports
// whether the service recovered.
func (s *strengthSearch) awaitRecovery(ctx context.Context, after chaos.Strength) bool {
	session := s.session
	deadline := time.Now().Add(settleWithin)
	for !session.stopped(ctx) {
		r := session.load(ctx, "recovering", load.Plan{Rate: s.settings.StartRate, Duration: time.Second}, nil)
		degraded, detail := degradation(statsOf(r), s.healthy)
		if degraded == "" {
			break
		}
		if time.Now().After(deadline) && !session.stopped(ctx) {
			session.log.stop = store.Unresponsive
			s.point.LastingEffect = fmt.Sprintf("stayed %s after %s: %s later, %s",
				degraded, s.describe(after), settleWithin, detail)
		}
	}
	return !session.stopped(ctx)
}
