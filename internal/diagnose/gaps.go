package diagnose

import (
	"slices"
	"strings"
)

// Gap is checks that could not run, and what would let them.
type Gap struct {
	Checks []string `json:"checks"` // finding ids
	Needs  string   `json:"needs"`
}

// gaps leaves out what was found all the same, by lesser signs.
func (c *evidenceCase) gaps(found []Finding) (gaps []Gap) {
	o := c.Loaded
	var listed []string
	for _, f := range found {
		listed = append(listed, f.ID)
	}
	add := func(missing bool, ids, needs string) {
		checks := slices.DeleteFunc(strings.Fields(ids), func(id string) bool { return slices.Contains(listed, id) })
		if missing && len(checks) > 0 {
			gaps, listed = append(gaps, Gap{checks, needs}), append(listed, checks...)
		}
	}
	const (
		ofCPU    = "serialization repeated-setup tls-handshakes cpu-hotspot alloc-churn "
		ofTrace  = "concurrency-cap slow-consumer fsync-per-write connection-churn n-plus-one cache-stampede "
		ofWaits  = "lock-contention io-under-lock sync-logging thread-pileup connection-leak "
		ofPools  = "pool-too-small slow-dependency "
		ofGC     = "gc-too-frequent gc-forced memory-limit-thrash heap-scan "
		ofLeaks  = "memory-leak goroutine-leak fd-leak connection-leak "
		pprofWay = "--build PKG, or net/http/pprof in the service and --pprof"
	)
	add(o.Passive, ofLeaks, "load and a cool-down: brunt run")
	waits, collector := ofWaits, ""
	if len(o.Pools) == 0 {
		waits += ofPools
	}
	if o.Memory == nil || o.CPU == nil && o.Memory.CollectorCores == 0 && o.Memory.CyclesPerSecond > 0 {
		collector = ofGC
	}
	if o.CPU == nil && o.Activity == nil && o.Live == nil {
		if o.Kept == nil || o.Kept.Goroutines == nil {
			waits += "goroutine-leak "
		}
		add(true, ofCPU+collector+"heap-scan memory-leak "+waits+ofTrace, "a Go service's profiles: "+pprofWay)
	}
	add(o.CPU == nil, ofCPU+collector, "a CPU profile")
	add(o.Activity == nil, waits+ofTrace, "an execution trace")
	add(o.Activity != nil && !o.Activity.Traced, ofTrace, "an execution trace that this brunt can read")
	add(o.Allocated == nil, "alloc-churn memory-leak", "a heap profile from before, and one from after")
	add(o.Memory == nil, ofGC, "the collector's figures, from a live process")
	add(o.Process == nil, "cpu-throttled fd-leak fd-limit accept-backlog", "the kernel's figures: --pid N, --build PKG or kit/probe")
	add(o.Process != nil && o.Process.FromMetrics, "cpu-throttled accept-backlog", "the kernel's figures: --pid N or kit/probe")
	add(o.Passive && !c.Strained, "slow-dependency cache-stampede fsync-per-write accept-backlog", "to know that the service is too slow now: --strained")
	return gaps
}
