package probe

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"sync"
	"sync/atomic"
	"time"
)

// watchers counts the CPU profiles and traces under way, for Middleware.
var watchers atomic.Int32

// serveProfile answers as net/http/pprof does, so that `go tool pprof` works
// too. Importing that package would publish the profiles on the default mux.
func serveProfile(w http.ResponseWriter, r *http.Request, name string) {
	w.Header().Set("Content-Type", "application/octet-stream")
	switch profile := pprof.Lookup(name); {
	case name == "":
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprint(w, "profile?seconds=30\ntrace?seconds=1\nmutex?seconds=5\nblock?seconds=5\nheap?debug=1\ngoroutine?debug=1\n../brunt/state\n")
	case name == "profile":
		serveFor(w, r, 30*time.Second, pprof.StartCPUProfile, pprof.StopCPUProfile)
	case name == "trace":
		serveFor(w, r, time.Second, trace.Start, trace.Stop)
	case name == "mutex":
		serveFor(w, r, 5*time.Second, mutexSampling.start, func() { mutexSampling.stop(); profile.WriteTo(w, 0) })
	case name == "block":
		serveFor(w, r, 5*time.Second, blockSampling.start, func() { blockSampling.stop(); profile.WriteTo(w, 0) })
	case profile == nil:
		http.NotFound(w, r)
	default:
		if name == "heap" && r.URL.Query().Get("gc") == "1" {
			runtime.GC()
		}
		// There is no debug=2: it stops the world for as long as it takes to print.
		debug := 0
		if text := r.URL.Query().Get("debug"); text != "" && text != "0" {
			debug = 1
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		}
		profile.WriteTo(w, debug)
	}
}

// serveFor keeps something on for the window, or until the client has gone.
func serveFor(
	w http.ResponseWriter, r *http.Request, byDefault time.Duration, start func(io.Writer) error, stop func(),
) {
	d, ok := window(w, r, byDefault)
	if !ok {
		return
	}
	// This also keeps a client that stops reading from holding the profiler.
	http.NewResponseController(w).SetWriteDeadline(time.Now().Add(d + time.Minute))
	if err := start(w); err != nil {
		w.Header().Set("X-Go-Pprof", "1")
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	watchers.Add(1)
	timer := time.NewTimer(d)
	select {
	case <-timer.C:
	case <-r.Context().Done():
		timer.Stop()
	}
	watchers.Add(-1)
	stop()
}

// sampling switches on a kind of profiling that is off by default, for as long
// as anyone is asking, unless the service has it on itself.
type sampling struct {
	isOn func() bool
	set  func(on bool)

	mu     sync.Mutex
	askers int  // guarded by mu
	ours   bool // guarded by mu; whether it was we who switched it on
}

var (
	mutexSampling = &sampling{
		isOn: func() bool { return runtime.SetMutexProfileFraction(-1) > 0 },
		set:  func(on bool) { runtime.SetMutexProfileFraction(rateIf(on, 10)) },
	}
	// The rate can't be read. Records that were there before our first use are the sign.
	blockSampling = &sampling{
		isOn: sync.OnceValue(func() bool { return pprof.Lookup("block").Count() > 0 }),
		set:  func(on bool) { runtime.SetBlockProfileRate(rateIf(on, int(100*time.Microsecond))) },
	}
)

func (s *sampling) start(io.Writer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.askers++
	if s.askers == 1 {
		s.ours = !s.isOn()
		if s.ours {
			s.set(true)
		}
	}
	return nil
}

func (s *sampling) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.askers--
	if s.askers == 0 && s.ours {
		s.set(false)
	}
}

// rateIf returns the sampling rate of a profile that is on, and zero for one that is off.
func rateIf(on bool, rate int) int {
	if on {
		return rate
	}
	return 0
}
