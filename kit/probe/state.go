package probe

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

var started = time.Now()

// State is what /debug/brunt/state returns, as JSON. Within a Format, fields are only added.
type State struct {
	Format  int                  `json:"format"`
	Started time.Time            `json:"started"` // changes when the service restarts
	Go      string               `json:"go"`
	Metrics map[string]float64   `json:"metrics"` // runtime/metrics, but for its histograms
	Pools   map[string]PoolStats `json:"pools"`
	Knobs   map[string]int64     `json:"knobs"`
	Guards  map[string]Guard     `json:"guards,omitempty"`
	Process *Process             `json:"process,omitempty"` // nil where there is no /proc

	// Module is the path of the main module, if the binary records one.
	Module string `json:"module,omitempty"`
	// Borrowed is a sample of the database/sql connections that have been in use for over 500 ms, the
	// oldest first. It has at most 32 entries, and only in a service that `brunt --build` compiled.
	Borrowed []Borrowed `json:"borrowed,omitempty"`
}

// Borrowed is a connection that was taken from a pool and has not been given back.
type Borrowed struct {
	Pool    string  `json:"pool"`    // a key of State.Pools
	Seconds float64 `json:"seconds"` // since it was taken
	Stack   []Frame `json:"stack"`   // the stack of the call that took it, the innermost frame first
}

// Frame is one call in a stack.
type Frame struct {
	Func string `json:"func"`
	File string `json:"file"`
	Line int    `json:"line"`
}

var mainModule = sync.OnceValue(func() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	return info.Main.Path
})

func serveState(w http.ResponseWriter, query url.Values) {
	// Each processor's allocations are counted only at a collection, or at this call.
	if query.Has("exact") {
		runtime.ReadMemStats(new(runtime.MemStats))
	}
	state := State{
		Format: 1, Started: started, Go: runtime.Version(), Module: mainModule(),
		Pools: map[string]PoolStats{}, Knobs: map[string]int64{}, Guards: map[string]Guard{},
	}
	for name, stats := range pools.all() {
		state.Pools[name] = (*stats)()
	}
	if !query.Has("pools") {
		state.addProcess()
	}
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(state)
}

// addProcess adds all but the pools, which takes far longer.
func (state *State) addProcess() {
	state.Metrics = readMetrics()
	for name, report := range guards.all() {
		state.Guards[name] = (*report)()
	}
	for name, k := range knobs.all() {
		state.Knobs[name] = k.value()
	}
	state.Process, _ = ReadProcess(os.Getpid())
}

func readMetrics() map[string]float64 {
	var samples []metrics.Sample
	for _, d := range metrics.All() {
		if d.Kind == metrics.KindUint64 || d.Kind == metrics.KindFloat64 {
			samples = append(samples, metrics.Sample{Name: d.Name})
		}
	}
	metrics.Read(samples)
	values := make(map[string]float64, len(samples))
	for _, s := range samples {
		if s.Value.Kind() == metrics.KindUint64 {
			values[s.Name] = float64(s.Value.Uint64())
		} else {
			values[s.Name] = s.Value.Float64()
		}
	}
	return values
}
