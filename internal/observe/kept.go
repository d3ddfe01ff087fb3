package observe

import (
	"context"
	"slices"
)

// holdings is what a service held at one moment.
type holdings struct {
	moment
	goroutines, bytes []Sample
}

func (r *Recording) reduceKept(ctx context.Context, o *Observation) {
	before, during, after := holdings{moment: r.Before}, holdings{moment: r.From, goroutines: o.Goroutines}, holdings{moment: r.After, bytes: o.Live}
	before.goroutines, _ = r.samples(ctx, goroutineBeforeFile, "goroutine")
	o.Before = before.goroutines
	before.bytes, _ = r.samples(ctx, heapBeforeFile, "inuse_space")
	during.bytes, _ = r.samples(ctx, heapDuringFile, "inuse_space")
	after.goroutines, _ = r.samples(ctx, goroutineAfterFile, "goroutine")

	// Goroutines that were still dwindling are a backlog being worked off.
	cooling, _ := r.samples(ctx, goroutineSoonFile, "goroutine")
	ended := map[string]float64{}
	for _, s := range growth(after.goroutines, cooling) {
		ended[s.Stack.key()] = s.Value
	}
	after.goroutines = slices.DeleteFunc(after.goroutines, func(s Sample) bool { return ended[s.Stack.key()] > s.Value/100 })

	o.Kept, o.KeptEarly, o.KeptLate = keptBetween(before, after), keptBetween(before, during), keptBetween(during, after)
	if o.Kept != nil && r.StatsBefore.NextGC > 0 && r.StatsAfter.NextGC > 0 {
		o.Kept.HeapBytes = r.StatsAfter.HeapAlloc - r.StatsBefore.HeapAlloc
	}
}

func keptBetween(from, to holdings) *Kept {
	if to.Requests <= from.Requests {
		return nil
	}
	k := &Kept{Requests: float64(to.Requests - from.Requests), Goroutines: growth(from.goroutines, to.goroutines), Bytes: growth(from.bytes, to.bytes)}
	if from.Process != nil && to.Process != nil {
		k.Descriptors = to.Process.Descriptors - from.Process.Descriptors
	}
	if from.Runtime != nil && to.Runtime != nil && (from.goroutines == nil || to.goroutines == nil) {
		k.Goroutines = []Sample{{Value: max(to.Runtime.Goroutines-from.Runtime.Goroutines, 0)}}
	}
	return k
}
