package experiment

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/observe"
)

// profileWindow is how long the target is profiled for: 300 samples a core.
const profileWindow = 3 * time.Second

// observedLoad runs plan while recording the target, which it profiles for
// window from the given time into the measured part. The recording is nil if
// the load ended too soon for that.
func (s *session) observedLoad(ctx context.Context, title string, plan load.Plan, from, window time.Duration) (*load.Result, *observe.Recording) {
	var answered atomic.Uint64
	s.engine.Trim(0) // what our connections hold in the service is no leak of its own
	recording := s.subject.Begin(ctx, answered.Load)
	watchCtx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	var watching sync.WaitGroup
	began := never
	var measured uint64 // replies after the warm-up that answered has counted
	result := s.load(ctx, title, plan, func(p *load.Progress) bool {
		replies := p.Recent.Replies()
		answered.Add(replies)
		measured = p.Total.Replies()
		if began == never && p.Elapsed >= from {
			began = p.Elapsed
			watching.Go(func() { recording.Watch(watchCtx, window, float64(replies)/load.Tick.Seconds()) })
		}
		return true
	})
	answered.Add(result.Replies() - measured)
	// A profile that is mostly of an idle service would mislead.
	if began == never || result.Elapsed < began+window*3/4 || result.Interrupted {
		stopWatching()
		watching.Wait()
		return result, nil
	}
	watching.Wait()
	s.engine.Trim(0)
	recording.End(ctx)
	return result, recording
}

const never = time.Duration(1<<63 - 1)

// observation parses a recording, which may be nil, and keeps its files in the
// run with label before their names.
func (s *session) observation(ctx context.Context, label string, recording *observe.Recording) *observe.Observation {
	if recording == nil {
		return nil
	}
	for name, data := range recording.Files() {
		s.run.Files[label+"-"+name] = data
	}
	o, warnings := recording.Observation(ctx)
	for _, warning := range warnings {
		s.warn(warning)
	}
	return o
}

// diagnose adds a diagnosis to the run. healthy may be nil.
func (s *session) diagnose(ctx context.Context, healthy, loaded *observe.Recording, strained bool) {
	in := diagnose.Input{Healthy: s.observation(ctx, "healthy", healthy), Loaded: s.observation(ctx, "loaded", loaded), Strained: strained}
	if in.Loaded == nil || ctx.Err() != nil {
		return
	}
	s.run.Process = in.Loaded.Process
	d := diagnose.Diagnose(in)
	s.run.Findings, s.run.Budget = append(s.run.Findings, d.Findings...), d.Budget
	if d.Warning != "" {
		s.warn(d.Warning)
	}
	if d.Note != "" {
		s.note(d.Note)
	}
}
