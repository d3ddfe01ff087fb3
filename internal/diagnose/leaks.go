package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/observe"
	"github.com/brunt-dev/brunt/internal/stats"
)

// A leak is growth with requests served that survives a cool-down. A cache or
// pool that is warming up grows too, but less and less, so a leak must show in
// two spells of load, and not slow down much from the first to the second.

// leak is what one place kept.
type leak struct {
	site       Site
	amount     float64
	perRequest float64
}

// spells returns two stretches of load in order, or nils.
func (c *evidenceCase) spells() (first, second *observe.Kept) {
	first, second = c.Loaded.KeptEarly, c.Loaded.KeptLate
	if c.Healthy != nil {
		first, second = c.Healthy.Kept, c.Loaded.Kept
	}
	if first == nil || second == nil || c.Loaded.Kept == nil {
		return nil, nil
	}
	return first, second
}

// steadiest returns the place that kept most in the second spell, if that is at
// least so much in all and for each request, and it kept pace with the first.
func (c *evidenceCase) steadiest(bySite func(*observe.Kept) ranking[Site], least, leastPerRequest float64) (leak, bool) {
	first, second := c.spells()
	if first == nil {
		return leak{}, false
	}
	before, after, whole := bySite(first), bySite(second), bySite(c.Loaded.Kept)
	top := after.top()
	earlier, later := before.of(top.key)/first.Requests, top.amount/second.Requests
	steady := later >= earlier/2 && earlier >= later/4
	return leak{top.key, whole.of(top.key), whole.of(top.key) / c.Loaded.Kept.Requests}, steady && whole.of(top.key) >= least && later >= leastPerRequest
}

func (c *evidenceCase) leakFindings() (findings []Finding) {
	goroutines := func(match func(observe.Stack) bool) (leak, bool) {
		return c.steadiest(func(k *observe.Kept) (sites ranking[Site]) {
			for _, s := range k.Goroutines {
				if match(s.Stack) {
					sites.add(siteOf(s.Stack), s.Value)
				}
			}
			return sites
		}, 50, 0.01)
	}
	calledAt := c.topSite(callsOut)
	reading := func(s observe.Stack) bool { return has(s, "net/http.(*persistConn).readLoop") }

	// Each of these also keeps memory and descriptors, which would be its symptoms.
	if l, found := goroutines(func(s observe.Stack) bool {
		return reading(s) && has(s, "runtime.selectgo") || has(s, "database/sql.(*Rows).awaitDone", "database/sql.(*Tx).awaitDone")
	}); found {
		l.site = calledAt
		return []Finding{c.leakFinding("connection-leak", l, "connections", "The call at %s leaves its connection open", "Close the response body or the Rows on every path: defer it right after the error check.")}
	}
	if l, found := goroutines(reading); found && l.perRequest >= dialsOften && dialsPerRequest(c.Loaded) >= 0.9 {
		l.site = calledAt
		return []Finding{c.leakFinding("repeated-setup", l, "idle connections", "The call at %s builds a new HTTP client each time, and each keeps its connection", "Make one http.Client and http.Transport at start-up, and share them.")}
	}
	if l, found := goroutines(func(s observe.Stack) bool { return ownIndex(s) >= 0 && c.loaded.servers.of(s[len(s)-1].Func) == nil }); found {
		return []Finding{c.leakFinding("goroutine-leak", l, "goroutines", "Goroutines pile up at %s, and stay when the load has gone", "Give that wait a way out: select on the request's context, or buffer the channel so that a send nobody reads can end.")}
	}
	if l, found := goroutines(func(s observe.Stack) bool { return s == nil }); found {
		return []Finding{c.leakFinding("goroutine-leak", l, "goroutines", "Goroutines pile up at %s, and stay when the load has gone", "A goroutine profile shows where: let brunt see net/http/pprof, or use --build.")}
	}
	if l, found := c.steadiest(func(k *observe.Kept) (sites ranking[Site]) {
		sites.add(c.topSite(func(p part) bool { return has(p.Stack, "syscall.open", "syscall.socket", "syscall.pipe") }), k.Descriptors)
		return sites
	}, 50, 0.01); found {
		return []Finding{c.leakFinding("fd-leak", l, "descriptors", "What %s opens is never closed", "Close it on every path: defer it right after the error check.")}
	}
	if l, found := c.leakedMemory(); found {
		return []Finding{c.leakFinding("memory-leak", l, "bytes", "What %s allocates is never let go", "Bound whatever keeps it, by size or by age, or delete each entry when its request ends.")}
	}
	return nil
}

// leakedMemory goes by the heap's exact size where it can, and asks the profile
// only where: a few megabytes are a handful of its samples.
func (c *evidenceCase) leakedMemory() (leak, bool) {
	const leastSampled, leastExact, leastPerRequest = 6 << 20, 2 << 20, 64
	bySite := func(k *observe.Kept) (sites ranking[Site]) {
		for _, s := range k.Bytes {
			if site := siteOf(s.Stack); site != (Site{}) && !isObserving(s.Stack) {
				sites.add(site, s.Value)
			}
		}
		return sites
	}
	if first, second := c.spells(); first != nil && first.HeapBytes > 0 && second.HeapBytes > 0 {
		sites := bySite(&observe.Kept{Bytes: slices.Concat(first.Bytes, second.Bytes)})
		l, found := c.steadiest(func(k *observe.Kept) (all ranking[Site]) {
			all.add(sites.top().key, k.HeapBytes)
			return all
		}, leastExact, leastPerRequest)
		if found && sites.total >= 0.4*(first.HeapBytes+second.HeapBytes) {
			return l, true
		}
	}
	l, found := c.steadiest(bySite, leastSampled, leastPerRequest)
	if kept := c.Loaded.Kept; found && kept.HeapBytes > 0 && l.amount > 0.75*kept.HeapBytes {
		l.amount, l.perRequest = kept.HeapBytes, kept.HeapBytes/kept.Requests
	}
	return l, found
}

func (c *evidenceCase) leakFinding(id string, l leak, unit, summary, fix string) Finding {
	amount := func(n float64) string {
		if unit == "bytes" {
			return stats.FormatBytes(n)
		}
		return stats.FormatNumber(n) + " " + unit
	}
	f := Finding{
		ID: id, Site: l.site, weight: leaks, Fix: fix,
		Summary: fmt.Sprintf(summary, l.site) + fmt.Sprintf(": %s for every 1,000 requests.", amount(1000*l.perRequest)),
		Evidence: []string{
			fmt.Sprintf("%s more remained after %s requests and a cool-down", amount(l.amount), stats.FormatNumber(c.Loaded.Kept.Requests)),
			fmt.Sprintf("projected, not measured: %s an hour at this rate", amount(l.perRequest*c.Loaded.Rate*3600)),
		},
	}
	if p := c.Loaded.Process; p != nil && c.Loaded.Rate > 0 {
		room := map[string]float64{"bytes": p.MemoryLimitBytes - p.RSSBytes, "descriptors": p.DescriptorLimit - p.Descriptors}[unit]
		if lasts := room / (l.perRequest * c.Loaded.Rate); room > 0 && lasts < 1e6 {
			f.Evidence[1] += fmt.Sprintf(", and its limit reached in %s at the latest", time.Duration(lasts)*time.Second)
		}
	}
	return f
}
