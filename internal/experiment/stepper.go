package experiment

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/experiment/search"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// stepLog keeps the steps of a search, and shows each as it ends.
type stepLog struct {
	session *session
	steps   []measuredStep
}

func (l *stepLog) add(step measuredStep) {
	log := l.session.log
	l.steps = append(l.steps, step)
	log.run.Capacity.Steps = append(log.run.Capacity.Steps, step.Step)
	log.reporter.Step(step.Step, log.run.RateUnit(), l.session.setup.SLO)
}

// last is the latest step at a rate with one of the verdicts, or nil.
func (l *stepLog) last(rate float64, verdicts ...store.Verdict) *measuredStep {
	for i, step := range slices.Backward(l.steps) {
		if step.Rate == rate && slices.Contains(verdicts, step.Verdict) {
			return &l.steps[i]
		}
	}
	return nil
}

// rateStepper runs and judges the steps of a search by rate. It implements search.Target.
type rateStepper struct {
	ctx      context.Context // of the whole search
	session  *session
	schedule *schedule
	search   *search.Search

	steps              stepLog
	background         background
	credentialsRefused bool
}

func (r *rateStepper) Resolution(rate float64) float64 { return r.schedule.resolution(rate) }

func (r *rateStepper) HasTimeFor(phase search.Phase, rate float64, need search.Need) bool {
	raisesAnswer := phase == search.Confirm && (need == search.Optional || need == search.Correction)
	if raisesAnswer && !r.hasTimeToHoldAgain(rate) {
		return false
	}
	return r.schedule.hasTimeFor(phase, rate, r.schedule.cost(phase, rate), need)
}

// hasTimeToHoldAgain reports whether the budget has room for another full confirming step. A much shorter step must
// not replace the answer, since it could pass on burst credits alone.
func (r *rateStepper) hasTimeToHoldAgain(rate float64) bool {
	const about = 0.8
	held := r.steps.last(r.search.Passed, store.Pass)
	if held == nil {
		return true
	}
	wanted := min(held.Seconds, r.schedule.usualLength(search.Confirm, rate).Seconds())
	return r.schedule.length(search.Confirm, rate).Seconds() >= about*wanted
}

func (r *rateStepper) Try(phase search.Phase, rate float64) (search.Trial, bool) {
	s, ctx := r.session, r.ctx
	r.easeIn(rate)
	if s.stopped(ctx) {
		return search.Trial{}, false
	}
	// What the service wrote before the step is not about it.
	s.service.NewOutput()
	utilization := r.meterCPU(phase)
	result := r.sample(phase, rate)
	if result.Interrupted {
		return search.Trial{}, false
	}
	trial := search.Trial{Utilization: utilization()}
	step := s.judge(result)
	step.Phase = string(phase)
	if s.log.stop == store.Aborted {
		step.Verdict, step.Reason = store.Fail, "--abort-on went off"
	} else if unclear := r.unclearChecks(result); step.Verdict == store.Fail && unclear != nil {
		trial.Marginal = !r.tolerates(phase, unclear, result)
		if !trial.Marginal {
			step.Verdict, step.Reason = store.Pass, ""
		}
	}
	if !result.BacklogGrew() && step.Verdict != store.Inconclusive {
		r.background = append(r.background, result)
	}
	r.steps.add(step)
	trial.Verdict = step.Verdict
	if step.Verdict == store.Pass {
		// The first few failures, in a step that still passes, log the very lines that a later step should show.
		if result.NotOK() == 0 {
			s.failures.learn(s.service.NewOutput())
		}
		return trial, true
	}
	if step.Verdict == store.Fail {
		// A step that is only too slow may have a few errors that are beside the point.
		if slices.ContainsFunc(s.objective().missedChecks(result), isOnErrors) {
			s.showWhyRequestsFailed(result)
		} else {
			s.showLogOfFailure()
		}
		trial.FailsAtAnyRate = r.failsAtAnyRate(result)
		if isOverloaded(result) {
			trial.Throughput = step.OKRate
		}
	}
	r.credentialsRefused = s.recover(ctx, r.search.Passed,
		min(recoverWithin, max(r.schedule.searchTimeLeft(), time.Second)))
	return trial, !s.stopped(ctx)
}

// meterCPU returns a function that gives the share of its cores that the service has used since now. That is zero if it
// is not known, or if the search has no use for it.
func (r *rateStepper) meterCPU(phase search.Phase) func() float64 {
	s := r.session
	if phase != search.Bracket || s.rampTime() > 0 {
		return func() float64 { return 0 }
	}
	before, began := s.observer.Usage(r.ctx, false), time.Now()
	return func() float64 {
		after := s.observer.Usage(r.ctx, false)
		if after.Cores == 0 || before.CPUSeconds == 0 {
			return 0
		}
		// The kernel counts in hundredths of a second.
		return max(after.CPUSeconds-before.CPUSeconds, 0.01) / time.Since(began).Seconds() / after.Cores
	}
}

func isOnErrors(c check) bool { return c.condition.Metric == stats.Errors }

// easeIn follows a failure. A target that sat idle while it recovered has emptied its pools and caches, and would
// stumble at a rate that it can keep up.
func (r *rateStepper) easeIn(rate float64) {
	const length = 4 * load.Tick
	steps := r.steps.steps
	followsFailure := len(steps) > 0 && steps[len(steps)-1].Verdict != store.Pass
	// A flow with pauses has a warm-up of its own in every step.
	if followsFailure && r.search.Passed > 0 && r.session.rampTime() == 0 && !r.session.stopped(r.ctx) {
		plan := load.Plan{
			Rate:        0.8 * min(rate, r.search.Passed),
			Duration:    length,
			ReleaseIdle: true,
			ErrorBudget: load.MaxFlows,
		}
		r.session.load(r.ctx, "easing in", plan, nil)
	}
}

// sample sends at a rate. While the result misses the SLO by no more than chance, it doubles the sample, as far as the
// time allows.
func (r *rateStepper) sample(phase search.Phase, rate float64) *load.Result {
	const maxDoublings = 2
	s := r.session
	title := fmt.Sprintf("%s at %s (about %s)",
		phase, s.log.perSecond(rate), describeTimeLeft(r.schedule.estimate(phase, rate)))
	plan := load.Plan{Rate: rate, Duration: r.schedule.length(phase, rate)}
	result := s.loadUntilDoomed(r.ctx, title, plan)
	mayRepeat := phase != search.Hold &&
		r.schedule.hasTimeFor(phase, rate, 2*plan.Duration+s.rampTime(), search.Optional)
	if mayRepeat && r.isBacklogUnclear(result) {
		plan.Duration *= 2
		result = s.loadUntilDoomed(r.ctx, title, plan)
	}
	for doublings := 0; doublings < maxDoublings && phase != search.Bracket && phase != search.Hold; doublings++ {
		plan.Duration = result.Plan.Duration
		unclear := r.unclearChecks(result)
		// Slow requests near the limit are the load's doing, so more of them only make the answer more precise. Errors
		// may be chance at any rate, and would then make it wrong.
		need := search.Optional
		if slices.ContainsFunc(unclear, isOnErrors) {
			need = search.Necessary
		}
		if unclear == nil || !r.schedule.hasTimeFor(phase, rate, plan.Duration+s.rampTime(), need) || s.stopped(r.ctx) {
			break
		}
		more := s.loadUntilDoomed(r.ctx, title, plan)
		// A backlog would be lost in the sum of two loads.
		if more.BacklogGrew() {
			return more
		}
		s.extend(result, more)
	}
	return result
}

// isBacklogUnclear reports whether a scenario's load met the SLO, and fell behind by no more than its mix of flows
// could explain. A run of costly flows at the end of a short step looks like a growing backlog.
func (r *rateStepper) isBacklogUnclear(result *load.Result) bool {
	s := r.session
	if s.setup.Script.Plain() || !result.BacklogGrew() || result.CutShort || s.objective().missed(result) != "" {
		return false
	}
	const fewFlows = 400
	return result.Flows.Started < fewFlows && !s.stopped(r.ctx)
}

// unclearChecks lists the conditions that a load missed, if it missed them all by no more than chance and kept up.
func (r *rateStepper) unclearChecks(result *load.Result) []check {
	missed := r.session.objective().missedChecks(result)
	isSure := slices.ContainsFunc(missed, func(c check) bool {
		v := violationsOf(c, result)
		return isSurelyMissed(c.condition, v.bad, v.total)
	})
	if len(missed) == 0 || isSure || result.BacklogGrew() || result.CutShort {
		return nil
	}
	return missed
}

// tolerates reports whether a step passes in spite of unclear misses. It does if lower rates had as many. A step that
// only steers the search also gets the benefit of the doubt, but for slow requests near the limit, which are likely to
// be the load's doing.
func (r *rateStepper) tolerates(phase search.Phase, unclear []check, result *load.Result) bool {
	return !slices.ContainsFunc(unclear, func(c check) bool {
		_, isUsual := r.background.explains(c, result)
		isSteering := phase == search.Bracket || phase == search.Bisect && c.condition.Metric == stats.Errors
		return !isUsual && !isSteering
	})
}

// failsAtAnyRate reports whether a failed load's errors are as common at much lower or higher rates. Stalls don't end a
// search in this way, because short steps catch them only by luck.
func (r *rateStepper) failsAtAnyRate(result *load.Result) bool {
	return slices.ContainsFunc(r.session.objective().missedChecks(result), func(c check) bool {
		_, isSame := r.background.isSameAtAnyRate(c)
		return isSame && c.condition.Metric == stats.Errors && !result.BacklogGrew()
	})
}

// loadUntilDoomed cuts a load short once it is sure to miss the SLO.
func (s *session) loadUntilDoomed(ctx context.Context, title string, plan load.Plan) *load.Result {
	// Even a hopeless step runs long enough to show the target's throughput. A deep overload needs less time for that,
	// and its backlog would take long to drain.
	usual := max(8*load.Tick, 4*s.unloaded.OKLatency.Mean())
	plan.ReleaseIdle, plan.ErrorBudget = true, s.errorBudget(plan)
	var scratch stats.Histogram
	return s.load(ctx, title, plan, func(now *load.Progress) bool {
		shortest := usual
		if uint64(now.Outstanding) > now.Total.Ended() {
			shortest = max(6*load.Tick, 4*s.unloaded.OKLatency.Mean())
		}
		return now.Elapsed < shortest || now.Total.Scheduled < minRequestsToCut || !isDoomed(s.setup.SLO, now, &scratch)
	})
}

// errorBudget is how many of a step's requests would have to fail, for each generator, to miss the SLO.
func (s *session) errorBudget(plan load.Plan) int {
	allowance := 1.0
	for _, c := range s.objective().checks(s.unloaded) {
		allowance = min(allowance, c.condition.Allowance())
	}
	return int(allowance*float64(plan.Starts())) / s.setup.generators()
}

// extend adds a later load at the same rate to an earlier one.
func (s *session) extend(earlier, later *load.Result) {
	if s.setups != nil {
		s.setups[earlier] += s.setups[later]
	}
	earlier.Extend(later)
}
