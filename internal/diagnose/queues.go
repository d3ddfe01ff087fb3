package diagnose

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/stats"
)

// queueFindings covers semaphores, limiters, worker pools and single consumers.
func (c *evidenceCase) queueFindings() (findings []Finding) {
	if c.outOfCPU() { // then any queue is long, and a wider one gains nothing
		return nil
	}
	var sites ranking[Site]
	longest := map[Site]part{}
	for _, p := range c.loaded.parts {
		if p.queue != nil && logging(p.Stack) < 0 {
			if sites.add(p.site, p.seconds); p.seconds > longest[p.site].seconds {
				longest[p.site] = p
			}
		}
	}
	for _, e := range sites.sorted() {
		// In the healthy step the same wait may have been followed to a helper, and be absent.
		if w := c.measure(func(p part) bool { return p.queue != nil && p.site == e.key }); c.matters(w) {
			findings = append(findings, c.queueFinding(longest[e.key], w))
		}
	}
	return findings
}

func (c *evidenceCase) queueFinding(p part, w wait) Finding {
	var work ranking[heldWork]
	for _, job := range p.queue.work {
		done := heldWork{site: job.site, doing: job.waitingFor(), waiting: job.kind != Running && job.kind != Runnable && job.kind != GC}
		if isFsync(job.Stack) {
			done.fsyncAt = job.site
		}
		work.add(done, job.Goroutines)
	}
	top := work.top().key
	switch calls := c.measure(callsOut); {
	case top.fsyncAt != (Site{}) && c.syncsPerRequest() >= syncsOften:
		return c.fsyncPerWrite(w, top.fsyncAt)
	case p.queue.workers == 0 && c.matters(c.measure(syncing)) && c.syncsPerRequest() >= syncsOften: // those ahead wait for the disk
		return c.fsyncPerWrite(w, c.topSite(syncing))
	case p.queue.workers == 0 && c.slowed(callsOut) && calls.seconds > (c.loaded.total-w.seconds)/2:
		both := c.measure(func(q part) bool { return q.outbound || q.queue != nil && q.site == p.site })
		return c.slowDependency(nil, both, w, calls, c.topSite(callsOut))
	}

	share := stats.FormatShare(w.share)
	f := Finding{ID: "concurrency-cap", Share: w.share, Site: p.site, weight: makesWait + w.growth, Evidence: []string{"the wait is " + c.describe(w)}}
	switch {
	case p.queue.workers == 0:
		f.Summary = fmt.Sprintf("%s of a request's time is spent waiting its turn at %s.", share, p.site)
		f.Fix = fmt.Sprintf("Raise the limit that %s waits on, if what it protects can bear more.", p.site)
		if inside := (c.loaded.total - w.seconds) * c.Loaded.Rate; inside >= 0.5 {
			f.Evidence = append(f.Evidence, fmt.Sprintf("about %.0f requests are past it at any time", inside))
		}
	case p.queue.workers < 1.5:
		f.ID = "slow-consumer"
		f.Summary = fmt.Sprintf("%s of a request's time is spent at %s waiting for one goroutine, which is never idle.", share, p.site)
		f.Fix = "Have it take many items at a time, or run several. If the items may be lost, drop them when the channel is full."
	default:
		f.Summary = fmt.Sprintf("%s of a request's time is spent at %s waiting for one of %.0f workers, which are all busy.", share, p.site, p.queue.workers)
		f.Fix = fmt.Sprintf("Run more workers: %d would carry twice this rate with nine jobs in ten not waiting.", stats.ServersFor(2*p.queue.workers, 0.1))
	}
	if !top.waiting && len(p.queue.work) > 0 {
		top.site, top.doing = c.busiestLineOf(p.queue.work[0].Root), "runs"
	}
	if top.site != (Site{}) {
		f.Holder = &top.site
		f.Evidence = append(f.Evidence, fmt.Sprintf("for %s of the work, %s %s", stats.FormatShare(work.top().amount/work.total), top.site, top.doing))
	}
	return f
}

// busiestLineOf is where the goroutines of a root spend most CPU.
func (c *evidenceCase) busiestLineOf(root string) Site {
	var sites ranking[Site]
	for _, s := range c.cpu.samples {
		if len(s.Stack) > 0 && s.Stack[len(s.Stack)-1].Func == root {
			sites.add(siteOf(s.Stack), s.Value)
		}
	}
	return sites.top().key
}
