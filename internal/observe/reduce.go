package observe

import (
	"context"
	"slices"
)

// Observation parses what was recorded, and says what could not be used.
func (r *Recording) Observation(ctx context.Context) (o *Observation, warnings []string) {
	o = &Observation{Rate: r.Rate, Process: processBetween(r.From, r.To)}
	o.Goroutines, _ = r.samples(ctx, goroutineFile, "goroutine")
	if cpu, seconds := r.samples(ctx, cpuFile, "cpu"); seconds > 0 {
		o.CPU = scaled(cpu, 1/(seconds*1e9))
	}
	if data := r.files[traceFile]; checkTrace(data) == nil {
		var err error
		if o.Activity, err = parseTrace(ctx, data); err != nil {
			r.warn(ctx, "whole execution trace", err)
		}
	}
	if o.Activity == nil {
		o.Activity = activityFromDumps(r.dumps, o.Goroutines)
	}
	if r.restarted() {
		o.Process = nil
		return o, append(r.warnings, "the service restarted during the load, or its address leads to several; its memory was not compared")
	}
	r.reduceMemory(ctx, o)
	r.reduceKept(ctx, o)
	return o, r.warnings
}

func (r *Recording) restarted() bool {
	a, b := r.Before, r.After
	return !a.Started.IsZero() && !b.Started.IsZero() && !a.Started.Equal(b.Started) ||
		a.Process != nil && b.Process != nil && a.Process.StartTicks != b.Process.StartTicks ||
		r.StatsAfter.NextGC > 0 && r.StatsAfter.NumForcedGC <= r.StatsBefore.NumForcedGC && r.StatsBefore.NumForcedGC > 0
}

// samples returns nil for a profile that is missing or can't be read.
func (r *Recording) samples(ctx context.Context, file, sampleType string) (samples []Sample, seconds float64) {
	if r.files[file] == nil {
		return nil, 0
	}
	samples, seconds, err := parseProfile(r.files[file], sampleType)
	if err != nil {
		r.warn(ctx, fileTitles[file], err)
	}
	return samples, seconds
}

func (r *Recording) reduceMemory(ctx context.Context, o *Observation) {
	before, _ := r.samples(ctx, heapBeforeFile, "alloc_space")
	after, _ := r.samples(ctx, heapAfterFile, "alloc_space")
	if r.Requests > 0 {
		o.Allocated = scaled(growth(before, after), 1/float64(r.Requests))
	}
	o.Live, _ = r.samples(ctx, heapAfterFile, "inuse_space")
	if from, to := r.StatsBefore, r.StatsAfter; from.NextGC > 0 && to.NextGC > 0 && r.Seconds > 0 {
		o.Memory = &Memory{
			LiveBytes: to.HeapAlloc, GoalBytes: to.NextGC, LimitBytes: r.After.MemoryLimit,
			CyclesPerSecond: max(to.NumGC-from.NumGC-ownCycles, 0) / r.Seconds,
			ForcedPerSecond: max(to.NumForcedGC-from.NumForcedGC-ownCycles, 0) / r.Seconds,
		}
	}
}

// holdings is what a service held at one moment.
type holdings struct {
	moment
	goroutines, bytes []Sample
}

func (r *Recording) reduceKept(ctx context.Context, o *Observation) {
	before, during, after := holdings{moment: r.Before}, holdings{moment: r.From, goroutines: o.Goroutines}, holdings{moment: r.After, bytes: o.Live}
	before.goroutines, _ = r.samples(ctx, goroutineBeforeFile, "goroutine")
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
}

func keptBetween(from, to holdings) *Kept {
	if to.Requests <= from.Requests {
		return nil
	}
	k := &Kept{Requests: float64(to.Requests - from.Requests), Goroutines: growth(from.goroutines, to.goroutines), Bytes: growth(from.bytes, to.bytes)}
	if from.Process != nil && to.Process != nil {
		k.Descriptors = to.Process.Descriptors - from.Process.Descriptors
	}
	return k
}

func processBetween(from, to moment) *Process {
	a, b, seconds := from.Process, to.Process, to.Seconds-from.Seconds
	if a == nil || b == nil || seconds <= 0 {
		return nil
	}
	perSecond := func(from, to float64) float64 { return max(to-from, 0) / seconds }
	return &Process{
		Cores: perSecond(a.CPUSeconds, b.CPUSeconds), CoresAllowed: b.Cores, QuotaCores: b.QuotaCores,
		Throttled: max(b.ThrottledPeriods-a.ThrottledPeriods, 0) / max(b.Periods-a.Periods, 1),
		RunQueue:  perSecond(a.RunQueueSeconds, b.RunQueueSeconds),
		RSSBytes:  b.RSSBytes, MemoryLimitBytes: b.MemoryLimitBytes, Threads: b.Threads, TimeWait: b.TimeWait,
		Descriptors: max(a.Descriptors, b.Descriptors), DescriptorLimit: b.DescriptorLimit,
		ContextSwitches: perSecond(a.ContextSwitches, b.ContextSwitches), WrittenBytes: perSecond(a.WrittenBytes, b.WrittenBytes),
		ListenOverflows: perSecond(a.ListenOverflows, b.ListenOverflows), Retransmits: perSecond(a.Retransmits, b.Retransmits),
	}
}
