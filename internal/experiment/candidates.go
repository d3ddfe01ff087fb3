package experiment

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/experiment/search"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// candidateTrials runs trials of the service with settings, and keeps track of tune's budget.
type candidateTrials struct {
	side     *side
	applier  *applier
	settings Tuning
	deadline time.Time

	plan     trialPlan
	baseline *trialResult
	spent    time.Duration // on so many trials
	count    int
	// lastLoads has an entry for each set of settings, since the load that suits one set may overwhelm another.
	lastLoads map[string]lastLoad
	// baselineStalls has the loads under which the baseline stopped answering, and baselineAnswers has those that it
	// was given for a comparison, and answered.
	baselineStalls  []load.Plan
	baselineAnswers []load.Plan
}

func newCandidateTrials(s *side, applier *applier, settings Tuning) *candidateTrials {
	return &candidateTrials{
		side: s, applier: applier, settings: settings, deadline: time.Now().Add(settings.Budget),
		lastLoads: map[string]lastLoad{},
	}
}

// timeAfter is the time that would be left after so many more trials.
func (c *candidateTrials) timeAfter(trials int) time.Duration {
	return time.Until(c.deadline) - time.Duration(trials)*c.meanDuration()
}

// meanDuration is how long a trial has taken on average.
func (c *candidateTrials) meanDuration() time.Duration { return c.spent / time.Duration(c.count) }

func (c *candidateTrials) describeTimeLeft() string { return describeTimeLeft(time.Until(c.deadline)) }

// lastMoment is when even work that is under way must end.
func (c *candidateTrials) lastMoment() time.Time { return c.deadline.Add(c.settings.Budget / 10) }

// hasTimeForLastTrial reports whether one more trial would end by the last moment.
func (c *candidateTrials) hasTimeForLastTrial() bool { return c.timeAfter(1) >= -c.settings.Budget/10 }

// measureBaseline runs the first trial, on the service as it is running, and plans the others by it. It reports whether
// to go on.
func (c *candidateTrials) measureBaseline(ctx context.Context) bool {
	goal, rate := c.settings.Trials.Goal, c.settings.Trials.Rate
	began := time.Now()
	c.plan = trialPlan{capacity: goal == store.MetricCapacity || rate == 0, rate: rate}
	c.baseline = c.side.measure(ctx, "the baseline", c.plan)
	if c.side.session.stopped(ctx) {
		return false
	}
	c.lastLoads[option(nil).String()] = c.side.lastLoad
	if c.baseline.stalledBy != nil {
		c.baselineStalls = append(c.baselineStalls, *c.baseline.stalledBy)
	}
	c.spent, c.count = time.Since(began), 1
	if goal != store.MetricCapacity {
		c.plan = trialPlan{rate: cmp.Or(rate, search.Round(lowestCapacity(c.baseline)/2))}
	}
	return true
}

// attempt runs one trial. Settings that keep the service from working are unfit. It returns nil, and no reason, if the
// experiment must end.
func (c *candidateTrials) attempt(
	ctx context.Context, settings option, title string,
) (trial *trialResult, unfit string) {
	session, log := c.side.session, c.side.session.log
	began := time.Now()
	c.side.deadline = c.deadline
	c.side.lastLoad = c.lastLoads[settings.String()]
	err := c.applier.with(ctx, settings, c.lastMoment(), func() {
		trial = c.side.measure(ctx, title, c.plan)
		// A crash must be noticed before the service is stopped.
		session.stopped(ctx)
	})
	c.lastLoads[settings.String()] = c.side.lastLoad
	c.spent += time.Since(began)
	c.count++
	_, wasDenied := errors.AsType[deniedError](err)
	isSetupFault := wasDenied || errors.Is(err, errReset)
	isOwnFault := len(settings) > 0 && ctx.Err() == nil && !isSetupFault
	wentDown := session.process() != nil && (log.stop == store.Crashed || log.stop == store.Unresponsive)
	switch {
	case isOwnFault && wentDown:
		unfit = "the service " + cmp.Or(log.run.Launch.Death, "stopped answering")
		c.resumeAfterCrash()
		return nil, unfit
	case isOwnFault && err != nil && log.stop == "":
		unfit, _, _ = strings.Cut(err.Error(), "\n")
		return nil, unfit
	case err != nil:
		c.side.fail(ctx, err)
	}
	if session.stopped(ctx) || trial.outOfTime {
		return nil, ""
	}
	// Saving CPU or memory is no good at the price of the SLO.
	if !c.settings.Trials.Goal.IsLatency() && c.baseline.missed == "" {
		trial.Spoiled = cmp.Or(trial.Spoiled, trial.missed)
	}
	if trial.stalledBy != nil && len(settings) == 0 {
		c.baselineStalls = append(c.baselineStalls, *trial.stalledBy)
	} else if trial.stalledBy != nil {
		if !c.hasTimeForLastTrial() {
			return nil, ""
		}
		if c.baselineBears(ctx, *trial.stalledBy) {
			return trial, "the service stopped answering, under a load that the baseline answers"
		}
		if session.stopped(ctx) {
			return nil, ""
		}
	}
	memory, allowed := trial.Figures[store.MetricMemory], float64(c.settings.MaxMemory)
	if allowed > 0 && memory > allowed && len(settings) > 0 {
		unfit = "it took " + stats.FormatBytes(memory) + ", which is over --max-memory"
	}
	return trial, unfit
}

// resumeAfterCrash lets the experiment go on after the service went down in one trial.
func (c *candidateTrials) resumeAfterCrash() {
	log := c.side.session.log
	log.run.Launch.Death = ""
	log.resume()
}

// baselineBears reports whether the baseline goes on answering under a load that stalled other settings.
// Better settings are given more load than the baseline is, so they may meet a fault that is not theirs.
func (c *candidateTrials) baselineBears(ctx context.Context, plan load.Plan) bool {
	if slices.ContainsFunc(c.baselineStalls, func(stalled load.Plan) bool { return isAtMost(stalled, plan) }) {
		return false
	}
	if slices.ContainsFunc(c.baselineAnswers, func(answered load.Plan) bool { return isAtMost(plan, answered) }) {
		return true
	}
	session, log := c.side.session, c.side.session.log
	began := time.Now()
	session.stalledBy = nil
	err := c.applier.with(ctx, nil, c.lastMoment(), func() {
		session.awaitLogins(ctx, "the baseline, under the same load", plan, loginsWithin)
		// A crash must be noticed before the service is stopped.
		session.stopped(ctx)
	})
	c.spent += time.Since(began)
	if err != nil {
		c.side.fail(ctx, err)
	}
	bears := session.stalledBy == nil && !session.stopped(ctx)
	// This load is beyond what the baseline is otherwise given, so a crash under it does not end the experiment.
	if session.process() != nil && log.stop == store.Crashed {
		c.resumeAfterCrash()
	}
	if bears {
		c.baselineAnswers = append(c.baselineAnswers, plan)
	} else {
		c.baselineStalls = append(c.baselineStalls, plan)
	}
	return bears
}

// isAtMost reports whether a is a load of the same model as b, and no heavier.
func isAtMost(a, b load.Plan) bool {
	return a.Open() == b.Open() && a.Users <= b.Users && a.Rate <= b.Rate
}

// score runs a trial for the search, if that leaves time for so many more, and for a last diagnosis.
func (c *candidateTrials) score(ctx context.Context, chosen choice, reserved int) (s score, ok bool) {
	if c.timeAfter(reserved+1) < min(diagnosisTime, c.settings.Budget/10) || c.side.session.stopped(ctx) {
		return s, false
	}
	name := cmp.Or(c.applier.shown(chosen.settings().String()), "the baseline")
	trial, unfit := c.attempt(ctx, chosen.settings(), c.describeTimeLeft()+": "+name)
	if trial == nil && unfit == "" {
		return s, false
	}
	s = score{unfit: unfit, value: c.valueOf(trial)}
	shown := "unfit: " + unfit
	if trial != nil {
		s.figures = trial.Figures
	}
	if unfit == "" {
		shown = trial.Describe(c.settings.Trials.Goal)
	}
	c.side.session.log.say("  %-10s %-13s %s", c.describeTimeLeft(), shown, name)
	return s, true
}

// valueOf is the logarithm of a trial's figure for the goal, signed so that more is better. A trial with nothing to
// show, which may be nil, counts as three times worse than the baseline. That is bad, but one such trial may be bad
// luck.
func (c *candidateTrials) valueOf(trial *trialResult) float64 {
	const penalty = 3
	goal, sign := c.settings.Trials.Goal, -1.0
	if goal.HigherIsBetter() {
		sign = 1
	}
	if trial != nil && trial.Figures[goal] > 0 && (trial.Spoiled == "" || goal == store.MetricCapacity) {
		return sign * math.Log(trial.Figures[goal])
	}
	return sign*math.Log(cmp.Or(c.baseline.Figures[goal], 1)) - math.Log(penalty)
}
