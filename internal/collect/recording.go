package collect

import (
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/collect/proc"
	"github.com/brunt-dev/brunt/internal/collect/snapshot"
	"github.com/brunt-dev/brunt/internal/evidence"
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
	goroutineDuringFile = "goroutine-during.pprof"
	heapStartFile       = "heap-start.pprof"
	goroutineStartFile  = "goroutine-start.pprof"
)

var fileTitles = map[string]string{
	cpuFile: "CPU profile", traceFile: "execution trace",
	heapBeforeFile: "heap profile", heapDuringFile: "heap profile", heapAfterFile: "heap profile",
	goroutineBeforeFile: "goroutine profile", goroutineFile: "goroutine profile", goroutineSoonFile: "goroutine profile", goroutineAfterFile: "goroutine profile",
	goroutineDuringFile: "goroutine profile", goroutineStartFile: "goroutine profile", heapStartFile: "heap profile",
}

// coolDown is how long a service gets to let go of what it needed for the load.
const coolDown = time.Second

// Recording gathers a service's raw profiles around one interval of load: Begin
// before it, Watch during it, Hold and End after it. Nothing is parsed until
// Observation, so that the generator has the CPU while it needs it. A fetch that
// fails is a warning, and the rest go on.
type Recording struct {
	subject Subject
	counts  func() LoadCounts
	began   time.Time

	mu       sync.Mutex
	files    map[string][]byte // guarded by mu
	warnings []string          // guarded by mu
	dropped  bool              // guarded by mu; a connection broke during the last Watch

	dumps [][]byte // goroutine profiles, in place of a trace
	manifest
}

// manifest is what a recording knows beyond its profiles.
type manifest struct {
	Format     int     `json:"format"`
	Name       string  `json:"name,omitempty"`
	Rate       float64 `json:"rate"`            // answered a second, during the trace
	Seconds    float64 `json:"seconds"`         // the duration of load
	Requests   uint64  `json:"requests"`        // answered in that time
	ScrapeRate float64 `json:"looks,omitempty"` // our fetches a second, during the trace
	// Outstanding is the mean number of requests that the generator waited for, during the trace.
	Outstanding float64 `json:"outstanding,omitempty"`
	// BadShare is the share of requests that failed, or took longer than the SLO allows, during the trace.
	BadShare float64 `json:"bad_share,omitempty"`
	// Passive says that the load was not ours. No collection was forced, and
	// requests were not counted: each millisecond stands for one.
	Passive bool `json:"passive,omitempty"`
	Streams bool `json:"streams,omitempty"` // our load holds some open

	StatsBefore pprof.MemStats `json:"memory_before"`
	StatsHeld   pprof.MemStats `json:"memory_held,omitzero"` // with Connections idle
	StatsAfter  pprof.MemStats `json:"memory_after"`
	Connections int            `json:"connections,omitempty"`

	// Before the load, at each end of the profile and within it, and after the cool-down.
	Before  snapshot.Snapshot   `json:"before"`
	From    snapshot.Snapshot   `json:"from"`
	Between []snapshot.Snapshot `json:"between,omitempty"`
	To      snapshot.Snapshot   `json:"to"`
	After   snapshot.Snapshot   `json:"after"`

	Start      *start      `json:"start,omitempty"`
	Checkpoint *checkpoint `json:"checkpoint,omitempty"`
	// Neighbors is the use of CPU by other processes on the service's machine, at each end of the profile.
	Neighbors []proc.Neighbors    `json:"neighbors,omitempty"`
	Databases []evidence.Database `json:"databases,omitempty"`
}

// LoadCounts is what the generator has counted since a recording began.
type LoadCounts struct {
	Answered uint64
	// Bad is the requests that failed, or took longer than the SLO allows.
	Bad uint64
	// WaitedSeconds is the time that requests have been outstanding, summed over them.
	WaitedSeconds float64
}

// BadShare is the share of the requests that were bad. Those that got no response count too.
func (c LoadCounts) BadShare() float64 { return float64(c.Bad) / float64(max(c.Answered, c.Bad, 1)) }

// Begin starts a recording of a service that has no load from us. counts may be called from any goroutine.
func (s Subject) Begin(ctx context.Context, counts func() LoadCounts) *Recording {
	r := s.newRecording()
	r.counts = counts
	r.StatsBefore = r.snapshotHeap(ctx, heapBeforeFile)
	r.keep(ctx, goroutineBeforeFile, "goroutine")
	r.began = time.Now()
	r.Before = r.poll(ctx)
	return r
}

func (s Subject) newRecording() *Recording {
	return &Recording{
		subject:  s,
		files:    map[string][]byte{},
		manifest: manifest{Format: manifestFormat, Name: s.String()},
	}
}

// Record watches a service under its own traffic for window, in whole seconds.
// It forces no collection, since the service may be in production.
func (s Subject) Record(ctx context.Context, window time.Duration) *Recording {
	r := s.newRecording()
	r.Passive, r.began = true, time.Now()
	r.counts = func() LoadCounts { return LoadCounts{Answered: uint64(time.Since(r.began).Milliseconds())} }
	r.StatsBefore = r.snapshotHeap(ctx, heapBeforeFile)
	r.began = time.Now()
	r.Watch(ctx, window, Traffic{}, time.Now().Add(window))
	r.Before, r.After = r.From, r.To
	r.Stop()
	r.StatsAfter = r.snapshotHeap(ctx, heapAfterFile)
	return r
}

// Branch is a copy for another Watch within the same interval of load.
func (r *Recording) Branch() *Recording {
	return &Recording{
		subject:  r.subject,
		counts:   r.counts,
		began:    r.began,
		files:    maps.Clone(r.files),
		warnings: slices.Clone(r.warnings),
		manifest: r.manifest,
	}
}

// EndLike gives a branch what another has had from End.
func (r *Recording) EndLike(ended *Recording) {
	r.StatsAfter, r.After = ended.StatsAfter, ended.After
	for _, file := range []string{goroutineSoonFile, heapAfterFile, goroutineAfterFile} {
		r.store(file, ended.files[file])
	}
}

func (r *Recording) answered() uint64 { return r.counts().Answered }

// Caught reports whether the trace has the trouble of a load in which a share of the requests were bad. A stray slow
// request does not make it so: the trace must have bad ones about as often as the load did.
func (r *Recording) Caught(badShare float64) bool {
	const typicalEnough = 0.25
	return r.BadShare > 0 && r.BadShare >= typicalEnough*badShare
}

// Stop marks the end of the load. If the service has died, nothing need follow.
func (r *Recording) Stop() { r.Seconds, r.Requests = time.Since(r.began).Seconds(), r.answered() }

// minConnections is how many it takes to tell their memory from noise.
const minConnections = 50

// Hold weighs the service while so many idle connections of ours are open.
func (r *Recording) Hold(ctx context.Context, connections int) {
	if connections >= minConnections && len(r.warnings) == 0 {
		r.StatsHeld, r.Connections = r.snapshotHeap(ctx, ""), connections
	}
}

// End finishes the recording, once our connections are closed.
func (r *Recording) End(ctx context.Context) {
	pages.Pause(ctx, coolDown/2)
	r.keep(ctx, goroutineSoonFile, "goroutine")
	pages.Pause(ctx, coolDown/2)
	r.StatsAfter = r.snapshotHeap(ctx, heapAfterFile)
	r.keep(ctx, goroutineAfterFile, "goroutine")
	r.After = r.poll(ctx)
}

func (r *Recording) poll(ctx context.Context) snapshot.Snapshot {
	m, err := r.subject.poll(ctx)
	if err != nil {
		r.warn(ctx, "metrics page", err)
	}
	m.Seconds, m.Requests = time.Since(r.began).Seconds(), r.answered()
	return m
}

// snapshotCycles is how many collections a snapshot forces. The allocation
// profile moves only at one, and a sync.Pool lets go only at the second.
const snapshotCycles = 2

// snapshotHeap also keeps the profile, if it is given a file.
func (r *Recording) snapshotHeap(ctx context.Context, file string) pprof.MemStats {
	if r.subject.Pprof == nil {
		return pprof.MemStats{}
	}
	query := url.Values{}
	if !r.Passive {
		query.Set("gc", "1")
		if r.fetch(ctx, "heap profile", "heap", query) == nil {
			return pprof.MemStats{}
		}
	}
	query.Set("debug", "1")
	page := r.fetch(ctx, "heap profile", "heap", query)
	if file != "" {
		r.keep(ctx, file, "heap")
	}
	return pprof.ParseMemStats(page)
}

// canFetch reports whether the subject has profiles and could answer. It warns if it has them and could not.
func (r *Recording) canFetch(ctx context.Context) bool {
	if r.subject.Pprof == nil {
		return false
	}
	if r.subject.isOutOfDescriptors() {
		r.warn(ctx, "profiles", errOutOfDescriptors)
		return false
	}
	return true
}

// fetch waits for a dropped tunnel, so it is for pages that may come late.
func (r *Recording) fetch(ctx context.Context, title, page string, query url.Values) (data []byte) {
	source := r.subject.Pprof
	if !r.canFetch(ctx) {
		return nil
	}
	if err := source.Persist(ctx, func() (err error) {
		data, err = source.Fetch(ctx, page, query, pages.Patience, pprof.MaxDownload)
		return err
	}); err != nil {
		r.warn(ctx, title, err)
		return nil
	}
	return data
}

func (r *Recording) keep(ctx context.Context, file, page string) {
	r.store(file, r.fetch(ctx, fileTitles[file], page, nil))
}

func (r *Recording) store(file string, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.files, file)
	if len(data) > 0 {
		r.files[file] = data
	}
}

// warn gives one reason for each kind of trouble, the first.
func (r *Recording) warn(ctx context.Context, what string, err error) {
	if ctx.Err() != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	start := "the diagnosis is partial: the target's " + what + " could not be used: "
	if pages.IsDropped(err) {
		r.dropped, start = true, "the diagnosis is partial: the connection for observing was lost, as when a tunnel drops or the service dies: "
	}
	for _, earlier := range r.warnings {
		if strings.HasPrefix(earlier, start) {
			return
		}
	}
	r.warnings = append(r.warnings, start+err.Error())
}

// Files returns the raw profiles by file name.
func (r *Recording) Files() map[string][]byte {
	r.files[manifestFile], _ = json.Marshal(r.manifest)
	return r.files
}
