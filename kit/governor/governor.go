// Package governor keeps garbage collection cheap, within the memory that the
// service really has.
//
//	g := governor.Start(governor.Options{})
//	defer g.Stop()
//
// It sets GOMEMLIMIT from the container's limit, less what isn't Go's. It raises
// GOGC while collection costs CPU, and lowers it again, and gives memory back,
// once the service is quiet. A GOGC or GOMEMLIMIT that someone else has set,
// before or after Start, is left alone. Start one in a process, in main.
package governor

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

// Options configures a Governor. A zero field takes its default.
type Options struct {
	// Budget is the most memory that the process may use, in bytes; by default its cgroup's
	// limit, which also caps it. With neither that nor a GOMEMLIMIT, the heap gets at most 256 MiB
	// more than it would have had (on Linux, at most an eighth of the RAM), and there is never any pressure.
	Budget int64
	// Quiet is how long collection must stay cheap before memory is given back; by default 30 s.
	// It doubles, up to 16 times, when the load comes back soon after that.
	Quiet time.Duration
	// OnPressure is told when Pressure changes, on the governor's goroutine or within Start. It must not call Stop.
	OnPressure func(bool)
}

const interval = 100 * time.Millisecond

// Governor is safe for concurrent use.
type Governor struct {
	options       Options
	pressure      atomic.Bool
	stop, stopped chan struct{}
	stopOnce      func()

	// Only the goroutine has these.
	gauges         *gauges
	policy         policy
	percent, limit setting

	mu    sync.Mutex
	stats Stats // guarded by mu
}

// setting is one of the runtime's, which is ours for as long as it has the value that we left.
type setting struct {
	original, left int64
	users          bool
	set            func(int64)
}

func (s *setting) ours(value int64) bool { return !s.users && value == s.left }

func (s *setting) change(from, to int64) {
	if s.ours(from) && to != from {
		s.set(to)
		s.left = to
	}
}

// Start takes its first step before it returns, and then one every 100 ms on a goroutine.
func Start(o Options) *Governor {
	if o.Quiet <= 0 {
		o.Quiet = 30 * time.Second
	}
	g := &Governor{
		options: o,
		stop:    make(chan struct{}),
		stopped: make(chan struct{}),
		gauges:  newGauges(o),
		policy:  newPolicy(o),
	}
	first := g.gauges.read()
	g.percent = setting{
		first.percent, first.percent, os.Getenv("GOGC") != "" || first.percent != usualPercent,
		func(v int64) { debug.SetGCPercent(int(v)) },
	}
	g.limit = setting{
		first.limit, first.limit, os.Getenv("GOMEMLIMIT") != "" || first.limit != noLimit,
		func(v int64) { debug.SetMemoryLimit(v) },
	}
	g.step()
	unregister := probe.RegisterGuard("governor", g.report)
	g.stopOnce = sync.OnceFunc(func() {
		close(g.stop)
		<-g.stopped
		unregister()
	})
	go g.run()
	return g
}

func (g *Governor) run() {
	defer close(g.stopped)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			g.step()
		case <-g.stop:
			last := g.gauges.read()
			g.percent.change(last.percent, g.percent.original)
			g.limit.change(last.limit, g.limit.original)
			g.setPressure(false)
			return
		}
	}
}

func (g *Governor) step() {
	r := g.gauges.read()
	d := g.policy.decide(r, g.percent.ours(r.percent), g.limit.ours(r.limit))
	g.limit.change(r.limit, d.limit)
	g.percent.change(r.percent, d.percent)
	g.mu.Lock()
	g.stats = Stats{
		Budget:  int64(d.budget),
		Limit:   d.limit,
		Percent: d.percent,
		Live:    int64(r.live),
		Foreign: int64(g.policy.foreign),
		Cost:    g.policy.cost,
	}
	g.mu.Unlock()
	g.setPressure(d.pressure)
	if d.release {
		debug.FreeOSMemory()
	} else if d.collect {
		runtime.GC()
	}
}

func (g *Governor) setPressure(on bool) {
	if g.pressure.Swap(on) != on && g.options.OnPressure != nil {
		g.options.OnPressure(on)
	}
}

// Stop puts back the settings that it changed, and ends the goroutine. It may be called again.
func (g *Governor) Stop() { g.stopOnce() }

// Pressure is true from when live memory passes 90% of the limit until it is under 80%, and
// while a fragmented heap leaves the collector next to no room. The
// service should then take on less, or collection will eat its CPU. It is one atomic load,
// so it can be a limiter's Options.Pressure.
func (g *Governor) Pressure() bool { return g.pressure.Load() }

// Stats is a governor's last step. Sizes are in bytes.
type Stats struct {
	Budget  int64   // zero if none is known
	Limit   int64   // GOMEMLIMIT, whoever set it; math.MaxInt64 for none
	Percent int64   // GOGC, likewise; -1 for off
	Live    int64   // in the heap, at the last collection
	Foreign int64   // the part of the budget that is used by memory outside Go
	Cost    float64 // the collector's share of the CPU in use, over its last cycles
}

// Stats may be called at any time.
func (g *Governor) Stats() Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stats
}

func (g *Governor) report() probe.Guard {
	s, state := g.Stats(), "no pressure"
	if g.Pressure() {
		state = "under pressure"
	}
	return probe.Guard{
		State: state,
		Figures: map[string]float64{
			"gogc":          float64(s.Percent),
			"budget_bytes":  float64(s.Budget),
			"live_bytes":    float64(s.Live),
			"foreign_bytes": float64(s.Foreign),
		},
	}
}
