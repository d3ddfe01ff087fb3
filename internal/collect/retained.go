package collect

import (
	"context"
	"net/url"
	"slices"

	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/collect/snapshot"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// A leak is told from a warm-up by whether growth levels off. That takes what the service held at three moments or
// more: at the Baseline of a search or before the load, at a Checkpoint late in the load, and after it.

// Baseline is what a service held at the start of a search.
type Baseline struct {
	recording *Recording
	answered  uint64
}

// start is a Baseline as a later recording keeps it.
type start struct {
	Stats pprof.MemStats    `json:"memory"`
	At    snapshot.Snapshot `json:"at"`
	// Requests and Seconds are from then until the recording began.
	Requests uint64  `json:"requests"`
	Seconds  float64 `json:"seconds"`
}

type checkpoint struct {
	At           snapshot.Snapshot `json:"at"`
	ForcedCycles float64           `json:"forced_cycles"`
}

// Baseline weighs a service that has no load from us. answered is how many requests it has answered so far.
func (s Subject) Baseline(ctx context.Context, answered uint64) *Baseline {
	return &Baseline{recording: s.Begin(ctx, func() LoadCounts { return LoadCounts{} }), answered: answered}
}

// Since makes the recording cover growth since the baseline too. answered counts on from the baseline's count, up to
// the recording's Begin.
func (r *Recording) Since(baseline *Baseline, answered uint64) {
	earlier := baseline.recording
	if len(earlier.warnings) > 0 || !earlier.Before.SameProcess(r.Before) ||
		r.StatsBefore.NumGC < earlier.StatsBefore.NumGC {
		return
	}
	r.Start = &start{
		Stats: earlier.StatsBefore, At: earlier.Before,
		Requests: answered - baseline.answered, Seconds: r.began.Sub(earlier.began).Seconds(),
	}
	r.store(heapStartFile, earlier.files[heapBeforeFile])
	r.store(goroutineStartFile, earlier.files[goroutineBeforeFile])
}

// TakeCheckpoint notes what the service holds under load. Call it after Watch, since it may force a collection: a heap
// profile is as old as the last one, which beside a large heap may be from before the load.
func (r *Recording) TakeCheckpoint(ctx context.Context) {
	const freshEnough = 4 // collections a second
	point := checkpoint{At: r.poll(ctx)}
	query := url.Values{}
	if m := memoryBetween(r.From, point.At); m == nil || m.CyclesPerSecond < freshEnough {
		query.Set("gc", "1")
		point.ForcedCycles = 1
	}
	heap := r.fetch(ctx, fileTitles[heapDuringFile], "heap", query)
	if heap == nil && r.subject.Pprof != nil {
		return
	}
	r.store(heapDuringFile, heap)
	r.keep(ctx, goroutineDuringFile, "goroutine")
	r.Checkpoint = &point
}

// CheckpointLike gives a branch the checkpoint that another has taken, if it has.
func (r *Recording) CheckpointLike(other *Recording) {
	if other.Checkpoint == nil {
		return
	}
	r.Checkpoint = other.Checkpoint
	r.store(heapDuringFile, other.files[heapDuringFile])
	r.store(goroutineDuringFile, other.files[goroutineDuringFile])
}

// heldResources is what a service held at one moment.
type heldResources struct {
	snapshot.Snapshot
	requests          float64 // answered since the recording began; negative before that
	goroutines, bytes []evidence.Sample
	heapBytes         float64 // zero unless it was weighed at rest
}

func (r *Recording) holdings(ctx context.Context, at snapshot.Snapshot, goroutineFile, heapFile string) heldResources {
	h := heldResources{Snapshot: at, requests: float64(at.Requests)}
	h.goroutines, _ = r.samples(ctx, goroutineFile, "goroutine")
	h.bytes, _ = r.samples(ctx, heapFile, "inuse_space")
	return h
}

func (r *Recording) reduceRetained(ctx context.Context, o *evidence.Observation) {
	before := r.holdings(ctx, r.Before, goroutineBeforeFile, heapBeforeFile)
	before.heapBytes = r.StatsBefore.HeapAlloc
	during := r.holdings(ctx, r.From, goroutineFile, heapDuringFile)
	if r.Checkpoint != nil {
		during = r.holdings(ctx, r.Checkpoint.At, goroutineDuringFile, heapDuringFile)
	}
	after := r.holdings(ctx, r.After, goroutineAfterFile, heapAfterFile)
	after.heapBytes = r.StatsAfter.HeapAlloc
	after.Seconds = r.Seconds
	after.goroutines = r.withoutBacklog(ctx, after.goroutines)

	o.Before = before.goroutines
	o.Retained = retainedBetween(before, after)
	o.RetainedEarly = retainedBetween(before, during)
	o.RetainedLate = retainedBetween(during, after)
	if r.Start != nil {
		first := r.holdings(ctx, r.Start.At, goroutineStartFile, heapStartFile)
		first.heapBytes, first.requests, first.Seconds = r.Start.Stats.HeapAlloc, -float64(r.Start.Requests), -r.Start.Seconds
		o.RetainedOverall = retainedBetween(first, after)
	}
}

// withoutBacklog leaves out goroutines that were still dwindling during the cool-down.
func (r *Recording) withoutBacklog(ctx context.Context, after []evidence.Sample) []evidence.Sample {
	cooling, _ := r.samples(ctx, goroutineSoonFile, "goroutine")
	ended := map[string]float64{}
	for _, sample := range growth(after, cooling) {
		ended[sample.Stack.Key()] = sample.Value
	}
	return slices.DeleteFunc(after, func(s evidence.Sample) bool { return ended[s.Stack.Key()] > s.Value/100 })
}

func retainedBetween(from, to heldResources) *evidence.Retained {
	if to.requests <= from.requests {
		return nil
	}
	retained := &evidence.Retained{
		Requests:   to.requests - from.requests,
		Seconds:    to.Seconds - from.Seconds,
		Goroutines: growth(from.goroutines, to.goroutines),
		Bytes:      growth(from.bytes, to.bytes),
	}
	if from.heapBytes > 0 && to.heapBytes > 0 {
		retained.HeapBytes = to.heapBytes - from.heapBytes
	}
	if from.Process != nil && to.Process != nil {
		retained.Descriptors = to.Process.Descriptors - from.Process.Descriptors
	}
	profiled := from.goroutines != nil && to.goroutines != nil
	if !profiled && from.Runtime != nil && to.Runtime != nil {
		retained.Goroutines = []evidence.Sample{{Value: max(to.Runtime.Goroutines-from.Runtime.Goroutines, 0)}}
	}
	return retained
}

// growth is what each stack gained between two profiles, or nil if either is missing.
func growth(before, after []evidence.Sample) []evidence.Sample {
	if before == nil || after == nil {
		return nil
	}
	gained := map[string]float64{}
	for _, s := range before {
		gained[s.Stack.Key()] -= s.Value
	}
	for _, s := range after {
		gained[s.Stack.Key()] += s.Value
	}
	grown := []evidence.Sample{}
	for _, s := range after {
		if key := s.Stack.Key(); gained[key] > 0 {
			grown = append(grown, evidence.Sample{Stack: s.Stack, Value: gained[key]})
			delete(gained, key)
		}
	}
	return grown
}
