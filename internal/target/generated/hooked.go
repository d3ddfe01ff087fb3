//go:build ignore

// This file joins the probe in a service that is built with hooks.

package probe

import (
	"brunthook"
	"bytes"
	"database/sql"
	"encoding/json"
	"net/http"
	"os"
	"runtime"
	"sync"
	"time"
)

const (
	minBorrowedAge = 500 * time.Millisecond
	maxBorrowed    = 32
)

// hookedPages adds what the hooks know to the pages of this probe, or of the service's own.
type hookedPages struct {
	pages http.Handler

	mu       sync.Mutex
	reported map[*brunthook.Pool]reportedPool // guarded by mu
}

type reportedPool struct {
	name       string
	unregister func()
}

func withHooks(pages http.Handler) http.Handler {
	return &hookedPages{pages: pages, reported: map[*brunthook.Pool]reportedPool{}}
}

func (h *hookedPages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, isKnob := knobName(r)
	switch {
	case r.URL.Path == "/debug/brunt/state":
		state := h.state(r.URL.RawQuery)
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(state)
		return
	case r.URL.Path == "/debug/pprof/trace":
		go h.state("") // settles the pools' names; a service that is stuck there must still be traced
		disable := brunthook.Enable()
		defer disable()
	case isKnob:
		h.state("") // which registers the pools' knobs
	}
	h.pages.ServeHTTP(w, r)
}

func (h *hookedPages) state(query string) State {
	h.mu.Lock()
	defer h.mu.Unlock()
	var state State
	if servicePages == nil {
		h.report(brunthook.Unreported(nil))
		state = h.readPage(query)
	} else {
		state = h.mergeServiceState(query)
	}
	state.Borrowed = borrowed()
	return state
}

// mergeServiceState adds to the state of the service's own probe, which may be of an older version.
func (h *hookedPages) mergeServiceState(query string) State {
	var state State
	brunthook.WithTags(func() { state = h.readPage(query) })
	tags := map[string]int64{}
	for name, stats := range state.Pools {
		stats.Discarded, tags[name] = brunthook.SplitTags(stats.Discarded)
		state.Pools[name] = stats
	}
	h.report(brunthook.Unreported(tags))
	for name, stats := range pools.all() {
		state.Pools[name] = (*stats)()
	}
	for name, k := range knobs.all() {
		if _, exists := state.Knobs[name]; !exists {
			state.Knobs[name] = k.value()
		}
	}
	state.Module = mainModule()
	if state.Process != nil && state.Process.MachineCores == 0 {
		state.Process, _ = ReadProcess(os.Getpid())
	}
	return state
}

func (h *hookedPages) readPage(query string) State {
	state := State{Pools: map[string]PoolStats{}, Knobs: map[string]int64{}}
	request, err := http.NewRequest(http.MethodGet, "/debug/brunt/state?"+query, nil)
	if err == nil {
		var page recorder
		h.pages.ServeHTTP(&page, request)
		json.Unmarshal(page.body.Bytes(), &state)
	}
	return state
}

// report makes these the pools that are registered. It needs h.mu.
func (h *hookedPages) report(open []*brunthook.Pool) {
	names := map[*brunthook.Pool]string{}
	for _, pool := range open {
		names[pool] = pool.Name()
	}
	for pool, reported := range h.reported {
		if names[pool] != reported.name {
			reported.unregister()
			delete(h.reported, pool)
		}
	}
	for pool, name := range names {
		if _, isReported := h.reported[pool]; !isReported {
			limits := &dbLimits{db: pool.DB.(*sql.DB), dbLock: pool.Lock}
			h.reported[pool] = reportedPool{name, limits.register(name)}
		}
	}
}

func borrowed() []Borrowed {
	var all []Borrowed
	for _, b := range brunthook.Borrowings(minBorrowedAge, maxBorrowed) {
		entry := Borrowed{Pool: b.Pool, Seconds: time.Since(b.Since).Seconds()}
		frames := runtime.CallersFrames(b.Callers)
		for more := true; more; {
			var frame runtime.Frame
			frame, more = frames.Next()
			entry.Stack = append(entry.Stack, Frame{Func: frame.Function, File: frame.File, Line: frame.Line})
		}
		all = append(all, entry)
	}
	return all
}

// recorder keeps the body of a response.
type recorder struct{ body bytes.Buffer }

func (*recorder) Header() http.Header           { return http.Header{} }
func (*recorder) WriteHeader(int)               {}
func (r *recorder) Write(p []byte) (int, error) { return r.body.Write(p) }
