package diagnose

import (
	"fmt"
	"math"

	"github.com/brunt-dev/brunt/internal/stats"
)

// A small pool and a slow dependency both end in a queue for connections. What
// tells them apart is how long a call takes once it has one: with a small pool
// that stays level under load, and with a slow dependency it grows.

// slowedBy is how much longer calls must take under load to be called slower.
const slowedBy = 1.5

func (c *evidenceCase) dependencyFindings() (findings []Finding) {
	var inUse ranking[*client] // nil is any dependency behind a library that we don't know
	for _, p := range c.loaded.parts {
		if p.outbound || p.kind == Pool {
			inUse.add(p.client, p.seconds)
		}
	}
	for _, e := range inUse.sorted() {
		calling := func(p part) bool { return p.outbound && p.client == e.key }
		queueing := func(p part) bool { return p.kind == Pool && p.client == e.key }
		calls, queue := c.measure(calling), c.measure(queueing)
		both := c.measure(func(p part) bool { return calling(p) || queueing(p) })
		slowed := c.healthy != nil && calls.seconds > slowedBy*calls.healthy
		switch {
		case c.outOfCPU():
			// Replies then wait for a processor, and that looks like a slow dependency.
		case c.matters(queue) && !slowed:
			findings = append(findings, c.poolTooSmall(e.key, queue, calls, c.topSite(queueing)))
		case c.Strained && c.matters(both):
			findings = append(findings, c.slowDependency(e.key, both, queue, calls, c.topSite(calling)))
		}
	}
	return findings
}

func (c *evidenceCase) topSite(match func(part) bool) Site {
	var sites ranking[Site]
	for _, p := range c.loaded.parts {
		if match(p) {
			sites.add(p.site, p.seconds)
		}
	}
	return sites.top().key
}

func (c *evidenceCase) poolTooSmall(through *client, queue, calls wait, site Site) Finding {
	f := Finding{
		ID: "pool-too-small", Share: queue.share, Site: site, weight: 1 + queue.growth,
		Summary:  fmt.Sprintf("%s of a request's time is spent at %s waiting for a free connection to %s.", stats.FormatShare(queue.share), site, through.dependency),
		Evidence: []string{"the wait is " + c.describe(queue), "the calls themselves take " + c.describe(calls)},
		Fix:      fmt.Sprintf("Raise %s, or give connections back sooner.", through.setting),
	}
	if c.healthy == nil {
		f.Evidence = append(f.Evidence, "one level of load can't show whether "+through.dependency+" slows down; `brunt find` can")
	}
	if busy := calls.seconds * c.Loaded.Rate; busy >= 0.5 {
		const chanceOfWaiting = 0.1
		f.Evidence = append(f.Evidence, fmt.Sprintf("about %.0f calls are under way at any time", math.Ceil(busy-0.2)))
		f.Fix = fmt.Sprintf("Raise %s: %d connections would carry twice this rate with nine calls in ten not waiting, if %s can take them.",
			through.setting, stats.ServersFor(2*busy, chanceOfWaiting), through.dependency)
	}
	return f
}

func (c *evidenceCase) slowDependency(through *client, both, queue, calls wait, site Site) Finding {
	name := "a dependency"
	if through != nil {
		name = through.dependency
	}
	f := Finding{
		ID: "slow-dependency", Share: both.share, Site: site, weight: 1 + both.growth,
		Summary:  fmt.Sprintf("%s of a request's time is spent waiting for %s, called at %s.", stats.FormatShare(both.share), name, site),
		Evidence: []string{"the calls take " + c.describe(calls)},
		Fix:      fmt.Sprintf("The limit is in %s, not in this service. Make the call at %s cheaper or rarer (cache or batch it), or give what it calls more capacity.", name, site),
	}
	if queue.share >= 0.05 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("requests also wait %s for a connection, because each is held longer; a larger pool would only add to the load", seconds(queue.seconds)))
	}
	return f
}
