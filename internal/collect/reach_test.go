package collect

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	httppprof "net/http/pprof"
	"os"
	"path/filepath"
	"runtime"
	runtimepprof "runtime/pprof"
	runtimetrace "runtime/trace"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/collect/prometheus"
	"github.com/brunt-dev/brunt/internal/collect/trace"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/kit/probe"
)

// dropping breaks off the first so many fetches of a page, as a tunnel that drops does.
func dropping(times int32, page http.Handler) http.HandlerFunc {
	var dropped atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) {
		if dropped.Add(1) <= times {
			panic(http.ErrAbortHandler)
		}
		page.ServeHTTP(w, r)
	}
}

func TestDroppedTunnel(t *testing.T) {
	for _, timeLeft := range []time.Duration{time.Minute, 0} {
		source := serveSelf(t, map[string]http.HandlerFunc{
			"heap": dropping(2, httppprof.Handler("heap")), "profile": dropping(1, http.HandlerFunc(httppprof.Profile)), "": dropping(2, http.HandlerFunc(httppprof.Index)),
		})
		source.Access.Reconnect = time.Minute
		r := Subject{Pprof: source}.Begin(t.Context(), func() LoadCounts { return LoadCounts{} })
		r.Watch(t.Context(), time.Second, Traffic{}, time.Now().Add(timeLeft))
		o, warnings := r.Observation(t.Context())
		if whole := timeLeft > 0; (o.CPU != nil) != whole || (len(warnings) == 0) != whole ||
			r.Interrupted(t.Context()) == whole || r.StatsBefore.NextGC == 0 {
			t.Errorf("with %s left: %d samples, %q", timeLeft, len(o.CPU), warnings)
		}
	}
}

func TestRecordForcesNoCollection(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	o, warnings := Subject{Pprof: serveSelf(t, nil)}.Record(t.Context(), time.Second).Observation(t.Context())
	runtime.ReadMemStats(&after)
	if after.NumForcedGC != before.NumForcedGC || !o.Passive || o.Retained != nil || o.Memory == nil ||
		o.Memory.ForcedPerSecond != 0 || len(warnings) > 0 {
		t.Errorf("%d forced; %+v; %q", after.NumForcedGC-before.NumForcedGC, o.Memory, warnings)
	}
}

func TestRestartIsNoticed(t *testing.T) {
	var started atomic.Int64
	started.Store(1_700_000_000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "process_cpu_seconds_total 1\nprocess_start_time_seconds %d.4\n", started.Load())
	}))
	defer server.Close()
	page, _ := prometheus.New(server.URL, pages.Access{})
	restarted := Subject{Metrics: page}.Remember(t.Context())
	started.Add(1)
	if restarted(t.Context()) {
		t.Error("rounding was taken for a restart")
	}
	started.Add(60)
	if !restarted(t.Context()) {
		t.Error("it was not noticed")
	}
}

func TestLabelledRequests(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /slow/{id}", func(http.ResponseWriter, *http.Request) { time.Sleep(300 * time.Millisecond) })
	mux.HandleFunc("GET /quick", func(http.ResponseWriter, *http.Request) {})
	var data bytes.Buffer
	if err := runtimetrace.Start(&data); err != nil {
		t.Fatal(err)
	}
	for i, path := range []string{"/quick", "/slow/7", "/quick", "/quick", "/quick", "/quick", "/quick"} {
		r := httptest.NewRequest("GET", path, nil)
		r.Header.Set("traceparent", fmt.Sprintf("00-%032x-00f067aa0ba902b7-01", i+1))
		probe.Middleware(mux).ServeHTTP(httptest.NewRecorder(), r)
	}
	runtimetrace.Stop()
	a, err := trace.Parse(t.Context(), data.Bytes())
	if err != nil || len(a.Routes) != 2 || len(a.Slowest) != 5 {
		t.Fatalf("%+v, %v", a, err)
	}
	if quick, slow := a.Routes[0], a.Routes[1]; slow.Name != "GET /slow/{id}" || slow.Seconds < 0.3 ||
		int(quick.PerSecond/slow.PerSecond+0.5) != 6 {
		t.Errorf("%+v", a.Routes)
	}
	slowest := a.Slowest[0]
	if slowest.TraceID != fmt.Sprintf("%032x", 2) || !slices.ContainsFunc(slowest.Spans, func(s evidence.Span) bool {
		return s.Reason == "sleep" && s.Goroutines*slowest.Seconds > 0.29
	}) {
		t.Errorf("%+v", slowest)
	}
}

func TestFromFiles(t *testing.T) {
	dir := t.TempDir()
	save := func(name string, data []byte) string {
		os.WriteFile(filepath.Join(dir, name), data, 0o600)
		return filepath.Join(dir, name)
	}
	profile := func(name string) []byte {
		var data bytes.Buffer
		runtimepprof.Lookup(name).WriteTo(&data, 0)
		return data.Bytes()
	}
	zipped := func(data []byte) []byte {
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		zip.Write(data)
		zip.Close()
		return packed.Bytes()
	}
	runtime.GC()
	earlier := save("earlier", profile("heap"))
	for range 20 {
		garbage.Store(new([1 << 20]byte))
	}
	time.Sleep(2 * time.Millisecond)
	runtime.GC()
	later, goroutines := save("later", profile("heap")), save("g", profile("goroutine"))

	for _, heaps := range [][]string{{earlier, later}, {later, earlier}} {
		r, err := FromFiles(append(heaps, goroutines, save("t.gz", zipped(shortTrace(t)))))
		if err != nil {
			t.Fatal(err)
		}
		if o, warnings := r.Observation(t.Context()); evidence.Sum(o.Allocated)*float64(r.Requests) < 10<<20 ||
			!o.Activity.Traced || evidence.Sum(o.Goroutines) == 0 || warnings != nil {
			t.Errorf("%g bytes; %q", evidence.Sum(o.Allocated)*float64(r.Requests), warnings)
		}
	}
	for want, data := range map[string][]byte{
		"cut short": profile("heap")[:100], "larger than the limit": zipped(make([]byte, pprof.MaxUnzipped+1)), "not a pprof profile": []byte("<html>"), "empty": nil,
		"newer than this brunt": []byte("go 1.99 trace\x00\x00\x00 and more"), "text form": []byte("goroutine 1 [running]:"), "UTF-16": []byte("\xff\xfe\x1f\x00"), "not a CPU, heap": profile("mutex"),
	} {
		bad := save("bad", data)
		if _, err := FromFiles([]string{bad}); err == nil || !strings.Contains(err.Error(), want) ||
			!strings.Contains(err.Error(), bad) {
			t.Errorf("alone: %v, want %s", err, want)
		}
		if r, err := FromFiles([]string{bad, goroutines}); err != nil || len(r.warnings) != 1 {
			t.Errorf("%s, beside a good one: %v", want, err)
		}
	}
	if _, err := FromFiles([]string{goroutines, goroutines}); err == nil {
		t.Error("one of two goroutine profiles was dropped without a word")
	}
}

func TestSocketSourceSendsItsHeaders(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer word" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		httppprof.Index(w, r)
	})}
	go server.Serve(listener)
	defer server.Close()
	source, _ := pprof.New("unix:"+socket, pages.Access{Header: http.Header{"Authorization": {"Bearer word"}}})
	if err := source.Check(t.Context(), time.Minute); err != nil {
		t.Error(err)
	}
}

func TestSocketSourcesAreNamedByTheirPaths(t *testing.T) {
	for _, address := range []string{"unix:api/probe.sock", "unix:db/probe.sock"} {
		source, _ := pprof.New(address, pages.Access{})
		if name := (Subject{Pprof: source}).String(); name != address || source.String() != address {
			t.Errorf("%s is named %s and %s", address, name, source)
		}
	}
}
