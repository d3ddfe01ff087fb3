package diagnose

import (
	"github.com/brunt-dev/brunt/internal/observe"
)

// cpuUse is a CPU profile, in cores, with each sample charged to a cause.
type cpuUse struct {
	samples    []observe.Sample
	total      float64
	collector  float64 // marking and sweeping
	handshakes float64
	onRequests ranking[Site] // the user-space time of request goroutines
	causes     []*cpuCause
	byKey      map[causeKey]*cpuCause
	allocated  float64 // bytes a request
}

// cpuCause is one function of the user's, or one particular thing that it does.
type cpuCause struct {
	causeKey
	computing ranking[Site] // cores, by line
	callees   ranking[string]
	malloc    ranking[Site] // cores spent getting and filling new memory, by line
	allocated ranking[Site] // bytes a request, by line
}

type causeKey struct {
	function string
	format   string // empty unless it is serialization
	decoding bool
	setup    string // what it builds, if that should be built once
	logging  bool
}

func newCPUUse(o *observe.Observation, servers serverSet) (u cpuUse) {
	u.byKey = map[causeKey]*cpuCause{}
	if o.CPU == nil && o.Process != nil && o.Memory != nil && o.Memory.CollectorCores > 0 {
		u.total, u.collector = max(o.Process.Cores, o.Memory.CollectorCores), o.Memory.CollectorCores
	}
	if o.Allocated == nil && o.Memory != nil {
		u.allocated = o.Memory.BytesPerSecond / max(o.Rate, slowestRate)
	}
	for _, s := range o.CPU {
		// Idle marking only fills a processor that nothing else wanted.
		if isObserving(s.Stack) || has(s.Stack, "gcDrainMarkWorkerIdle") {
			continue
		}
		u.samples, u.total = append(u.samples, s), u.total+s.Value
		if has(s.Stack, "runtime.gcBgMarkWorker", "runtime.gcAssistAlloc", "runtime.bgsweep", "runtime.bgscavenge", "runtime.gcStart", "runtime.GC", "runtime/debug.FreeOSMemory", "runtime.deductSweepCredit") {
			u.collector += s.Value
			continue
		}
		if len(s.Stack) > 0 && !has(s.Stack, "syscall.") && servers.serves(observe.Span{Root: s.Stack[len(s.Stack)-1].Func, Stack: s.Stack}) {
			site := siteOf(s.Stack)
			site.Function = closureName.ReplaceAllString(site.Function, "") // a one-line closure is on its caller's line
			u.onRequests.add(site, s.Value)
		}
		if has(s.Stack, "crypto/tls.(*Conn).handshakeContext") {
			u.handshakes += s.Value
			continue
		}
		cause, site := u.causeOf(s.Stack)
		switch beneath := beneathSite(s.Stack); {
		case cause == nil:
		case has(beneath, "runtime.mallocgc", "runtime.growslice", "runtime.makeslice", "runtime.concatstring", "runtime.newobject", "runtime.slicebytetostring", "runtime.stringtoslicebyte", "runtime.gcWriteBarrier", "runtime.wbBufFlush", ".grow"):
			cause.malloc.add(site, s.Value)
		default:
			cause.computing.add(site, s.Value)
			if len(beneath) > 0 && len(beneath) < len(s.Stack) {
				cause.callees.add(beneath[len(beneath)-1].Func, s.Value)
			}
		}
	}
	for _, s := range o.Allocated {
		if isObserving(s.Stack) {
			continue
		}
		u.allocated += s.Value
		if cause, site := u.causeOf(s.Stack); cause != nil {
			cause.allocated.add(site, s.Value)
		}
	}
	return u
}

// causeOf returns nil for work that is the server's or the runtime's.
func (u *cpuUse) causeOf(stack observe.Stack) (*cpuCause, Site) {
	var key causeKey
	var at int
	if key.format, key.decoding, at = serializing(stack); at < 0 && isServing(stack) {
		return nil, Site{}
	}
	if logging(stack) >= 0 {
		key = causeKey{logging: true}
	} else if thing := settingUp(beneathSite(stack)); thing != "" {
		key, at = causeKey{setup: thing}, -1
	}
	site := siteOf(stack[at+1:])
	if key.logging {
		site = loggingSite(stack)
	}
	if key.function = closureName.ReplaceAllString(site.Function, ""); key == (causeKey{}) {
		return nil, site
	}
	if u.byKey[key] == nil {
		u.byKey[key] = &cpuCause{causeKey: key}
		u.causes = append(u.causes, u.byKey[key])
	}
	return u.byKey[key], site
}

// isServing reports whether the stack is moving a request's or a reply's bytes,
// which in a server of the user's own making is at a line of theirs.
func isServing(stack observe.Stack) bool {
	beneath := beneathSite(stack)
	return has(beneath, inbound...) || has(beneath, "net.(*conn).") && logging(stack) < 0 && clientOf(stack) == nil
}

func (u *cpuUse) sum(match func(observe.Stack) bool) (cores float64) {
	for _, s := range u.samples {
		if match(s.Stack) {
			cores += s.Value
		}
	}
	return cores
}

// memoryCost is the cores that c's allocation costs: its own, and its part of the collector's.
func (u *cpuUse) memoryCost(c *cpuCause) float64 {
	if u.allocated == 0 {
		return c.malloc.total
	}
	return c.malloc.total + u.collector*c.allocated.total/u.allocated
}

// overhead is the cores that no cause in the user's code accounts for.
func (u *cpuUse) overhead() float64 {
	rest := u.total
	for _, c := range u.causes {
		rest -= c.computing.total + u.memoryCost(c)
	}
	return max(rest, 0)
}

// utilization is the share of the service's processors that was in use, or zero if unknown.
func (c *evidenceCase) utilization() float64 {
	if a := c.Loaded.Activity; a != nil && a.Procs > 0 {
		return a.Busy / float64(a.Procs)
	}
	if cores := c.cores(); cores > 0 && c.Loaded.Process != nil {
		return (c.Loaded.Process.Cores + c.Loaded.Process.RunQueue) / cores
	}
	return 0
}

// outOfCPU reports whether the service's processors had next to no idle time.
// Other processes may have taken some of it.
func (c *evidenceCase) outOfCPU() bool {
	p := c.Loaded.Process
	return c.utilization() >= 0.85 || c.utilization() >= 0.75 && p != nil && p.Cores+p.RunQueue >= 0.9*c.cores()
}

// starved reports whether the CPU that the service lacks goes mostly to other
// processes. What it does with its own part is then no cause.
func (c *evidenceCase) starved() bool {
	p := c.Loaded.Process
	return p != nil && p.Cores < 0.4*c.cores() && p.RunQueue > max(1.5*p.Cores, 0.3*c.cores())
}

// crowded reports whether the service's cores are all in use, by it and by others such as its database, so that its threads queue for them.
func (c *evidenceCase) crowded() bool {
	p := c.Loaded.Process
	return p != nil && c.cores() > 0 && p.RunQueue >= 0.5*c.cores() && p.Cores+p.RunQueue >= 0.9*c.cores()
}

// cpuBound also takes in a service whose processors idle while the collector
// stops them, or whose requests are simply too long to meet the SLO.
func (c *evidenceCase) cpuBound() bool {
	// With a CPU profile and nothing else, a core's worth is all there is to go by.
	if a := c.Loaded.Activity; (a == nil || !a.Traced) && c.utilization() == 0 && c.Loaded.Passive && c.cpu.total >= 0.85 {
		return true
	}
	if c.loaded.total == 0 {
		return c.outOfCPU() || c.Strained && (c.cpu.total >= 0.85 || c.utilization() >= 0.6)
	}
	onCPU := c.measure(func(p part) bool { return p.kind == Running || p.kind == Runnable || p.kind == GC })
	// In the closed model nothing falls behind, and a hypervisor's pauses look like idle time. A long queue for a processor still tells.
	if queue := c.measure(func(p part) bool { return p.kind == Runnable }); queue.share >= 0.5 && queue.seconds >= 0.01 && c.utilization() >= 0.6 && !c.rateless {
		return true
	}
	return c.outOfCPU() || c.Strained && onCPU.share >= 0.6 && (c.cpu.total >= 0.5 || onCPU.seconds >= 0.005 && !c.rateless)
}
