package collect

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/collect/snapshot"

	"github.com/brunt-dev/brunt/internal/collect/trace"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// Observation parses what was recorded, and says what could not be used.
func (r *Recording) Observation(ctx context.Context) (o *evidence.Observation, warnings []string) {
	o = &evidence.Observation{
		Name:       r.Name,
		Rate:       r.Rate,
		Passive:    r.Passive,
		Streams:    r.Streams,
		ScrapeRate: r.ScrapeRate,
		Process:    processBetween(r.From, r.To),
		Pools:      r.pools(),
	}
	o.Module = r.To.Module
	o.Outstanding = r.Outstanding
	o.Machine = r.machine()
	o.Borrowed = r.borrowed()
	o.Databases = r.Databases
	defer markForeign(o)
	o.Goroutines, _ = r.samples(ctx, goroutineFile, "goroutine")
	if cpu, seconds := r.samples(ctx, cpuFile, "cpu"); seconds > 0 {
		o.CPU = evidence.Scale(cpu, 1/(seconds*1e9))
	} else if cpu != nil {
		r.warn(ctx, fileTitles[cpuFile], errors.New("it does not say how long it ran"))
	}
	if data := r.files[traceFile]; trace.Check(data) == nil {
		var err error
		o.Activity, err = trace.Parse(ctx, data)
		if err != nil {
			r.warn(ctx, fileTitles[traceFile], err)
		}
	}
	if o.Activity == nil {
		o.Activity = activityFromDumps(r.dumps, o.Goroutines)
	}
	if r.To.Runtime != nil {
		o.Procs = int(r.To.Runtime.Procs)
	}
	if r.restarted() {
		o.Process, o.Machine, o.Pools = nil, nil, nil
		return o, append(r.warnings,
			"the service restarted during the load, or its address leads to several; its memory was not compared")
	}
	o.Guards, o.HotKeys = r.guards()
	r.reduceMemory(ctx, o)
	if !r.Passive {
		r.reduceRetained(ctx, o)
	}
	return o, r.warnings
}

func (r *Recording) restarted() bool {
	from, to := r.StatsBefore, r.StatsAfter
	if !r.Before.SameProcess(r.After) || !r.Before.SameProcess(r.To) {
		return true
	}
	hasStats := to.NextGC > 0
	lostForcedCycles := !r.Passive && to.NumForcedGC <= from.NumForcedGC && from.NumForcedGC > 0
	return hasStats && (to.NumGC < from.NumGC || lostForcedCycles)
}

// samples returns nil for a profile that is missing or can't be read.
func (r *Recording) samples(ctx context.Context, file, sampleType string) (samples []evidence.Sample, seconds float64) {
	if r.files[file] == nil {
		return nil, 0
	}
	samples, seconds, err := pprof.Samples(r.files[file], sampleType)
	if err != nil {
		r.warn(ctx, fileTitles[file], err)
	}
	return samples, seconds
}

func (r *Recording) reduceMemory(ctx context.Context, o *evidence.Observation) {
	before, _ := r.samples(ctx, heapBeforeFile, "alloc_space")
	after, _ := r.samples(ctx, heapAfterFile, "alloc_space")
	if r.Requests > 0 {
		o.Allocated = evidence.Scale(growth(before, after), 1/float64(r.Requests))
	}
	o.Live, _ = r.samples(ctx, heapAfterFile, "inuse_space")
	from, to := r.StatsBefore, r.StatsAfter
	if from.NextGC == 0 || to.NextGC == 0 || r.Seconds <= 0 {
		o.Memory = memoryBetween(r.From, r.To)
		return
	}
	o.Memory = &evidence.Memory{LiveBytes: to.HeapAlloc, GoalBytes: to.NextGC, LimitBytes: r.After.MemoryLimit}
	ourCycles := float64(snapshotCycles)
	switch {
	case r.Passive && r.After.Runtime != nil && r.After.Runtime.LiveBytes > 0:
		ourCycles, o.Memory.LiveBytes = 0, r.After.Runtime.LiveBytes
	case r.Passive:
		ourCycles, o.Memory.LiveBytes = 0, min(evidence.Sum(o.Live), to.HeapAlloc)
	case r.StatsHeld.NextGC > 0:
		ourCycles += snapshotCycles
		o.Memory.Connections = r.Connections
		o.Memory.ConnectionBytes = max(r.StatsHeld.HeapAlloc+r.StatsHeld.Stack-to.HeapAlloc-to.Stack,
			0) / float64(r.Connections)
	}
	if r.Checkpoint != nil {
		ourCycles += r.Checkpoint.ForcedCycles
	}
	o.Memory.CyclesPerSecond = max(to.NumGC-from.NumGC-ourCycles, 0) / r.Seconds
	o.Memory.ForcedPerSecond = max(to.NumForcedGC-from.NumForcedGC-ourCycles, 0) / r.Seconds
}

// memoryBetween is for a service with no heap profile.
func memoryBetween(from, to snapshot.Snapshot) *evidence.Memory {
	a, b, seconds := from.Runtime, to.Runtime, to.Seconds-from.Seconds
	if a == nil || b == nil || seconds <= 0 {
		return nil
	}
	return &evidence.Memory{
		LiveBytes: b.LiveBytes, GoalBytes: b.GoalBytes, LimitBytes: to.MemoryLimit,
		CyclesPerSecond: max(b.Cycles-a.Cycles, 0) / seconds, ForcedPerSecond: max(b.Forced-a.Forced, 0) / seconds,
		CollectorCores: max(b.CollectorSeconds-a.CollectorSeconds, 0) / seconds, BytesPerSecond: max(b.AllocatedBytes-a.AllocatedBytes, 0) / seconds,
	}
}

func (r *Recording) pools() (pools []evidence.Pool) {
	seconds := r.To.Seconds - r.From.Seconds
	for _, name := range slices.Sorted(maps.Keys(r.To.Pools)) {
		from, known := r.From.Pools[name]
		if !known || seconds <= 0 {
			continue
		}
		to := r.To.Pools[name]
		inUse := to.InUse
		for _, m := range r.Between {
			inUse += m.Pools[name].InUse
		}
		p := evidence.Pool{
			RefusedPerSecond: float64(max(to.Refused-from.Refused, 0)) / seconds,
			Name:             name, Size: to.Size, InUse: float64(inUse) / float64(len(r.Between)+1),
			Waiting: max(to.Waited-from.Waited, 0).Seconds() / seconds, DiscardedPerSecond: float64(max(to.Discarded-from.Discarded, 0)) / seconds,
		}
		if borrows := float64(to.Borrows - from.Borrows); borrows > 0 {
			p.WaitMS, p.HoldMS = p.Waiting*seconds*1e3/borrows, max(to.Held-from.Held, 0).Seconds()*1e3/borrows
		}
		pools = append(pools, p)
	}
	return pools
}

func (r *Recording) borrowed() []evidence.Borrowed {
	var all []evidence.Borrowed
	for _, b := range r.To.Borrowed {
		var stack evidence.Stack
		for _, frame := range b.Stack {
			stack = append(stack, evidence.Frame{Func: frame.Func, File: frame.File, Line: frame.Line})
		}
		all = append(all, evidence.Borrowed{Pool: b.Pool, Seconds: b.Seconds, Stack: stack})
	}
	return all
}

func processBetween(from, to snapshot.Snapshot) *evidence.Process {
	a, b, seconds := from.Process, to.Process, to.Seconds-from.Seconds
	if a == nil || b == nil || seconds <= 0 {
		return nil
	}
	perSecond := func(from, to float64) float64 { return max(to-from, 0) / seconds }
	return &evidence.Process{
		FromMetrics: b.StartTicks == 0,
		Cores:       perSecond(a.CPUSeconds, b.CPUSeconds), CoresAllowed: b.Cores, QuotaCores: b.QuotaCores,
		Throttled: max(b.ThrottledPeriods-a.ThrottledPeriods, 0) / max(b.Periods-a.Periods, 1),
		RunQueue:  perSecond(a.RunQueueSeconds, b.RunQueueSeconds),
		RSSBytes:  b.RSSBytes, MemoryLimitBytes: b.MemoryLimitBytes, Threads: b.Threads, TimeWait: b.TimeWait,
		Descriptors: max(a.Descriptors, b.Descriptors), DescriptorLimit: b.DescriptorLimit,
		ContextSwitches: perSecond(a.ContextSwitches, b.ContextSwitches), WrittenBytes: perSecond(a.WrittenBytes, b.WrittenBytes),
		ListenOverflows: perSecond(a.ListenOverflows, b.ListenOverflows), Retransmits: perSecond(a.Retransmits, b.Retransmits),
	}
}
