package observe

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

// The names of a recording's files. The profiles open in `go tool pprof` or `go tool trace`.
const (
	manifestFile        = "recording.json"
	cpuFile             = "cpu.pprof"
	traceFile           = "trace.out"
	heapBeforeFile      = "heap-before.pprof"
	heapDuringFile      = "heap-during.pprof"
	heapAfterFile       = "heap-after.pprof"
	goroutineBeforeFile = "goroutine-before.pprof"
	goroutineFile       = "goroutine.pprof"
	goroutineSoonFile   = "goroutine-cooling.pprof"
	goroutineAfterFile  = "goroutine-after.pprof"
)

var fileTitles = map[string]string{
	cpuFile: "CPU profile", traceFile: "execution trace",
	heapBeforeFile: "heap profile", heapDuringFile: "heap profile", heapAfterFile: "heap profile",
	goroutineBeforeFile: "goroutine profile", goroutineFile: "goroutine profile", goroutineSoonFile: "goroutine profile", goroutineAfterFile: "goroutine profile",
}

// coolDown is how long a service gets to let go of what it needed for the load.
const coolDown = time.Second

// Subject is the ways to see one service. Either may be missing.
type Subject struct {
	Pprof *Source
	PID   int // of a process on this machine
}

// Visible reports whether there is any way to see the service.
func (s Subject) Visible() bool { return s.Pprof != nil || s.PID != 0 }

// Recording gathers a service's raw profiles around one spell of load: Begin
// before it, Watch during it, End after it. Nothing is parsed until Observation,
// so that the generator has the CPU while it needs it. A fetch that fails is a
// warning, and the rest go on.
type Recording struct {
	subject  Subject
	answered func() uint64
	began    time.Time

	mu       sync.Mutex
	files    map[string][]byte // guarded by mu
	warnings []string          // guarded by mu

	dumps [][]byte // goroutine profiles, in place of a trace
	manifest
}

// manifest is what a recording knows beyond its profiles.
type manifest struct {
	Format      int      `json:"format"`
	Rate        float64  `json:"rate"`     // answered a second, during the trace
	Seconds     float64  `json:"seconds"`  // of load
	Requests    uint64   `json:"requests"` // answered in that time
	StatsBefore memStats `json:"memory_before"`
	StatsAfter  memStats `json:"memory_after"`

	// Before the load, at each end of the profile, and after the cool-down.
	Before moment `json:"before"`
	From   moment `json:"from"`
	To     moment `json:"to"`
	After  moment `json:"after"`
}

// moment is what can be known of a service at a glance.
type moment struct {
	Seconds     float64        `json:"seconds"`  // since the recording began
	Requests    uint64         `json:"requests"` // answered by then
	Process     *probe.Process `json:"process,omitempty"`
	Started     time.Time      `json:"started,omitzero"`
	MemoryLimit float64        `json:"gomemlimit,omitempty"`
}

// Begin starts a recording of a service that has no load from us. answered
// gives the number of requests that it has answered since, and may be called
// from any goroutine.
func (s Subject) Begin(ctx context.Context, answered func() uint64) *Recording {
	r := &Recording{subject: s, answered: answered, files: map[string][]byte{}, manifest: manifest{Format: manifestFormat}}
	r.StatsBefore = r.snapshotHeap(ctx, heapBeforeFile)
	r.keep(ctx, goroutineBeforeFile, "goroutine", nil, 0)
	r.began = time.Now()
	r.Before = r.glance(ctx)
	return r
}

// End finishes the recording, once the load has stopped and its connections are closed.
func (r *Recording) End(ctx context.Context) {
	r.Seconds, r.Requests = time.Since(r.began).Seconds(), r.answered()
	pause(ctx, coolDown/2)
	r.keep(ctx, goroutineSoonFile, "goroutine", nil, 0)
	pause(ctx, coolDown/2)
	r.StatsAfter = r.snapshotHeap(ctx, heapAfterFile)
	r.keep(ctx, goroutineAfterFile, "goroutine", nil, 0)
	r.After = r.glance(ctx)
	r.files[manifestFile], _ = json.Marshal(r.manifest)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func (r *Recording) glance(ctx context.Context) (m moment) {
	if state := r.subject.Pprof.state(ctx); state != nil {
		m.Process, m.Started = state.Process, state.Started
		if limit := state.Metrics["/gc/gomemlimit:bytes"]; limit < 1<<62 {
			m.MemoryLimit = limit
		}
	} else if r.subject.PID != 0 {
		m.Process, _ = probe.ReadProcess(r.subject.PID)
	}
	m.Seconds, m.Requests = time.Since(r.began).Seconds(), r.answered()
	return m
}

// ownCycles is how many collections a snapshot forces. The allocation profile
// moves only at one, and a sync.Pool lets go only at the second.
const ownCycles = 2

func (r *Recording) snapshotHeap(ctx context.Context, file string) memStats {
	if r.subject.Pprof == nil {
		return memStats{}
	}
	if _, err := r.subject.Pprof.fetch(ctx, "heap", url.Values{"gc": {"1"}}, patience, maxDownload); err != nil {
		r.warn(ctx, fileTitles[file], err)
		return memStats{}
	}
	page, _ := r.subject.Pprof.fetch(ctx, "heap", url.Values{"gc": {"1"}, "debug": {"1"}}, patience, maxDownload)
	r.keep(ctx, file, "heap", nil, 0)
	return parseMemStats(page)
}

// Watch profiles the CPU for window, in whole seconds, and traces execution for
// as much of it as rate requests a second allow.
func (r *Recording) Watch(ctx context.Context, window time.Duration, rate float64) {
	r.From = r.glance(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		r.keep(ctx, cpuFile, "profile", url.Values{"seconds": {strconv.Itoa(int(window / time.Second))}}, window)
	})
	watching.Go(func() {
		r.keep(ctx, goroutineFile, "goroutine", nil, 0)
		r.keep(ctx, heapDuringFile, "heap", nil, 0)
	})
	watching.Go(func() {
		pause(ctx, window)
		r.To = r.glance(ctx)
	})

	// Some thousands of requests tell all that more would, and a trace grows with them.
	const enoughRequests, shortest = 20_000, 500 * time.Millisecond
	span := max(time.Duration(min(enoughRequests/max(rate, 1), window.Seconds())*float64(time.Second)), shortest)
	from, start := r.answered(), time.Now()
	data := r.keep(ctx, traceFile, "trace", url.Values{"seconds": {strconv.FormatFloat(span.Seconds(), 'f', 2, 64)}}, span)
	if err := checkTrace(data); err != nil {
		if len(data) > 0 {
			r.warn(ctx, fileTitles[traceFile], err)
		}
		r.dumpGoroutines(ctx, window-time.Since(start))
	}
	r.Rate = float64(r.answered()-from) / time.Since(start).Seconds()
}

func (r *Recording) dumpGoroutines(ctx context.Context, window time.Duration) {
	const every = 200 * time.Millisecond
	for source, left := r.subject.Pprof, max(window/every, 1); left > 0; left-- {
		if source != nil {
			dump, err := source.fetch(ctx, "goroutine", nil, patience, maxDownload/16)
			if err != nil {
				return
			}
			r.dumps = append(r.dumps, dump)
		}
		pause(ctx, every)
	}
}

func (r *Recording) keep(ctx context.Context, file, page string, query url.Values, takes time.Duration) []byte {
	if r.subject.Pprof == nil {
		return nil
	}
	data, err := r.subject.Pprof.fetch(ctx, page, query, takes+patience, maxDownload)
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
