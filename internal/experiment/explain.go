package experiment

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/store"
)

// explain observes the target on steps of their own, since profiling would
// lower the capacity figure: one well within it, and one just beyond.
func (f *finder) explain(ctx context.Context) {
	c := f.run.Capacity
	f.readings = nil // the recordings look for themselves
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
	failed := f.lastStep(*c.FailsAt, store.Fail).result
	f.fitful = failed.OKLatency.Quantile(0.99) > 20*failed.OKLatency.Quantile(0.5)
	// Beyond both the failure and the most that it ever got through, a queue is sure to form.
	full := *c.FailsAt
	for _, t := range f.search.trials {
		full = max(full, min(t.throughput, 1.5**c.FailsAt))
	}
	result, loaded := f.observedStep(ctx, "a saturated step", min(roundRate(1.1*full), f.MaxRate))
	if f.run.Stopped == store.Crashed && healthy != nil { // a leak shows as well there
		f.warn("the diagnosis is partial: the service died before it could be seen saturated")
		f.diagnose(ctx, nil, healthy, false)
		return
	}
	if !f.stopped(ctx) && f.judge(result).Verdict == store.Pass {
		f.warn(fmt.Sprintf("the target met the SLO while it was profiled at %s, so the findings may not be what failed: it fails now and then, or only after a while. "+
			"Profile a higher rate with `brunt run -R`", f.perSecond(result.Plan.Rate)))
	}
	f.diagnose(ctx, healthy, loaded, !f.rateLimited)
}

func (f *finder) observeAt(ctx context.Context, title string, rate float64) recordings {
	_, all := f.observedStep(ctx, title, rate)
	return all
}

// observedStep returns nothing if the search has been stopped.
func (f *finder) observedStep(ctx context.Context, title string, rate float64) (result *load.Result, all recordings) {
	const tail, mostTries = 200 * time.Millisecond, 3
	lead := max(700*time.Millisecond, 2*f.unloaded.OKLatency.Mean())
	title = fmt.Sprintf("%s at %s", title, f.perSecond(rate))
	for try := 0; try < mostTries && !f.stopped(ctx) && (try == 0 || all.interrupted(ctx)); try++ {
		if try == 0 {
			f.Audience.Say("Profiling " + title + ".")
		} else {
			f.Audience.Say("The connection to its profiles dropped, and is back. Profiling again.")
			f.recover(ctx)
		}
		result, all = f.observedLoad(ctx, title, load.Plan{Rate: rate, Duration: lead + profileWindow + tail}, lead, profileWindow, f.fitful)
	}
	return result, all
}

// explainWedge sends a trickle of requests to a target that has stopped
// answering, to see where they stick.
func (f *finder) explainWedge(ctx context.Context) {
	const trickle, lead = 20, 500 * time.Millisecond
	f.run.Stopped, f.Timeout, f.tripwire.conditions = "", min(f.Timeout, 2*time.Second), nil
	f.Audience.Say("Profiling the target, which has stopped answering.")
	_, all := f.observedLoad(ctx, "profiling", load.Plan{Rate: min(trickle, f.MaxRate), Duration: lead + profileWindow}, lead, profileWindow, false)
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
