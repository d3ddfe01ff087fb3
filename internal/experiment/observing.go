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

// observedLoad runs plan while recording the target, which it profiles for
// window from the given time into the measured part. There are no recordings if
// the load ended too soon for that, unless the service's death ended it.
func (s *session) observedLoad(ctx context.Context, title string, plan load.Plan, from, window time.Duration, fitful bool) (*load.Result, recordings) {
	var answered replyCount
	s.engine.Trim(0) // what our connections hold in the service is no leak of its own
	all := make(recordings, len(s.subjects))
	all.each(func(i int, _ *observe.Recording) {
		all[i] = s.subjects[i].Begin(ctx, answered.now)
		all[i].Streams = s.Script.HoldsStreams()
	})
	watchCtx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	var watching sync.WaitGroup
	var began *time.Duration
	var measured uint64 // replies after the warm-up that answered has counted
	result := s.load(ctx, title, plan, func(p *load.Progress) bool {
		replies := p.Recent.Replies()
		answered.add(replies, true)
		measured = p.Total.Replies()
		if began == nil && p.Elapsed >= from {
			began = new(p.Elapsed)
			lastChance := time.Now().Add(plan.Window() - p.Elapsed - window)
			traffic := observe.Traffic{Rate: float64(replies) / load.Tick.Seconds(), Outstanding: float64(p.Outstanding), Fitful: fitful}
			watching.Go(func() {
				all.each(func(_ int, r *observe.Recording) { r.Watch(watchCtx, window, traffic, lastChance) })
			})
		}
		return true
	})
	answered.add(result.Replies()-measured, false)
	died := s.run.Stopped == store.Crashed
	// A profile that is mostly of an idle service would mislead.
	if began == nil || result.Elapsed < *began+window*3/4 && !died || result.Interrupted {
		stopWatching()
		watching.Wait()
		return result, nil
	}
	watching.Wait()
	all.each(func(_ int, r *observe.Recording) { r.Stop() })
	if died {
		return result, all
	}
	if len(all) == 1 { // of several, we can't tell which has how many of our connections
		all[0].Hold(ctx, s.engine.Idle())
	}
	s.engine.Trim(0)
	all.each(func(_ int, r *observe.Recording) { r.End(ctx) })
	return result, all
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
