package experiment

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/store"
)

const (
	// profileWindow is how long the target is profiled for: 300 samples a core.
	profileWindow = 3 * time.Second
	// secondLook is the longest that a run is profiled again for a failure that the first profile missed.
	secondLook = 10 * time.Second
	// settleTime is the load that is left unobserved at either end of a run.
	settleTime = 300 * time.Millisecond
)

// windowFor is how long to profile a load of so many requests a second. At a low rate it is longer than usual, since a
// few dozen requests would not have the scenario's mix of routes.
func windowFor(requestRate float64) time.Duration {
	const enoughRequests, longest = 500, 10 * time.Second
	if requestRate <= 0 {
		return profileWindow
	}
	needed := time.Duration(min(enoughRequests/requestRate, longest.Seconds()) * float64(time.Second))
	return max(needed.Truncate(time.Second), profileWindow)
}

// span is a part of a load's measured time.
type span struct{ from, window time.Duration }

// patience is how hard a recording tries to catch a failure that comes and goes.
type patience int

const (
	oneLook      patience = iota
	longLook              // the trace lasts as long as it can
	untilFailure          // if requests fail only outside the trace, there is a second, long one
)

// observation is a load that was recorded.
type observation struct {
	result *load.Result
	// spans has the recordings of each span. One is nil if the load ended too soon for it, unless the service's death
	// ended the load.
	spans []recordings
	// lookedAgain says that it was profiled a second time, for a failure that the first profile missed.
	lookedAgain bool
}

// observe runs plan while recording the target, which it profiles in each of the spans. Those are in order.
func (s *session) observe(
	ctx context.Context, title string, plan load.Plan, patience patience, spans ...span,
) observation {
	if len(spans) == 0 {
		return observation{result: s.load(ctx, title, plan, nil)}
	}
	r := &recorder{session: s, plan: plan, spans: spans, patience: patience, recorded: make([]recordings, len(spans))}
	r.counter.slow = s.objective().slowLatency(s.setup.Timeout)
	r.begin(ctx)
	result := s.load(ctx, title, plan, func(p *load.Progress) bool {
		r.tick(ctx, p)
		return true
	})
	r.end(ctx, result)
	r.cancel()
	return observation{result: result, spans: r.recorded, lookedAgain: r.lookedAgain.Load()}
}

// caughtFailure reports whether a load that missed its SLO did so while it was traced. A service may miss it only now
// and then, and a trace of some other moment would give the wrong cause. A backlog that grows is there all the time.
func (s *session) caughtFailure(result *load.Result, all recordings) bool {
	tooSlow := result.OKLatency.CountAbove(s.objective().slowLatency(s.setup.Timeout))
	counts := collect.LoadCounts{Answered: result.Responses(), Bad: result.NotOK() + tooSlow}
	caught := func(r *collect.Recording) bool { return r.Caught(counts.BadShare()) }
	return result.BacklogGrew() || len(all) == 0 || slices.ContainsFunc(all, caught)
}

// takeBaselines notes what each subject holds, so that later recordings can tell how much it has grown.
func (s *session) takeBaselines(ctx context.Context) {
	if s.stopped(ctx) {
		return
	}
	for _, subject := range s.observer.Subjects() {
		s.baselines = append(s.baselines, subject.Baseline(ctx, s.answered))
	}
}

// recorder records the subjects during one load.
type recorder struct {
	session  *session
	plan     load.Plan
	spans    []span
	patience patience

	counter loadCounter
	// beforeLoad is what each subject held before the load. The recordings of every span branch from it.
	beforeLoad  recordings
	recorded    []recordings
	began       []time.Duration // when each span did
	watching    sync.WaitGroup
	cancel      func() // ends the latest span
	lookedAgain atomic.Bool

	measured           uint64 // responses after the warm-up that counter has
	settingUp, waiting int64  // requests, summed over the ticks that were profiled
}

func (o *recorder) begin(ctx context.Context) {
	s := o.session
	o.cancel = func() {}
	// What our connections hold in the service is no leak of its own.
	s.generator.Trim(0)
	subjects := s.observer.Subjects()
	o.beforeLoad = make(recordings, len(subjects))
	o.beforeLoad.each(func(i int, _ *collect.Recording) {
		o.beforeLoad[i] = subjects[i].Begin(ctx, o.counter.now)
		o.beforeLoad[i].Streams = s.setup.Script.HoldsStreams()
		if i < len(s.baselines) {
			o.beforeLoad[i].Since(s.baselines[i], s.answered)
		}
	})
}

func (o *recorder) tick(ctx context.Context, p *load.Progress) {
	o.counter.add(p)
	o.measured = p.Total.Responses()
	if next := len(o.began); next < len(o.spans) && p.Elapsed >= o.spans[next].from {
		o.watch(ctx, p)
	}
	if n := len(o.began) - 1; n >= 0 && p.Elapsed < o.began[n]+o.spans[n].window {
		o.settingUp += min(o.session.setup.Script.Newcomers(), p.Outstanding)
		o.waiting += p.Outstanding
	}
}

// watch starts the next span.
func (o *recorder) watch(ctx context.Context, p *load.Progress) {
	n := len(o.began)
	o.began = append(o.began, p.Elapsed)
	window, loadEnds := o.spans[n].window, time.Now().Add(o.plan.Window()-p.Elapsed)
	lastChance := time.Now()
	if n == len(o.spans)-1 {
		lastChance = loadEnds.Add(-window)
	}
	traffic := collect.Traffic{
		Rate: float64(p.Recent.Responses()) / load.Tick.Seconds(), Outstanding: float64(p.Outstanding),
		Intermittent: o.patience == longLook,
	}
	ctx, o.cancel = context.WithCancel(ctx)
	o.recorded[n] = make(recordings, len(o.beforeLoad))
	for i, r := range o.beforeLoad {
		recording := &o.recorded[n][i]
		*recording = r.Branch()
		o.watching.Go(func() {
			(*recording).Watch(ctx, window, traffic, lastChance)
			if len(o.spans) == 1 && o.plan.Window() > 0 && o.plan.Count == 0 {
				*recording = o.keepWatching(ctx, r, *recording, traffic, loadEnds)
			}
		})
	}
}

// keepWatching follows a run's one span to the end of the load. It returns the recording to keep.
func (o *recorder) keepWatching(
	ctx context.Context, beforeLoad, recording *collect.Recording, traffic collect.Traffic, loadEnds time.Time,
) *collect.Recording {
	// The checkpoint divides the load for the rules about growth. It needs some load after it.
	const poll, minAfterCheckpoint = load.Tick, 700 * time.Millisecond
	checkpointAt := loadEnds.Add(-o.plan.Window() / 3)
	checkpointed, lookAgain := false, o.patience == untilFailure
	loading := func() bool {
		return time.Until(loadEnds) > minAfterCheckpoint && !o.counter.hasEnded() && ctx.Err() == nil
	}
	for ; (!checkpointed || lookAgain) && loading(); time.Sleep(poll) {
		bad := o.counter.now().BadShare()
		missed := lookAgain && o.session.objective().isThreatened(bad) && !recording.Caught(bad)
		// A second look may last until the load ends, so the checkpoint comes before it.
		if !checkpointed && (missed || time.Now().After(checkpointAt)) {
			recording.TakeCheckpoint(ctx)
			checkpointed = true
		}
		window := min((time.Until(loadEnds) - settleTime).Truncate(time.Second), secondLook)
		if !missed || window <= 0 {
			continue
		}
		traffic.Intermittent, lookAgain = true, false
		o.lookedAgain.Store(true)
		second := beforeLoad.Branch()
		second.Watch(ctx, window, traffic, time.Now())
		if second.BadShare > recording.BadShare && ctx.Err() == nil {
			second.CheckpointLike(recording)
			recording = second
		}
	}
	return recording
}

func (o *recorder) end(ctx context.Context, result *load.Result) {
	o.counter.finish(result.Responses() - o.measured)
	died := o.session.log.stop == store.Crashed
	last := len(o.began) - 1
	// A profile that is mostly of an idle service would mislead.
	cutShort := last >= 0 && (result.Elapsed < o.began[last]+o.spans[last].window*3/4 && !died || result.Interrupted)
	if cutShort {
		o.cancel()
	}
	o.watching.Wait()
	if cutShort {
		o.recorded[last] = nil
		last--
	}
	for _, all := range o.recorded {
		all.each(func(_ int, r *collect.Recording) { r.Stop() })
	}
	if died || last < 0 || result.Interrupted {
		return
	}
	if o.settingUp > o.waiting/5 {
		o.session.log.warn(store.Doubt, "users were still taking their setup while the service was profiled, so the diagnosis may be of that "+
			"and not of the steps; in `brunt run`, a longer --warmup lets them finish")
	}
	final := o.recorded[last]
	if len(final) == 1 { // Of several, we can't tell which has how many of our connections.
		final[0].Hold(ctx, o.session.generator.Idle())
	}
	o.session.generator.Trim(0)
	final.each(func(_ int, r *collect.Recording) { r.End(ctx) })
	for _, all := range o.recorded[:last] {
		all.each(func(i int, r *collect.Recording) { r.EndLike(final[i]) })
	}
}

// interrupted reports whether a tunnel dropped during the recordings, and is back.
func (all recordings) interrupted(ctx context.Context) bool {
	return slices.ContainsFunc(all, func(r *collect.Recording) bool { return r.Interrupted(ctx) })
}
