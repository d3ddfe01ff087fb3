package observe

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"sync"
	"time"
)

// The names of a recording's files. The profiles open in `go tool pprof` or `go tool trace`.
const (
	cpuFile        = "cpu.pprof"
	traceFile      = "trace.out"
	goroutineFile  = "goroutine.pprof"
	heapBeforeFile = "heap-before.pprof"
	heapAfterFile  = "heap-after.pprof"
	manifestFile   = "recording.json"
)

// Recording gathers a service's raw profiles around one spell of load: Begin
// before it, Watch during it, End after it. Nothing is parsed until Observation,
// so that the generator has the CPU while it needs it. A fetch that fails is a
// warning, and the rest go on.
type Recording struct {
	source   *Source
	answered func() uint64

	mu       sync.Mutex
	files    map[string][]byte // guarded by mu
	warnings []string          // guarded by mu

	dumps [][]byte // goroutine profiles, in place of a trace
	began time.Time
	manifest
}

// manifest is what a recording knows beyond its profiles.
type manifest struct {
	Format      int      `json:"format"`
	Rate        float64  `json:"rate"`     // answered a second, during the trace
	Seconds     float64  `json:"seconds"`  // between the heap profiles
	Requests    uint64   `json:"requests"` // answered in that time
	StatsBefore memStats `json:"memory_before"`
	StatsAfter  memStats `json:"memory_after"`
}

// Begin starts a recording. answered gives the number of requests that the
// service has answered since, and may be called from any goroutine.
func (s *Source) Begin(ctx context.Context, answered func() uint64) *Recording {
	r := &Recording{source: s, answered: answered, files: map[string][]byte{}, manifest: manifest{Format: manifestFormat}}
	r.StatsBefore = r.snapshotHeap(ctx, heapBeforeFile)
	r.began = time.Now()
	return r
}

// End finishes the recording, once the load has stopped.
func (r *Recording) End(ctx context.Context) {
	r.Seconds, r.Requests = time.Since(r.began).Seconds(), r.answered()
	r.StatsAfter = r.snapshotHeap(ctx, heapAfterFile)
	r.files[manifestFile], _ = json.Marshal(r.manifest)
}

// snapshotHeap forces a collection, since the allocation profile moves only at one.
func (r *Recording) snapshotHeap(ctx context.Context, file string) memStats {
	page, err := r.source.fetch(ctx, "heap", url.Values{"gc": {"1"}, "debug": {"1"}}, patience, maxDownload)
	if err != nil {
		r.warn(ctx, "heap profile", err)
		return memStats{}
	}
	r.keep(ctx, file, "heap", nil, 0)
	return parseMemStats(page)
}

// Watch profiles the CPU for window, in whole seconds, and traces execution for
// as much of it as rate requests a second allow.
func (r *Recording) Watch(ctx context.Context, window time.Duration, rate float64) {
	var profiling sync.WaitGroup
	defer profiling.Wait()
	profiling.Go(func() {
		r.keep(ctx, cpuFile, "profile", url.Values{"seconds": {strconv.Itoa(int(window / time.Second))}}, window)
	})

	// Some thousands of requests tell all that more would, and a trace grows with them.
	const enoughRequests, shortest = 20_000, 500 * time.Millisecond
	span := max(time.Duration(min(enoughRequests/max(rate, 1), window.Seconds())*float64(time.Second)), shortest)
	from, start := r.answered(), time.Now()
	data := r.keep(ctx, traceFile, "trace", url.Values{"seconds": {strconv.FormatFloat(span.Seconds(), 'f', 2, 64)}}, span)
	if err := checkTrace(data); err != nil {
		if len(data) > 0 {
			r.warn(ctx, "execution trace", err)
		}
		r.dumpGoroutines(ctx, window-time.Since(start))
	}
	r.Rate = float64(r.answered()-from) / time.Since(start).Seconds()
	r.keep(ctx, goroutineFile, "goroutine", nil, 0)
}

func (r *Recording) dumpGoroutines(ctx context.Context, window time.Duration) {
	const every = 200 * time.Millisecond
	for range max(window/every, 1) {
		dump, err := r.source.fetch(ctx, "goroutine", nil, patience, maxDownload/16)
		if err != nil {
			return
		}
		r.dumps = append(r.dumps, dump)
		select {
		case <-time.After(every):
		case <-ctx.Done():
		}
	}
}

func (r *Recording) keep(ctx context.Context, file, page string, query url.Values, takes time.Duration) []byte {
	data, err := r.source.fetch(ctx, page, query, takes+patience, maxDownload)
	if err != nil {
		r.warn(ctx, fileTitles[file], err)
	}
	if len(data) > 0 {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.files[file] = data
	}
	return data
}

var fileTitles = map[string]string{
	cpuFile: "CPU profile", traceFile: "execution trace", goroutineFile: "goroutine profile",
	heapBeforeFile: "heap profile", heapAfterFile: "heap profile",
}

func (r *Recording) warn(ctx context.Context, what string, err error) {
	if ctx.Err() != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings = append(r.warnings, fmt.Sprintf("the diagnosis is partial: the target's %s could not be used: %v", what, err))
}

// Files returns the raw profiles by file name.
func (r *Recording) Files() map[string][]byte { return r.files }

// Observation parses what was recorded, and says what could not be used.
func (r *Recording) Observation(ctx context.Context) (o *Observation, warnings []string) {
	read := func(file string, sampleType string) (samples []Sample, seconds float64) {
		if r.files[file] == nil {
			return nil, 0
		}
		samples, seconds, err := parseProfile(r.files[file], sampleType)
		if err != nil {
			r.warn(ctx, fileTitles[file], err)
		}
		return samples, seconds
	}
	o = &Observation{Rate: r.Rate}
	o.Goroutines, _ = read(goroutineFile, "goroutine")
	if cpu, seconds := read(cpuFile, "cpu"); seconds > 0 {
		o.CPU = scaled(cpu, 1/(seconds*1e9))
	}
	before, _ := read(heapBeforeFile, "alloc_space")
	after, _ := read(heapAfterFile, "alloc_space")
	if before != nil && after != nil && r.Requests > 0 {
		o.Allocated = scaled(growth(before, after), 1/float64(r.Requests))
	}
	if from, to := r.StatsBefore, r.StatsAfter; from.NextGC > 0 && to.NextGC > 0 {
		const ownCycle = 1
		o.Memory = &Memory{LiveBytes: to.HeapAlloc, GoalBytes: to.NextGC, CyclesPerSecond: max(to.NumGC-from.NumGC-ownCycle, 0) / r.Seconds}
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
	return o, r.warnings
}
