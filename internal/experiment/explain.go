package experiment

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/store"
)

// missedStall is the note for trouble that no trace caught.
const missedStall = "The SLO is missed only now and then, and never while the service was traced, so no cause is named."

// The windows in which a search looks for a failure that comes and goes, after the usual one.
var longerWindows = []time.Duration{8 * time.Second, 15 * time.Second}

// explain observes the target on steps of their own, since profiling would lower the capacity figure: one well within
// it, and one just beyond.
func (f *finder) explain(ctx context.Context) {
	c := f.run.Capacity
	f.readings = nil // The recordings look for themselves.
	var healthy recordings
	if c.Rate > 0 {
		healthy = f.observeAt(ctx, "a healthy step", roundRate(c.Rate/2))
	}
	if c.FailsAt == nil {
		if c.Rate > 0 {
			f.diagnose(ctx, healthy, f.observeAt(ctx, "the highest step", c.Rate), false)
		}
		return
	}
	loaded, caught := f.observeFailure(ctx)
	if f.run.Stopped == store.Crashed && healthy != nil { // A leak shows there as well.
		f.warn("the diagnosis is partial: the service died before it could be seen saturated")
		f.diagnose(ctx, nil, healthy, false)
		return
	}
	if !caught {
		f.note(missedStall + " To look for longer, use `brunt run` with a long -d.")
	}
	f.diagnose(ctx, healthy, loaded, caught && !f.rateLimited)
}

// observeFailure records the target beyond its capacity, until a trace has caught it failing. Each further attempt
// looks for longer, since the failure may come and go. If the search found a clear limit, it also raises the rate, since
// that limit varies.
func (f *finder) observeFailure(ctx context.Context) (loaded recordings, caught bool) {
	const further, stallRatio = 1.2, 20
	failed := f.lastStep(*f.run.Capacity.FailsAt, store.Fail).result
	rate, window, patience := f.saturatingRate(), f.windowAt(f.saturatingRate()), oneLook
	if failed.OKLatency.Quantile(0.99) > stallRatio*failed.OKLatency.Quantile(0.5) {
		patience = longLook
	}
	for attempt := 0; ; attempt++ {
		result, recorded := f.observedStep(ctx, "a saturated step", min(roundRate(rate), f.MaxRate), window, patience)
		if f.stopped(ctx) {
			return recorded, true
		}
		fails := f.judge(result).Verdict != store.Pass && f.caughtFailure(result, recorded)
		saturated := fails && (result.BacklogGrew() || result.NotOK() > 0)
		// The first trace of a failure is kept, unless a later one shows a queue that keeps growing.
		if !caught || saturated {
			loaded = recorded
		}
		mayRaise := f.run.Capacity.Conclusive && rate < f.MaxRate
		if saturated || caught || fails && (attempt > 0 || !mayRaise) || attempt == len(longerWindows) {
			return loaded, caught || fails
		}
		if !fails {
			window, patience = max(window, longerWindows[attempt]), longLook
			f.Audience.Say("It did not fail while it was traced, so brunt looks again.")
		}
		if mayRaise {
			rate *= further
		}
		caught = fails
	}
}

// saturatingRate is beyond both the failure and the most that the target ever got through, so that a queue forms. That
// most is overstated where only some routes queue, and a deep overload would distort the profile.
func (f *finder) saturatingRate() float64 {
	const beyond, mostBeyond = 1.1, 1.2
	failsAt := *f.run.Capacity.FailsAt
	full := failsAt
	for _, t := range f.search.trials {
		full = max(full, min(t.throughput, mostBeyond*failsAt))
	}
	return beyond * full
}

func (f *finder) observeAt(ctx context.Context, title string, rate float64) recordings {
	_, all := f.observedStep(ctx, title, rate, f.windowAt(rate), oneLook)
	return all
}

// flowCap bounds the users of an observed step of a scenario, at about twice those that its rate needs and a queue as
// long as the SLO allows. An unbounded queue would distort the profile: each flow that waits brings a new user with a
// login, and the routes that don't queue run ahead of those that do.
func (f *finder) flowCap(rate float64) int {
	const minUsers, usualQueue = 16, 250 * time.Millisecond
	if f.Script.Plain() || f.Script.Unit != script.Flows || f.Script.HoldsStreams() {
		return 0
	}
	flow := f.unloaded.OKLatency.Mean().Seconds()*f.unloaded.RequestsPerFlow() + f.Script.Span.Seconds()
	queue := max(f.SLO.LatencyBound(), usualQueue).Seconds()
	users := rate * (2*flow + queue) / float64(max(f.generators(), 1))
	// The search's overloaded steps have logged in enough users to saturate the target.
	if f.Script.Setups() > 0 && f.Fleet == nil {
		users = min(users, float64(f.Script.Users()))
	}
	return int(min(max(users, minUsers), load.MaxFlows))
}

// windowAt is how long to profile a step at a rate of flows. One URL has no mix of routes to wait for.
func (f *finder) windowAt(rate float64) time.Duration {
	if f.Script.Plain() {
		return profileWindow
	}
	return windowFor(rate * f.unloaded.RequestsPerFlow())
}

// observedStep returns nothing if the search has been stopped.
func (f *finder) observedStep(
	ctx context.Context, title string, rate float64, window time.Duration, patience patience,
) (result *load.Result, all recordings) {
	const tail, maxTries = 200 * time.Millisecond, 3
	lead := max(700*time.Millisecond, 2*f.unloaded.OKLatency.Mean())
	title = fmt.Sprintf("%s at %s", title, f.perSecond(rate))
	plan := load.Plan{Rate: rate, Duration: lead + window + tail, FlowCap: f.flowCap(rate)}
	for try := 0; try < maxTries && !f.stopped(ctx) && (try == 0 || all.interrupted(ctx)); try++ {
		if try == 0 {
			f.Audience.Say("Profiling " + title + ".")
		} else {
			f.Audience.Say("The connection to its profiles dropped, and is back. Profiling again.")
			f.recover(ctx)
		}
		result, all = f.observedLoad(ctx, title, plan, lead, window, patience)
	}
	return result, all
}

// explainWedge sends a trickle of requests to a target that has stopped
// answering, to see where they stick.
func (f *finder) explainWedge(ctx context.Context) {
	const trickle, lead = 20, 500 * time.Millisecond
	f.run.Stopped, f.Timeout, f.tripwire.conditions = "", min(f.Timeout, 2*time.Second), nil
	f.Audience.Say("Profiling the target, which has stopped answering.")
	_, all := f.observedLoad(ctx, "profiling", load.Plan{Rate: min(trickle, f.MaxRate), Duration: lead + profileWindow}, lead, profileWindow, oneLook)
	f.diagnose(ctx, nil, all, true)
	f.run.Stopped = cmp.Or(f.run.Stopped, store.Unresponsive)
}

// explainDeath starts a service that died once more, and observes it at a rate
// that it bore: what killed it in the end, such as a leak, may show there.
func (f *finder) explainDeath(ctx context.Context) {
	rate := roundRate(cmp.Or(f.run.Capacity.Rate, f.StartRate) / 3)
	f.stopService()
	f.Audience.Say("Starting the service again, to look at it under less load.")
	f.run.Stopped = ""
	defer func() { f.run.Stopped = store.Crashed }()
	if err := f.startService(ctx); err != nil || f.findSubjects(ctx) != nil {
		f.warn("there is no diagnosis: the service died, and could not be started again")
		return
	}
	f.warn(fmt.Sprintf("the diagnosis is partial: the service died, so it was started again and observed at %s only", f.perSecond(rate)))
	f.diagnose(ctx, nil, f.observeAt(ctx, "a gentle step", rate), false)
}
