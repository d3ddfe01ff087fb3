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

type gauges struct {
	began   time.Time
	machine float64
	samples []metrics.Sample
}

var gaugeNames = []string{
	"/gc/gogc:percent", "/gc/gomemlimit:bytes",
	"/memory/classes/total:bytes", "/memory/classes/heap/released:bytes", "/memory/classes/heap/objects:bytes", "/memory/classes/heap/free:bytes", "/memory/classes/heap/unused:bytes",
	"/gc/heap/live:bytes", "/gc/heap/goal:bytes", "/gc/scan/stack:bytes", "/gc/scan/globals:bytes", "/gc/cycles/total:gc-cycles", "/sched/gomaxprocs:threads",
	"/cpu/classes/gc/total:cpu-seconds", "/cpu/classes/gc/mark/idle:cpu-seconds", "/cpu/classes/user:cpu-seconds", "/cpu/classes/total:cpu-seconds",
}

func newGauges() gauges {
	g := gauges{began: time.Now(), machine: machineMemory()}
	for _, name := range gaugeNames {
		g.samples = append(g.samples, metrics.Sample{Name: name})
	}
	return g
}

func (g gauges) read() reading {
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
	mapped := values["/memory/classes/total:bytes"] - heap("released")
	return reading{
		at: time.Since(g.began), percent: int64(g.samples[0].Value.Uint64()), limit: int64(g.samples[1].Value.Uint64()), kernel: probe.ReadMemory(),
		machine: g.machine,
		mapped:  mapped, overhead: mapped - heap("objects") - heap("free") - heap("unused"),
		live: values["/gc/heap/live:bytes"], goal: values["/gc/heap/goal:bytes"], roots: values["/gc/scan/stack:bytes"] + values["/gc/scan/globals:bytes"],
		cycles: values["/gc/cycles/total:gc-cycles"], procs: values["/sched/gomaxprocs:threads"],
		// Marking on a processor that had nothing else to do costs nobody.
		collecting: values["/cpu/classes/gc/total:cpu-seconds"] - values["/cpu/classes/gc/mark/idle:cpu-seconds"],
		user:       values["/cpu/classes/user:cpu-seconds"], total: values["/cpu/classes/total:cpu-seconds"],
	}
}
