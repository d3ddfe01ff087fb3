package experiment

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/brunt-dev/brunt/internal/experiment/search"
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
	Budget    time.Duration // for the search and its diagnosis, from when the service first answers; zero for none
}

// DefaultMaxRate is the ceiling of a search that was given none.
const DefaultMaxRate = 1e6

// Find looks for the highest rate that meets the SLO, and for what stops the target there. It returns an error only if
// no load could be sent.
func Find(ctx context.Context, setup Setup, settings Search) (*store.Run, error) {
	s, err := openSession(ctx, "find", setup, cmp.Or(settings.MaxRate, DefaultMaxRate))
	if err != nil {
		return nil, err
	}
	findCapacity(ctx, s, settings)
	addUsualPlan(s.log.run)
	return s.finish(ctx), nil
}

// findCapacity searches up to the session's ceiling, and puts the answer and its diagnosis in the run.
func findCapacity(ctx context.Context, s *session, settings Search) {
	s.log.run.Capacity = &store.Capacity{Target: settings.MaxRate, Steps: []store.Step{}}
	schedule := newSchedule(s, settings)
	if !s.preflight(ctx, min(loginsWithin, schedule.timeLeft()/6)) {
		return
	}
	derived := s.objective().String() == ""
	s.settleSLO()
	start := startRate(s, settings)
	announceSearch(s, schedule, start)
	warmUp(ctx, s, start/2, schedule)
	s.takeBaselines(ctx)

	stepper := &rateStepper{ctx: ctx, session: s, schedule: schedule, steps: stepLog{session: s}}
	config := search.Config{Floor: min(1, s.maxRate, start), Ceiling: s.maxRate}
	// Others may be using a service that brunt did not start, so that is never offered much more than it has borne.
	// A deep overload also takes long to drain, which a budget can't spare.
	if s.service.IsManaged() && settings.Budget == 0 {
		config.MaxGrowth = 2 * search.UsualGrowth
	}
	stepper.search = search.New(config, stepper)
	stepper.search.Run(start, settings.Hold > defaultHold)

	answer := conclude(s, stepper.search, &stepper.steps)
	answer.weighBackground(stepper.background)
	s.log.run.SLO.Derived = derived
	if !s.isObserved() {
		return
	}
	if !s.stopped(ctx) {
		saveCheckpoint(*s.log.run, "", s)
	}
	e := &explainer{session: s, schedule: schedule, answer: answer}
	switch {
	case !s.stopped(ctx):
		e.explainLimit(ctx)
	case s.log.stop == store.Unresponsive && !stepper.credentialsRefused:
		e.explainHang(ctx)
	case s.log.stop == store.Crashed:
		e.explainDeath(ctx, start)
	}
}

// startRate keeps about two requests in flight, unless the user chose it.
func startRate(s *session, settings Search) float64 {
	const gentleRate, gentleConcurrency = 200, 2
	rate := settings.StartRate
	if rate == 0 {
		requests := min(gentleConcurrency/s.unloaded.OKLatency.Mean().Seconds(), gentleRate)
		rate = max(requests/s.unloaded.RequestsPerFlow(), 1)
		// A step replays the whole of the log's busiest time.
		if replay := s.setup.Script.Replay; replay != nil {
			rate = max(rate, replay.Peak/2)
		}
	}
	return min(search.Round(rate), s.maxRate)
}

func announceSearch(s *session, schedule *schedule, start float64) {
	if len(s.setup.Script.Stages) > 0 {
		s.log.note("The scenario's stages are for `brunt run`; a search sets its own rates.")
	}
	settings := schedule.settings
	duration := fmt.Sprintf("That takes about %s.", schedule.estimate(search.Bracket, start).Round(5*time.Second))
	if settings.Budget > 0 {
		duration = fmt.Sprintf("The budget is %s.", settings.Budget)
	}
	s.log.say("Plan: start at %s, raise the rate until the SLO fails, then hold the answer for %s. %s "+
		"The ceiling is %s (--max-rate) on up to %s connections (-c).",
		s.log.perSecond(start), max(cmp.Or(settings.Hold, defaultHold), settings.Step), duration,
		s.log.perSecond(s.maxRate), stats.FormatNumber(float64(s.setup.Connections)))
}

// warmUp goes on, a second at a time, for as long as the target keeps getting much quicker.
func warmUp(ctx context.Context, s *session, rate float64, schedule *schedule) {
	const quicker, noticeable, longest = 0.7, 2 * time.Millisecond, 15 * time.Second
	plan := load.Plan{Rate: rate, Duration: cmp.Or(s.setup.Warmup, time.Second)}
	before := s.unloaded.OKLatency.Quantile(0.5)
	for until := time.Now().Add(min(longest, schedule.timeLeft()/6)); ; plan.Duration = time.Second {
		now := s.load(ctx, "warming up", plan, nil).OKLatency.Quantile(0.5)
		isWarming := float64(now) < quicker*float64(before) && before-now > noticeable
		if !isWarming || time.Now().After(until) || s.stopped(ctx) {
			return
		}
		before = now
	}
}
