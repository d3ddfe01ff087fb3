package diagnose

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/observe"
	"github.com/brunt-dev/brunt/internal/stats"
)

// syncsOften is the fsyncs a request above which they are not being batched.
const syncsOften = 0.3

func syncing(p part) bool { return isFsync(p.Stack) && logging(p.Stack) < 0 }

// blockingFindings covers requests that wait on the disk, a logger or the kernel.
func (c *evidenceCase) blockingFindings() (findings []Finding) {
	if w := c.measure(syncing); c.Strained && c.matters(w) && c.syncsPerRequest() >= syncsOften {
		findings = append(findings, c.fsyncPerWrite(w, c.topSite(syncing)))
	}

	logs := func(p part) bool { return p.kind != GC && p.kind != Runnable && logging(p.Stack) >= 0 }
	queueing := c.measure(func(p part) bool { return p.kind == Lock && logs(p) })
	if w := c.measure(logs); (c.Strained && c.matters(w) || c.matters(queueing)) && !c.outOfCPU() {
		var sites ranking[Site]
		for _, p := range c.loaded.parts {
			if logs(p) {
				sites.add(loggingSite(p.Stack), p.seconds)
			}
		}
		site := sites.top().key
		findings = append(findings, Finding{
			ID: "sync-logging", Share: w.share, Site: site, weight: rootCause + w.growth,
			frees:    c.cpu.sum(func(s observe.Stack) bool { return logging(s) >= 0 }),
			Summary:  fmt.Sprintf("%s of a request's time is spent waiting to log at %s.", stats.FormatShare(w.share), site),
			Evidence: []string{"the wait is " + c.describe(w)},
			Fix:      loggingFix(site),
		})
	}

	blocked := func(p part) bool {
		return p.kind == Syscall && !syncing(p) && !logs(p) && !has(p.Stack, "net.(*netFD).")
	}
	const manyThreads = 16
	w := c.measure(blocked)
	if threads := w.seconds * c.Loaded.Rate; threads >= manyThreads && w.share >= 0.3 && (c.Strained || threads >= 4*manyThreads) {
		site := c.topSite(blocked)
		findings = append(findings, Finding{
			ID: "thread-pileup", Share: w.share, Site: site, weight: makesWait + w.share,
			Summary:  fmt.Sprintf("About %s requests at a time are blocked in the kernel or in C at %s, each holding a thread.", stats.FormatNumber(threads), site),
			Evidence: []string{"the call takes " + c.describe(w)},
			Fix:      fmt.Sprintf("Put a semaphore or kit/limiter around the call at %s, or use a form of it that doesn't block. At 10,000 threads the runtime crashes.", site),
		})
	}
	return findings
}

func loggingFix(site Site) string {
	return fmt.Sprintf("Log less at %s (sample it, or raise its level), and give the logger a buffer that another goroutine flushes.", site)
}

func (c *evidenceCase) syncsPerRequest() (syncs float64) {
	for _, p := range c.loaded.all {
		if p.kind == Syscall && isFsync(p.Stack) {
			syncs += p.PerSecond
		}
	}
	return syncs / c.loaded.rate
}

func (c *evidenceCase) fsyncPerWrite(w wait, site Site) Finding {
	return Finding{
		ID: "fsync-per-write", Share: w.share, Site: site, weight: makesWait + w.growth, frees: c.cpu.sum(isFsync),
		Summary:  fmt.Sprintf("%s of a request's time is spent waiting on the disk, because %s syncs for every write.", stats.FormatShare(w.share), site),
		Evidence: []string{"the wait is " + c.describe(w), fmt.Sprintf("there are %.1f syncs a request", c.syncsPerRequest())},
		Fix:      "Commit in groups: collect the writes that arrive during one sync, sync once for them all, and answer each after that. It is just as durable.",
	}
}
