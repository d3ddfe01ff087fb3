package diagnose

import (
	"fmt"
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/observe"
	"github.com/brunt-dev/brunt/internal/stats"
)

// dialsOften is the new connections a request that a growing queue can't explain.
const dialsOften = 0.3

func dialsPerSecond(a *observe.Activity) float64 {
	return callsPerSecond(a, func(s observe.Span) bool { return has(s.Stack, "syscall.connect") })
}

func dialsPerRequest(o *observe.Observation) float64 {
	if o == nil || o.Activity == nil || o.Rate == 0 {
		return 0
	}
	return dialsPerSecond(o.Activity) / o.Rate
}

// churnFindings looks for connections that are made and dropped. Behind a slow
// dependency any client dials more, so there it counts only if it also did when healthy.
func (c *evidenceCase) churnFindings() []Finding {
	dials, always := dialsPerRequest(c.Loaded), dialsPerRequest(c.Healthy) >= dialsOften
	often := dials >= dialsOften && (always || c.cpuBound() || dials >= 0.9)
	if c.rateless || !c.Strained && !c.outOfCPU() || !often && !c.dialsDearly() {
		return nil
	}
	if c.cpu.total > 0 && c.cpu.handshakes >= dominant/2*c.cpu.total {
		return []Finding{c.tlsHandshakes(c.cpu.handshakes / c.cpu.total)}
	}
	w, site := c.measure(callsOut), c.topSite(callsOut)
	if i := slices.IndexFunc(c.cpu.causes, func(cause *cpuCause) bool { return cause.setup == aClient }); i >= 0 {
		site = c.cpu.causes[i].site()
		return []Finding{{
			ID: "repeated-setup", Share: w.share, Site: site, weight: rootCause,
			Summary:  fmt.Sprintf("Requests build %s anew at %s, and so open %.1f new connections each.", aClient, site, dials),
			Evidence: []string{"the calls take " + c.describe(w)},
			Fix:      fmt.Sprintf("Build what %s needs once, at start-up, and share it.", site),
		}}
	}
	return []Finding{{
		ID: "connection-churn", Share: w.share, Site: site, weight: rootCause,
		frees:    c.cpu.sum(func(s observe.Stack) bool { return has(s, ".dial", ".Dial", "onnect", "netFD).Close", "andshake") }),
		Summary:  fmt.Sprintf("The call at %s opens %s new connections a second, %.2g for each request, and drops them.", site, stats.FormatNumber(dials*c.Loaded.Rate), dials),
		Evidence: []string{"the calls take " + c.describe(w)},
		Fix:      "Keep them: share one client, read each body to its end, and raise MaxIdleConnsPerHost or db.SetMaxIdleConns, which are both 2 by default. kit/pool's NewTransport and sqlguard keep them.",
	}}
}

// dialsDearly reports whether a few connections are enough to matter, as a
// database's are: they are closed as fast as they are made, and making them is
// much of the time spent with dependencies.
func (c *evidenceCase) dialsDearly() bool {
	const fewest = 20 // a second
	a := c.Loaded.Activity
	if a == nil || dialsPerSecond(a) < fewest {
		return false
	}
	closes := callsPerSecond(a, func(s observe.Span) bool { return has(s.Stack, "syscall.Close") && clientOf(s.Stack) != nil })
	connecting := c.loaded.sum(func(p part) bool {
		return p.outbound && has(beneathSite(p.Stack), ".connect", ".Connect", ".dial", ".Dial")
	})
	return closes >= dialsPerSecond(a)/2 && connecting >= 0.25*c.loaded.sum(callsOut)
}

// stampedeFindings looks for a slow call that is nearly always absent, and that
// every request makes at once when it isn't.
func (c *evidenceCase) stampedeFindings() []Finding {
	const crowd = 8
	if c.starved() { // it runs in fits, and so do its calls
		return nil
	}
	for _, p := range c.loaded.parts {
		if !c.Strained || !p.outbound && p.kind != Sleep || p.Peak < crowd || p.Occupied == 0 {
			continue
		}
		// Calls that came at random would be there for 1 - e^-mean of the time.
		mean, perSecond := c.loaded.atStack(p)
		perRequest := perSecond / c.loaded.rate
		if bunched := p.Occupied < (1-math.Exp(-mean))/2; perRequest > 0.5 || !bunched || mean/p.Occupied < crowd/2 {
			continue
		}
		if w := c.measure(func(q part) bool { return q.site == p.site }); w.share >= 0.4 {
			return []Finding{{
				ID: "cache-stampede", Share: w.share, Site: p.site, weight: rootCause + w.share,
				Summary: fmt.Sprintf("Most requests never reach the call at %s, but in bursts up to %d make it at once.", p.site, p.Peak),
				Evidence: []string{
					fmt.Sprintf("%s of requests make it, and for %s of the time none does", stats.FormatShare(perRequest), stats.FormatShare(1-p.Occupied)),
					"it takes " + c.describe(w),
				},
				Fix: "Load each key once, with singleflight, and serve the old value while it is refreshed. For a key in Redis, GetCached in kit/pool/redisguard loads it once.",
			}}
		}
	}
	return nil
}
