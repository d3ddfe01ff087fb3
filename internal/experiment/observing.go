package experiment

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/observe"
	"github.com/brunt-dev/brunt/internal/store"
)

// profileWindow is how long the target is profiled for: 300 samples a core.
const profileWindow = 3 * time.Second

// span is a part of a load's measured time.
type span struct{ from, window time.Duration }

// observedLoad runs plan while recording the target, which it profiles for
// window from the given time into the measured part. There are no recordings if
// the load ended too soon for that, unless the service's death ended it.
func (s *session) observedLoad(ctx context.Context, title string, plan load.Plan, from, window time.Duration, fitful bool) (*load.Result, recordings) {
	result, recorded := s.observedSpans(ctx, title, plan, []span{{from, window}}, fitful)
	return result, recorded[0]
}

// observedSpans is observedLoad for any number of spans, which are in order.
func (s *session) observedSpans(ctx context.Context, title string, plan load.Plan, spans []span, fitful bool) (*load.Result, []recordings) {
	if len(spans) == 0 {
		return s.load(ctx, title, plan, nil), nil
	}
	var answered replyCount
	s.engine.Trim(0) // what our connections hold in the service is no leak of its own
	trunk, recorded := make(recordings, len(s.subjects)), make([]recordings, len(spans))
	trunk.each(func(i int, _ *observe.Recording) {
		trunk[i] = s.subjects[i].Begin(ctx, answered.now)
		trunk[i].Streams = s.Script.HoldsStreams()
	})
	var watching sync.WaitGroup
	var began []time.Duration
	stopWatching := func() {} // the latest span
	defer func() { stopWatching() }()
	var measured uint64          // replies after the warm-up that answered has counted
	var settingUp, waiting int64 // summed over the ticks that were profiled
	result := s.load(ctx, title, plan, func(p *load.Progress) bool {
		replies := p.Recent.Replies()
		answered.add(replies, true)
		measured = p.Total.Replies()
		if n := len(began); n < len(spans) && p.Elapsed >= spans[n].from {
			began = append(began, p.Elapsed)
			lastChance := time.Now()
			if n == len(spans)-1 {
				lastChance = lastChance.Add(plan.Window() - p.Elapsed - spans[n].window)
			}
			traffic := observe.Traffic{Rate: float64(replies) / load.Tick.Seconds(), Outstanding: float64(p.Outstanding), Fitful: fitful}
			watchCtx, stop := context.WithCancel(ctx)
			stopWatching = stop
			for _, r := range trunk {
				branch := r.Branch()
				recorded[n] = append(recorded[n], branch)
				watching.Go(func() { branch.Watch(watchCtx, spans[n].window, traffic, lastChance) })
			}
		}
		if n := len(began) - 1; n >= 0 && p.Elapsed < began[n]+spans[n].window {
			settingUp, waiting = settingUp+min(s.Script.Newcomers(), p.Outstanding), waiting+p.Outstanding
		}
		return true
	})
	answered.add(result.Replies()-measured, false)
	died := s.run.Stopped == store.Crashed
	// A profile that is mostly of an idle service would mislead.
	if n := len(began) - 1; n >= 0 && (result.Elapsed < began[n]+spans[n].window*3/4 && !died || result.Interrupted) {
		stopWatching()
		began, recorded[n] = began[:n], nil
	}
	watching.Wait()
	for _, all := range recorded {
		all.each(func(_ int, r *observe.Recording) { r.Stop() })
	}
	if died || len(began) == 0 || result.Interrupted {
		return result, recorded
	}
	if settingUp > waiting/5 {
		s.warn("users were still taking their setup while the service was profiled, so the diagnosis may be of that and not of the steps; in `brunt run`, a longer --warmup lets them finish")
	}
	last := recorded[len(began)-1]
	if len(last) == 1 { // of several, we can't tell which has how many of our connections
		last[0].Hold(ctx, s.engine.Idle())
	}
	s.engine.Trim(0)
	last.each(func(_ int, r *observe.Recording) { r.End(ctx) })
	for _, all := range recorded[:len(began)-1] {
		all.each(func(i int, r *observe.Recording) { r.EndLike(last[i]) })
	}
	return result, recorded
}

// interrupted reports whether a tunnel dropped during the recordings, and is back.
func (all recordings) interrupted(ctx context.Context) bool {
	return slices.ContainsFunc(all, func(r *observe.Recording) bool { return r.Interrupted(ctx) })
}

// replyCount is told of replies once a tick. A trace may last only a few, so in
// between it goes by the last tick's rate.
type replyCount struct {
	mu            sync.Mutex
	total, recent uint64    // guarded by mu
	at            time.Time // guarded by mu
}

func (c *replyCount) add(replies uint64, goingOn bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.total, c.recent, c.at = c.total+replies, 0, time.Now(); goingOn {
		c.recent = replies
	}
}

func (c *replyCount) now() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.total + uint64(float64(c.recent)*min(time.Since(c.at).Seconds()/load.Tick.Seconds(), 1))
}
