package experiment

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/brunt-dev/brunt/internal/experiment/search"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/store"
)

// missedStall is the note for trouble that no trace caught.
const missedStall = "The SLO is missed only now and then, and never while the service was traced, so no cause is named."

// recordingOverhead is about what a recorded step takes beyond its window: its lead, its drain and its cool-down.
const recordingOverhead = 2500 * time.Millisecond

// healthyWindow is how long a healthy step of one URL is profiled. It only gives figures to compare with.
const healthyWindow = 2 * time.Second

// longerWindows are those in which a search looks for a failure that comes and goes, after the usual one.
var longerWindows = []time.Duration{8 * time.Second, 15 * time.Second}

// explainer diagnoses the target of a finished search. It observes steps of their own, since profiling would lower the
// capacity.
type explainer struct {
	session  *session
	schedule *schedule
	answer   *answer
}

// windowAt fits the usual window into the budget, of which so many recordings are to share what is left.
func (e *explainer) windowAt(rate float64, recordings int) time.Duration {
	room := e.schedule.timeLeft()/time.Duration(recordings) - recordingOverhead - e.session.rampTime()
	return min(e.session.windowAt(rate), max(room.Truncate(time.Second), time.Second))
}

// explainLimit observes one step well within the capacity, and one just beyond it.
func (e *explainer) explainLimit(ctx context.Context) {
	s, capacity := e.session, e.session.log.run.Capacity
	// The recordings read the service for themselves.
	s.readings = nil
	shortest := time.Second + recordingOverhead + 2*s.unloaded.OKLatency.Mean() + s.rampTime()
	if e.schedule.timeLeft() < shortest {
		s.log.warn(store.PartialDiagnosis, "there is no diagnosis, since --budget left no time for one")
		return
	}
	var healthy recordings
	if capacity.Rate > 0 && e.schedule.timeLeft() >= 2*shortest {
		rate := search.Round(capacity.Rate / 2)
		window := e.windowAt(rate, 2)
		if s.setup.Script.Plain() {
			window = min(window, healthyWindow)
		}
		_, healthy = s.observeStep(ctx, "a healthy step", rate, window, oneLook)
	}
	if capacity.FailsAt == nil {
		if capacity.Rate > 0 {
			_, highest := s.observeStep(ctx, "the highest step", capacity.Rate, e.windowAt(capacity.Rate, 1), oneLook)
			s.diagnoser.diagnose(ctx, healthy, highest, false)
		}
		return
	}
	loaded, caught := e.observeFailure(ctx)
	// A leak shows in the healthy step as well.
	if s.log.stop == store.Crashed && healthy != nil {
		s.log.warn(store.PartialDiagnosis,
			"the diagnosis is partial: the service died before it could be seen saturated")
		s.diagnoser.diagnose(ctx, nil, healthy, false)
		return
	}
	if !caught {
		s.log.note("%s To look for longer, use `brunt run` with a long -d.", missedStall)
	}
	s.diagnoser.diagnose(ctx, healthy, loaded, caught && !e.answer.rateLimited)
}

// observeFailure records the target beyond its capacity, until a trace has caught it failing. Each further attempt
// looks for longer, since the failure may come and go. If the search found a clear limit, it also raises the rate,
// since that limit varies.
func (e *explainer) observeFailure(ctx context.Context) (loaded recordings, caught bool) {
	const further, stallRatio = 1.2, 20
	s, failed := e.session, e.answer.failed.result
	rate := e.saturatingRate()
	window, patience := e.windowAt(rate, 1), oneLook
	if failed.OKLatency.Quantile(0.99) > stallRatio*failed.OKLatency.Quantile(0.5) {
		patience = longLook
	}
	for attempt := 0; ; attempt++ {
		result, recorded := s.observeStep(ctx, "a saturated step", min(search.Round(rate), s.maxRate), window, patience)
		if s.stopped(ctx) {
			return recorded, true
		}
		fails := s.judge(result).Verdict != store.Pass && s.caughtFailure(result, recorded)
		saturated := fails && (result.BacklogGrew() || result.NotOK() > 0)
		// The first trace of a failure is kept, unless a later one shows a queue that keeps growing.
		if !caught || saturated {
			loaded = recorded
		}
		mayRaise := e.answer.search.Confirmed && rate < s.maxRate
		mayTryForQueue := attempt == 0 && mayRaise && !e.schedule.isOverdue(rate)
		isEnough := saturated || caught || (fails && !mayTryForQueue)
		if isEnough || attempt == len(longerWindows) {
			return loaded, caught || fails
		}
		if !fails {
			window, patience = max(window, longerWindows[attempt]), longLook
		}
		room := (e.schedule.timeLeft() - recordingOverhead - s.rampTime()).Truncate(time.Second)
		if room < profileWindow {
			return loaded, fails
		}
		if !fails {
			s.log.say("It did not fail while it was traced, so brunt looks again.")
		}
		if mayRaise {
			rate *= further
		}
		window, caught = min(window, room), fails
	}
}

// saturatingRate is beyond both the failure and the most that the target ever got through, so that a queue forms. That
// most is overstated where only some routes queue, and a deep overload would distort the profile.
func (e *explainer) saturatingRate() float64 {
	const beyond, maxBeyond = 1.1, 1.2
	failsAt := e.answer.failed.Rate
	// A search that was short of time may have its bound far above the limit.
	if throughput := e.answer.search.Failed.Throughput; throughput > 0 {
		failsAt = min(failsAt, maxBeyond*max(throughput, e.session.log.run.Capacity.Rate))
	}
	full := failsAt
	for _, t := range e.answer.search.Trials {
		full = max(full, min(t.Throughput, maxBeyond*failsAt))
	}
	return beyond * full
}

// explainHang sends a trickle of requests to a target that has stopped answering, to see where they stick.
func (e *explainer) explainHang(ctx context.Context) {
	const trickle, lead = 20, 500 * time.Millisecond
	s := e.session
	reason := s.log.resume()
	s.setup.Timeout, s.abort.conditions = min(s.setup.Timeout, 2*time.Second), nil
	s.log.say("Profiling the target, which has stopped answering.")
	plan := load.Plan{Rate: min(trickle, s.maxRate), Duration: lead + profileWindow}
	seen := s.observe(ctx, "profiling", plan, oneLook, span{lead, profileWindow})
	s.diagnoser.diagnose(ctx, nil, seen.spans[0], true)
	s.log.stop = cmp.Or(s.log.stop, reason)
}

// explainDeath starts a service that died once more, and observes it at a rate that it bore. What killed it in the end,
// such as a leak, may show there.
func (e *explainer) explainDeath(ctx context.Context, startRate float64) {
	s := e.session
	rate := search.Round(cmp.Or(s.log.run.Capacity.Rate, startRate) / 3)
	s.service.Stop()
	s.log.say("Starting the service again, to look at it under less load.")
	reason := s.log.resume()
	defer func() { s.log.stop = reason }()
	if s.service.Start(ctx) != nil || s.observer.Attach(ctx) != nil {
		s.log.warn(store.PartialDiagnosis, "there is no diagnosis: the service died, and could not be started again")
		return
	}
	s.log.warn(store.PartialDiagnosis, "the diagnosis is partial: the service died, so it was started again and observed at %s only",
		s.log.perSecond(rate))
	_, gentle := s.observeStep(ctx, "a gentle step", rate, e.windowAt(rate, 1), oneLook)
	s.diagnoser.diagnose(ctx, nil, gentle, false)
}

// flowCap bounds the users of an observed step of a scenario, at about twice those that its rate needs and a queue as
// long as the SLO allows. An unbounded queue would distort the profile: each flow that waits brings a new user with a
// login, and the routes that don't queue run ahead of those that do.
func (s *session) flowCap(rate float64) int {
	const minUsers, usualQueue = 16, 250 * time.Millisecond
	scenario := s.setup.Script
	if scenario.Plain() || scenario.Unit != script.Flows || scenario.HoldsStreams() {
		return 0
	}
	flow := s.unloaded.OKLatency.Mean().Seconds()*s.unloaded.RequestsPerFlow() + scenario.Span.Seconds()
	queue := max(s.setup.SLO.LatencyBound(), usualQueue).Seconds()
	users := rate * (2*flow + queue) / float64(s.setup.generators())
	// The search's overloaded steps have logged in enough users to saturate the target.
	if scenario.Setups() > 0 && s.setup.Fleet == nil {
		users = min(users, float64(scenario.Users()))
	}
	return int(min(max(users, minUsers), load.MaxFlows))
}

// windowAt is how long to profile a step at a rate of flows. One URL has no mix of routes to wait for.
func (s *session) windowAt(rate float64) time.Duration {
	if s.setup.Script.Plain() {
		return profileWindow
	}
	return windowFor(rate * s.unloaded.RequestsPerFlow())
}

// observeStep records a step at a rate. It returns nothing if the session has been stopped.
func (s *session) observeStep(
	ctx context.Context, title string, rate float64, window time.Duration, patience patience,
) (result *load.Result, all recordings) {
	const tail, maxTries = 200 * time.Millisecond, 3
	lead := max(700*time.Millisecond, 2*s.unloaded.OKLatency.Mean())
	title = fmt.Sprintf("%s at %s", title, s.log.perSecond(rate))
	plan := load.Plan{Rate: rate, Duration: lead + window + tail, FlowCap: s.flowCap(rate)}
	// The recording is over before the drain, so it does not matter how the stragglers end.
	plan.ReleaseIdle, plan.ErrorBudget = true, load.MaxFlows
	for try := 0; try < maxTries && !s.stopped(ctx) && (try == 0 || all.interrupted(ctx)); try++ {
		if try == 0 {
			s.log.say("Profiling %s.", title)
		} else {
			s.log.say("The connection to its profiles dropped, and is back. Profiling again.")
			s.recover(ctx, rate, recoverWithin)
		}
		seen := s.observe(ctx, title, plan, patience, span{lead, window})
		result, all = seen.result, seen.spans[0]
	}
	return result, all
}
