package diagnose

import (
	"fmt"
	"math"
	"strings"

	"github.com/brunt-dev/brunt/internal/observe"
	"github.com/brunt-dev/brunt/internal/stats"
)

// hostFindings needs only the kernel's figures, so it serves any language.
func (c *evidenceCase) hostFindings() (findings []Finding) {
	p := c.Loaded.Process
	if p == nil {
		return nil
	}
	if p.QuotaCores > 0 && (p.Throttled >= 0.5 || p.Throttled >= 0.2 && c.Strained) {
		findings = append(findings, Finding{
			ID: "cpu-throttled", Share: min(p.Throttled, 1), weight: rootCause,
			Summary:  fmt.Sprintf("The service used up its CPU quota of %s cores, and was frozen, in %s of scheduling periods.", stats.FormatNumber(p.QuotaCores), stats.FormatShare(min(p.Throttled, 1))),
			Evidence: []string{fmt.Sprintf("it used %.2f cores", p.Cores)},
			Fix:      "Raise the container's CPU limit.",
		})
		// Go itself never goes below two.
		if procs, fitting := c.procs(), max(math.Ceil(p.QuotaCores), 2); procs > fitting {
			findings[0].Fix += fmt.Sprintf(" GOMAXPROCS is %.0f, so bursts spend the quota early in each period: set it to %.0f.", procs, fitting)
		}
	}
	if p.DescriptorLimit > 0 && p.Descriptors >= 0.95*p.DescriptorLimit {
		findings = append(findings, Finding{
			ID: "fd-limit", weight: lastResort + 0.5,
			Summary:  fmt.Sprintf("The service has used up its %s file descriptors, so it can accept no more connections.", stats.FormatNumber(p.DescriptorLimit)),
			Evidence: []string{fmt.Sprintf("%s are open", stats.FormatNumber(p.Descriptors))},
			Fix:      "Raise its limit: `ulimit -n`, or LimitNOFILE for a systemd service.",
		})
	}
	// The counter is the whole network namespace's, so alone it proves nothing.
	if c.Strained && p.ListenOverflows >= max(1, 0.005*c.Loaded.Rate) {
		findings = append(findings, Finding{
			ID: "accept-backlog", weight: lastResort,
			Summary:  fmt.Sprintf("A listen queue overflows %s times a second, and each time a client waits a second to try again.", stats.FormatNumber(p.ListenOverflows)),
			Evidence: []string{"the count is of the service's whole network namespace"},
			Fix:      "Accept connections sooner (do nothing else in the accept loop), or raise net.core.somaxconn and restart the service.",
		})
	}
	return findings
}

// acceptFindings looks for an accept loop that is hardly ever in accept. The
// connections then wait in the kernel, where no request's time shows it.
func (c *evidenceCase) acceptFindings() []Finding {
	var waits ranking[rowKey]
	for _, p := range c.loaded.all {
		// A listener that is fed by another, as cmux's are, idles on a channel.
		limited := has(p.Stack, "limitListener).acquire", "runtime.chansend", "semaphore.(*Weighted)")
		if inAccept(p.Stack) && !has(p.Stack, "net.(*netFD).accept") && (p.kind != Channel || limited) {
			waits.add(rowKey{p.kind, p.site}, p.Goroutines)
		}
	}
	if !c.Strained || waits.total < 0.8 {
		return nil
	}
	top, share := waits.top().key, min(waits.total, 1)
	f := Finding{
		ID: "accept-backlog", Share: share, Site: top.site, weight: makesWait + share,
		Summary:  fmt.Sprintf("The accept loop spends %s of its time %s, and new connections queue in the kernel meanwhile.", stats.FormatShare(share), Row{Kind: top.kind, Site: top.site}.Place()),
		Evidence: []string{"a connection's wait to be accepted is in its latency, but not in the time budget"},
		Fix:      "Do nothing in Accept but accept: move the rest to the connection's own goroutine.",
	}
	if top.kind == Channel {
		f.ID, f.Fix = "concurrency-cap", "The listener limits its connections, and idle ones count too. Raise that limit, or limit requests instead, with kit/limiter."
	}
	return []Finding{f}
}

// inAccept reports whether a server is asking its listener for a connection.
func inAccept(stack observe.Stack) bool {
	serving := indexOf(stack, "(*Server).Serve", "fasthttp.acceptConn")
	return serving > 0 && strings.HasSuffix(stack[serving-1].Func, ".Accept")
}

// describeProcess is all that can be said of a service with no profiles.
func (c *evidenceCase) describeProcess() string {
	p, cores := c.Loaded.Process, c.cores()
	use := fmt.Sprintf("Its process used %.2f cores", p.Cores)
	if cores > 0 {
		use = fmt.Sprintf("Its process used %.2f of %s cores", p.Cores, stats.FormatNumber(cores))
	}
	if p.RSSBytes > 0 {
		use += " and " + stats.FormatBytes(p.RSSBytes) + " of memory"
	}
	if m := c.Loaded.Memory; m != nil && m.CyclesPerSecond >= 1 {
		use += fmt.Sprintf(", allocating %s and collecting %s times a second", stats.FormatBytes(m.BytesPerSecond), stats.FormatNumber(m.CyclesPerSecond))
	}
	switch {
	case !c.Strained && !c.outOfCPU():
		return use + "."
	case cores == 0 && p.Cores >= 0.85:
		return use + ". If it has no more cores than that, it is out of CPU."
	case cores == 0:
		return use + ". If it is slow, and its CPU is not limited to that, it waits for something."
	case p.Cores+p.RunQueue >= 0.85*cores && p.RunQueue > p.Cores/2:
		return use + ", and often waited for a core: it is out of CPU, and other processes compete for it."
	case p.Cores >= 0.85*cores:
		return use + ": it is out of CPU."
	case 0.85 <= p.Cores && p.Cores <= 1.1:
		return use + ". One full core suggests one thread, or one lock, that everything goes through."
	}
	// A service is also strained when it only fails, and these figures can't tell the two apart.
	return use + ", so it is not short of CPU. If it is slow, it waits for something, such as a dependency, the disk or a limit of its own."
}
