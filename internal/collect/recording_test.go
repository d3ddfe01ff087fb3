package collect

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	httppprof "net/http/pprof"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	runtimetrace "runtime/trace"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/collect/trace"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// serveSelf serves this process's profiles, but for the pages that are replaced.
func serveSelf(t *testing.T, replaced map[string]http.HandlerFunc) *pprof.Client {
	handlers := map[string]http.HandlerFunc{"": httppprof.Index, "profile": httppprof.Profile, "trace": httppprof.Trace}
	mux := http.NewServeMux()
	for page, handler := range replaced {
		handlers[page] = handler
	}
	for page, handler := range handlers {
		mux.Handle("/debug/pprof/"+page, handler)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	source, err := pprof.New(server.URL, pages.Access{})
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func says(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, text) }
}

func TestCheckIsNotFooledByACatchAll(t *testing.T) {
	if err := serveSelf(t, nil).Check(t.Context(), time.Minute); err != nil {
		t.Error(err)
	}
	if err := serveSelf(t, map[string]http.HandlerFunc{"": says("<a href=goroutine?debug&#61;1><a href=heap?debug&#61;1>")}).Check(t.Context(), time.Minute); err != nil {
		t.Error("Go 1.13's:", err)
	}
	if serveSelf(t, map[string]http.HandlerFunc{"": says("hello")}).Check(t.Context(), time.Minute) == nil {
		t.Error("any page passes for pprof's index")
	}
}

var garbage atomic.Pointer[[1 << 20]byte]

// queueUp keeps ten goroutines taking turns at a lock, so that nine are waiting.
func queueUp(ctx context.Context, t *testing.T) func() LoadCounts {
	var mu sync.Mutex
	var taken atomic.Uint64
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for range 10 {
		running.Go(func() {
			for ctx.Err() == nil {
				mu.Lock()
				garbage.Store(new([1 << 20]byte))
				time.Sleep(30 * time.Millisecond)
				taken.Add(1)
				mu.Unlock()
			}
		})
	}
	return func() LoadCounts { return LoadCounts{Answered: taken.Load()} }
}

func mentions(stack evidence.Stack, function string) bool {
	return slices.ContainsFunc(stack, func(f evidence.Frame) bool { return strings.Contains(f.Func, function) })
}

func atTheLock(a *evidence.Activity) (goroutines float64) {
	for _, s := range a.Spans {
		if s.State == evidence.Waiting && mentions(s.Stack, "queueUp") && mentions(s.Stack, "(*Mutex).Lock") {
			goroutines += s.Goroutines
		}
	}
	return goroutines
}

func record(t *testing.T, source *pprof.Client) *Recording {
	loaded, unload := context.WithCancel(t.Context())
	r := Subject{Pprof: source, PID: os.Getpid()}.Begin(t.Context(), queueUp(loaded, t))
	r.Watch(t.Context(), time.Second, Traffic{}, time.Now())
	unload()
	r.Stop()
	r.End(t.Context())
	return r
}

func TestRecordingOfAKnownQueue(t *testing.T) {
	r := record(t, serveSelf(t, nil))
	o, warnings := r.Observation(t.Context())
	if len(warnings) > 0 || !o.Activity.Traced || o.Activity.Procs == 0 || o.Memory == nil || o.CPU == nil {
		t.Fatalf("%+v, %q", o, warnings)
	}
	// A seventh of this is waits that began before the trace.
	if n := atTheLock(o.Activity); n < 8.3 || n > 9.1 {
		t.Errorf("%g goroutines wait at the lock, want 9", n)
	}
	if !slices.ContainsFunc(o.Activity.Handoffs, func(h evidence.Handoff) bool {
		return mentions(h.Waker, "(*Mutex).Unlock") && h.Goroutines > 5
	}) {
		t.Errorf("the unlock is not seen to end those waits: %v", o.Activity.Handoffs)
	}
	var allocated float64
	for _, s := range o.Allocated {
		if mentions(s.Stack, "queueUp") {
			allocated += s.Value
		}
	}
	if allocated < 0.5e6 || allocated > 2e6 {
		t.Errorf("%g bytes a turn, want about a megabyte", allocated)
	}

	dir := t.TempDir()
	for name, data := range r.Files() {
		if err := os.WriteFile(filepath.Join(dir, "x-"+name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	saved, err := Saved(dir, "x-")
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := saved.Observation(t.Context()); !reflect.DeepEqual(again, o) {
		t.Error("the saved recording reads differently")
	}
}

func TestUnknownTraceAndBusyProfilerGiveAPartialObservation(t *testing.T) {
	o, warnings := record(t, serveSelf(t, map[string]http.HandlerFunc{
		"trace": says("go 1.99 trace\x00\x00\x00 and more"),
		"profile": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Go-Pprof", "1")
			w.WriteHeader(http.StatusInternalServerError)
		},
	})).Observation(t.Context())
	if all := strings.Join(warnings, "\n"); len(warnings) != 2 || !strings.Contains(all, "newer than this brunt") ||
		!strings.Contains(all, "another profiler") {
		t.Errorf("warnings: %q", warnings)
	}
	if n := atTheLock(o.Activity); o.Activity.Traced || n < 7.5 || n > 10 {
		t.Errorf("%g goroutines wait at the lock, want 9", n)
	}
}

func shortTrace(t testing.TB) []byte {
	var data bytes.Buffer
	if err := runtimetrace.Start(&data); err != nil {
		t.Fatal(err)
	}
	time.Sleep(time.Millisecond)
	runtimetrace.Stop()
	return data.Bytes()
}

func TestDamagedTracesAreErrors(t *testing.T) {
	whole, r := shortTrace(t), rand.New(rand.NewPCG(1, 1))
	failures := 0
	for range 200 {
		damaged := slices.Clone(whole[:1+r.IntN(len(whole))])
		damaged[r.IntN(len(damaged))] = byte(r.Uint32())
		if _, err := trace.Parse(context.Background(), damaged); err != nil {
			failures++
		}
	}
	if failures < 150 {
		t.Errorf("only %d of 200 were noticed", failures)
	}
}

func TestQueueThatOutlastsTheTrace(t *testing.T) {
	turns := make(chan struct{})
	var queued sync.WaitGroup
	defer queued.Wait()
	defer close(turns)
	join := func() { queued.Go(func() { <-turns }) }
	waiting := func() int {
		dump := make([]byte, 1<<20)
		return strings.Count(string(dump[:runtime.Stack(dump, true)]), "[chan receive]:\ngithub.com/brunt-dev/brunt/internal/collect.TestQueueThatOutlasts")
	}
	awaitQueue := func() {
		for waiting() < 50 {
			time.Sleep(time.Millisecond)
		}
	}
	for range 50 {
		join()
	}
	awaitQueue()
	var data bytes.Buffer
	runtimetrace.Start(&data)
	for range 20 {
		turns <- struct{}{}
		join()
	}
	awaitQueue()
	runtimetrace.Stop()
	a, err := trace.Parse(t.Context(), data.Bytes())
	if err != nil || !slices.ContainsFunc(a.Handoffs, func(h evidence.Handoff) bool {
		return mentions(h.Waiter, "chanrecv") && mentions(h.Waker, "TestQueueThatOutlasts")
	}) {
		t.Errorf("%+v, %v", a.Handoffs, err)
	}
}
func TestACPUProfileWithNoDurationGetsAWarning(t *testing.T) {
	var data bytes.Buffer
	(&profile.Profile{SampleType: []*profile.ValueType{{Type: "cpu", Unit: "nanoseconds"}}}).Write(&data)
	r := &Recording{files: map[string][]byte{cpuFile: data.Bytes()}}
	if _, warnings := r.Observation(t.Context()); len(warnings) != 1 || !strings.HasSuffix(warnings[0], "how long it ran") {
		t.Error(warnings)
	}
}
