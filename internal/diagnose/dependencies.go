package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"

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
		slowed := c.slowed(calling)
		site := c.topSite(calling)
		switch each := c.callsPerRequest(site); {
		case each >= manyCalls && !c.rateless && (c.Strained && c.matters(both) || c.matters(queue) || c.cpuBound()):
			findings = append(findings, c.nPlusOne(e.key, both, calls, site, each))
		case (c.outOfCPU() || c.crowded()) && !c.starved():
			// Replies then wait for a processor, and that looks like a slow dependency.
		case queue.share >= 0.5 && c.Strained && calls.seconds < queue.seconds/1000 && (c.Loaded.Rate < 1 || calls.seconds == 0 && c.heldAfter(c.topSite(queueing)) == 0):
			findings = append(findings, c.poolLeak(e.key, queue, c.topSite(queueing)))
		case c.matters(queue) && !slowed && e.key.setting == streamSetting:
			findings = append(findings, c.outOfStreams(e.key, queue, calling, c.topSite(queueing)))
		case c.matters(queue) && !slowed && !c.crowded(): // more connections would find no CPU
			findings = append(findings, c.poolTooSmall(e.key, queue, calling, c.topSite(queueing)))
		case c.Strained && c.matters(both):
			findings = append(findings, c.slowDependency(e.key, both, queue, calls, site))
		}
	}
	return findings
}

// calls is how many calls are under way on average, and how long one takes. It
// doesn't go by requests: in an overload, calls run ahead of the requests finished.
func (t *requestTime) calls(calling func(part) bool) (underWay, seconds float64) {
	for _, p := range t.all {
		if calling(p) {
			underWay += p.Goroutines
		}
	}
	var perSecond float64
	for _, p := range t.all {
		if calling(p) && (p.kind != Syscall || isSocketWrite(p.Stack)) {
			_, arrivals := t.atStack(p)
			perSecond = max(perSecond, arrivals)
		}
	}
	// Goroutine dumps have no counts.
	return underWay, underWay / cmp.Or(perSecond, t.rate)
}

// slowed reports whether one of these calls took longer under load than when healthy.
func (c *evidenceCase) slowed(calling func(part) bool) bool {
	if c.healthy == nil {
		return false
	}
	_, now := c.loaded.calls(calling)
	_, before := c.healthy.calls(calling)
	return now > slowedBy*before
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

func (c *evidenceCase) poolTooSmall(through *client, queue wait, calling func(part) bool, site Site) Finding {
	busy, each := c.loaded.calls(calling)
	f := Finding{
		ID: "pool-too-small", Share: queue.share, Site: site, weight: makesWait + queue.growth,
		Summary:  fmt.Sprintf("%s of a request's time is spent at %s waiting for a free connection to %s.", stats.FormatShare(queue.share), site, through.dependency),
		Evidence: []string{"the wait is " + c.describe(queue)},
		Fix:      fmt.Sprintf("Raise %s, or give connections back sooner.", through.setting),
	}
	if !c.rateless {
		f.Evidence = append(f.Evidence, "a call itself takes "+seconds(each))
	}
	if c.healthy == nil {
		f.Evidence = append(f.Evidence, "one level of load can't show whether "+through.dependency+" slows down; `brunt find` can")
	} else {
		_, before := c.healthy.calls(calling)
		f.Evidence[1] += ", against " + seconds(before) + " when healthy"
	}
	// A transaction keeps its connection between calls too.
	if held := c.heldAfter(site); held > 1.5*busy && c.beginsAt(site) {
		busy = held
		f.Evidence = append(f.Evidence, "most of the time that a connection is held, no call is under way on it")
	}
	if busy >= 0.5 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("about %.0f connections are in use at any time", math.Ceil(busy-0.2)))
		f.Fix = poolSizeFix(through.setting, busy, through.dependency)
	}
	for _, pool := range c.fullPools() {
		f.Evidence = append(f.Evidence, describePool(pool))
	}
	return f
}

// heldAfter is how many goroutines wait further down the function that took a connection at site.
func (c *evidenceCase) heldAfter(site Site) (goroutines float64) {
	for _, p := range c.loaded.all {
		if p.kind != Pool && inSection([]section{{site.Function, site.Line, 1 << 30}}, p.Stack) >= 0 {
			goroutines += p.Goroutines
		}
	}
	return goroutines
}

func (c *evidenceCase) beginsAt(site Site) bool {
	return slices.ContainsFunc(c.loaded.all, func(p part) bool {
		calls := beneathSite(p.Stack)
		return p.kind == Pool && p.site == site && has(calls[max(len(calls)-1, 0):], ").Begin", ").Conn", ").Acquire")
	})
}

func (c *evidenceCase) slowDependency(through *client, both, queue, calls wait, site Site) Finding {
	name := through.name()
	f := Finding{
		ID: "slow-dependency", Share: both.share, Site: site, weight: makesWait + both.growth,
		Summary:  fmt.Sprintf("%s of a request's time is spent waiting for %s, called at %s.", stats.FormatShare(both.share), name, site),
		Evidence: []string{"the calls take " + c.describe(calls)},
		Fix:      fmt.Sprintf("The limit is in %s, not in this service. Make the call at %s cheaper or rarer (cache or batch it), or give what it calls more capacity.", name, site) + untilThen,
	}
	if queue.share >= 0.05 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("requests also wait %s for a connection, because each is held longer; a larger pool would only add to the load", seconds(queue.seconds)))
	}
	return f
}

const untilThen = " Until then, kit/limiter refuses what it can't take, and kit/breaker stops calling it when it fails."

// manyCalls from one line in one request is a loop.
const manyCalls = 4

// callsPerRequest counts a site's requests to a dependency. It counts what is
// sent, since one large reply takes many reads.
func (c *evidenceCase) callsPerRequest(site Site) float64 {
	t := cmp.Or(c.healthy, c.loaded) // in an overload, calls run ahead of the requests finished
	var writes, waits float64
	for _, p := range t.all {
		switch {
		case !p.outbound && p.kind != Syscall || p.site != site || has(p.Stack, inbound...):
		case p.kind == Syscall && isSocketWrite(p.Stack):
			writes += p.PerSecond
		case p.kind != Syscall && !has(p.Stack, "internal/poll.") && has(p.Stack, ".roundTrip", "database/sql.ctxDriver", ".waitOnHeader"):
			waits += p.PerSecond
		}
	}
	// In a collapse the service still answers many whose clients have given up.
	if answered, known := ownRate(c.Loaded); known && c.healthy == nil && answered > 2*t.rate {
		return max(writes, waits) / answered
	}
	return max(writes, waits) / t.rate
}

func (c *evidenceCase) nPlusOne(through *client, both, calls wait, site Site, each float64) Finding {
	return Finding{
		ID: "n-plus-one", Share: both.share, Site: site, weight: rootCause + both.growth, frees: c.cpu.total * (1 - 1/each),
		Summary:  fmt.Sprintf("Each request calls %s about %.0f times from %s, and spends %s of its time on that.", through.name(), each, site, stats.FormatShare(both.share)),
		Evidence: []string{"the calls take " + c.describe(calls)},
		Fix:      fmt.Sprintf("Fetch all the items in one call, outside the loop around %s: a join, WHERE id IN (...), or a batch endpoint.", site),
	}
}

func (c *evidenceCase) poolLeak(through *client, queue wait, site Site) Finding {
	return Finding{
		ID: "connection-leak", Share: queue.share, Site: site, weight: leaks + queue.share,
		Summary:  fmt.Sprintf("Requests wait at %s for a connection to %s, yet none is in use: they were taken and never given back.", site, through.name()),
		Evidence: []string{"no request gets one, and no call is under way"},
		Fix:      "Close every Rows and response body, and end every transaction, on all paths: defer it right after the error check. The leak may be at another call on this pool.",
	}
}
