package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID: "cache-stampede",
	Meaning: "A slow call is mostly absent, and many requests make it at once when it isn't. Or a cache is no longer " +
		"refilled in time, so that far more requests make the call than when the service was healthy.",
	Needs:    []*Need{needsWaits, needsReadableTrace, needsOverload},
	Explains: []string{"slow-dependency", "pool-too-small", "connection-churn"},
	check:    checkCacheStampede,
})

const stampedeFix = "Load each key once, with singleflight, and serve the old value while it is refreshed."

func checkCacheStampede(m *model.Model) []*cause {
	if !m.Overloaded || m.Starved() { // A starved service runs in fits, and so do its calls.
		return nil
	}
	for _, t := range m.Loaded.Request {
		if c := cmp.Or(stampedeAt(m, t.ClassifiedSpan), lastingStampedeAt(m, t.ClassifiedSpan)); c != nil {
			return []*cause{c}
		}
	}
	return nil
}

// stampedeAt returns the cause for a wait that requests enter in bursts, or nil.
func stampedeAt(m *model.Model, p *model.ClassifiedSpan) *cause {
	callsOrSleeps := p.Outbound || p.Kind == golang.Sleep
	if !callsOrSleeps || p.Peak < thresholds.StampedeCallers || p.Occupied == 0 || len(p.Path) == 0 {
		return nil
	}
	mean, perSecond := m.Loaded.AtStack(p)
	perRequest := perSecond / m.Loaded.Rate
	if perRequest > thresholds.MaxMissShare || mean/p.Occupied < thresholds.StampedeCallers/2 {
		return nil
	}
	place, cached := m.MissPlace(p.Call)
	if !cached {
		place = m.CallPlace(p.Path)
	}
	// Calls that came at random would be under way for 1 - e^-mean of the time. If they also queued for one server,
	// none would be under way for about 1 / (1 + mean) of it. Very uneven calls can leave more, so that weaker sign is
	// enough only where the cache's lookup is seen.
	rarelyUnderWay := p.Occupied < (1-math.Exp(-mean))/2
	idlerThanAQueue := 1-p.Occupied > thresholds.StampedeIdleRatio/(1+mean)
	if !rarelyUnderWay && !(cached && idlerThanAQueue) {
		return nil
	}

	callLine := m.CallPlace(p.Path).Frame()
	has := func(d *model.Demand) bool { return d.Passes(callLine) && d.Passes(place.Frame()) }
	resource, resourceShare := m.Heaviest(has)
	wait := m.Measure(func(other *model.ClassifiedSpan) bool {
		return slices.Contains(other.Path, callLine) && slices.Contains(other.Path, place.Frame())
	})
	stalls := m.Stalls() && wait.TailShare >= thresholds.StampedeShare
	// The burst may be few of the requests, and hold a pool for which all the others wait.
	holdsBottleneck := (cached || m.IsMostlySkipped(p.Call)) && resourceShare >= thresholds.StampedeShare
	if wait.Share < thresholds.StampedeShare && !stalls && !holdsBottleneck {
		return nil
	}

	c := at(m, place)
	// One call of each burst remains.
	c.on(resource, has, min(1-p.Occupied/mean, thresholds.MaxRemoved))
	c.Share = wait.Share
	c.Summary = fmt.Sprintf("Most requests never reach the call at %s, but in bursts up to %d make it at once.",
		c.Site, p.Peak)
	c.Evidence = []string{
		fmt.Sprintf("%s of requests make it, and for %s of the time none does",
			percent(perRequest), percent(1-p.Occupied)),
		"the call takes " + describeWait(m, wait),
	}
	if holdsBottleneck {
		c.Summary += fmt.Sprintf(" That %s.", c.takes())
	}
	if p.Call != nil {
		c.Statement = p.Call.Statement
	}
	c.Fix = stampedeFix
	return c
}

// lastingStampedeAt returns the cause for a call behind a cache that is no longer refilled in time, or nil. Each miss
// then slows the call and causes more, so there are no bursts left to see.
func lastingStampedeAt(m *model.Model, p *model.ClassifiedSpan) *cause {
	before, now, isCached := m.MissShares(p.Call)
	stoppedHitting := now > thresholds.MaxMissShare && now >= thresholds.StampedeMissGrowth*before
	if !isCached || before > thresholds.MaxMissShare || !stoppedHitting || p.Peak < thresholds.StampedeCallers {
		return nil
	}
	place := m.CallPlace(p.Path)
	has := func(d *model.Demand) bool { return d.Passes(place.Frame()) }
	resource, share := m.Heaviest(has)
	if share < thresholds.StampedeShare {
		return nil
	}
	c := at(m, place)
	c.on(resource, has, min(1-before/now, thresholds.MaxRemoved))
	c.Summary = fmt.Sprintf("Few requests reach the call at %s while the service is healthy, but most do under load, up to %d at once.",
		c.Site, p.Peak)
	c.Evidence = []string{fmt.Sprintf("%s of lookups in the cache lead to it, against %s when healthy",
		percent(min(now, 1)), percent(before))}
	c.Statement = p.Call.Statement
	c.Fix = stampedeFix
	return c
}
