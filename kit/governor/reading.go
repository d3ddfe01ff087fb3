package governor

import (
	"runtime/metrics"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

// reading is the process at one moment. Sizes are in bytes.
type reading struct {
	at             time.Duration
	percent, limit int64
	kernel         probe.Memory
	machine        float64 // its RAM; zero if that is not known

	mapped     float64 // all that the runtime has, and that the limit applies to
	overhead   float64 // the part of that which no collection frees: stacks and the runtime's own
	live, goal float64
	roots      float64 // which GOGC is a percentage of too

	// These advance only at the end of a collection.
	cycles                  float64
	collecting, user, total float64 // CPU-seconds; total has the idle ones
	procs                   float64
}

// unlimitedInterval is how often the kernel is asked while there is no budget. Its figures then serve only to notice a
// new limit, and reading them takes a dozen files, during which a busy service has one processor less.
const unlimitedInterval = 2 * time.Second

// gauges takes readings. It is for one goroutine.
type gauges struct {
	began   time.Time
	machine float64
	samples []metrics.Sample

	hasBudget  bool // stays true once a limit has been seen
	readKernel func() probe.Memory
	kernel     probe.Memory
	kernelDue  time.Duration
}

var gaugeNames = []string{
	"/gc/gogc:percent",
	"/gc/gomemlimit:bytes",
	"/gc/cycles/total:gc-cycles",
	"/gc/heap/goal:bytes",
	"/gc/heap/live:bytes",
	"/gc/scan/globals:bytes",
	"/gc/scan/stack:bytes",
	"/memory/classes/total:bytes",
	"/memory/classes/heap/free:bytes",
	"/memory/classes/heap/objects:bytes",
	"/memory/classes/heap/released:bytes",
	"/memory/classes/heap/unused:bytes",
	"/cpu/classes/gc/mark/idle:cpu-seconds",
	"/cpu/classes/gc/total:cpu-seconds",
	"/cpu/classes/total:cpu-seconds",
	"/cpu/classes/user:cpu-seconds",
	"/sched/gomaxprocs:threads",
}

func newGauges(o Options) *gauges {
	g := &gauges{began: time.Now(), machine: machineMemory(), hasBudget: o.Budget > 0, readKernel: probe.ReadMemory}
	for _, name := range gaugeNames {
		g.samples = append(g.samples, metrics.Sample{Name: name})
	}
	return g
}

func (g *gauges) read() reading {
	metrics.Read(g.samples)
	values := make(map[string]float64, len(g.samples))
	for _, s := range g.samples {
		switch s.Value.Kind() {
		case metrics.KindUint64:
			values[s.Name] = float64(s.Value.Uint64())
		case metrics.KindFloat64:
			values[s.Name] = s.Value.Float64()
		}
	}
	heap := func(class string) float64 { return values["/memory/classes/heap/"+class+":bytes"] }
	cpu := func(class string) float64 { return values["/cpu/classes/"+class+":cpu-seconds"] }
	mapped := values["/memory/classes/total:bytes"] - heap("released")
	now := time.Since(g.began)
	return reading{
		at: now,
		// A float64 can't hold every value of these two.
		percent: int64(g.samples[0].Value.Uint64()),
		limit:   int64(g.samples[1].Value.Uint64()),
		kernel:  g.kernelAt(now),
		machine: g.machine,

		mapped:   mapped,
		overhead: mapped - heap("objects") - heap("free") - heap("unused"),
		live:     values["/gc/heap/live:bytes"],
		goal:     values["/gc/heap/goal:bytes"],
		roots:    values["/gc/scan/stack:bytes"] + values["/gc/scan/globals:bytes"],

		cycles: values["/gc/cycles/total:gc-cycles"],
		// Marking on a processor that had nothing else to do costs nobody.
		collecting: cpu("gc/total") - cpu("gc/mark/idle"),
		user:       cpu("user"),
		total:      cpu("total"),
		procs:      values["/sched/gomaxprocs:threads"],
	}
}

// kernelAt returns the kernel's figures, which are fresh whenever there is a budget to keep.
func (g *gauges) kernelAt(now time.Duration) probe.Memory {
	if !g.hasBudget && now < g.kernelDue {
		return g.kernel
	}
	// With no descriptor to spare, some files or all can't be read. That must not lift the limit in an overload, so a
	// figure counts as gone only once unlimitedInterval has passed since the last good reading.
	fresh := g.readKernel()
	lacksLimit := fresh.LimitBytes == 0 && g.kernel.LimitBytes > 0
	lacksGroup := fresh.GroupBytes == 0 && g.kernel.GroupBytes > 0
	isDoubtful := (lacksLimit || lacksGroup) && now < g.kernelDue
	if fresh.OwnBytes > 0 && !isDoubtful {
		g.kernel = fresh
		g.kernelDue = now + unlimitedInterval
		g.hasBudget = g.hasBudget || fresh.LimitBytes > 0
	}
	return g.kernel
}
