package rules

import (
	"fmt"
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var cacheStampede = &Rule{
	ID:       "cache-stampede",
	Meaning:  "A slow call is mostly absent, and many requests make it at once when it isn't.",
	Needs:    []*Need{needsWaits, needsReadableTrace, needsOverload},
	Explains: []string{"slow-dependency", "pool-too-small", "connection-churn"},
	check:    checkCacheStampede,
}

func checkCacheStampede(m *model.Model) []*cause {
	if !m.Overloaded || m.Starved() { // A starved service runs in fits, and so do its calls.
		return nil
	}
	for _, t := range m.Loaded.Request {
		p := t.Part
		if !p.Outbound && p.Kind != golang.Sleep || p.Peak < thresholds.StampedeCallers || p.Occupied == 0 || len(p.Path) == 0 {
			continue
		}
		// Calls that came at random would be under way for 1 - e^-mean of the time.
		mean, perSecond := m.Loaded.AtStack(p)
		perRequest := perSecond / m.Loaded.Rate
		bunched := p.Occupied < (1-math.Exp(-mean))/2 && mean/p.Occupied >= thresholds.StampedeCallers/2
		if !bunched || perRequest > 0.5 {
			continue
		}
		place := m.CallPlace(p.Path)
		wait := m.Measure(func(other *model.Part) bool { return slices.Contains(other.Path, place.Frame()) })
		stalls := m.Stalls() && wait.TailShare >= thresholds.StampedeShare
		if wait.Share < thresholds.StampedeShare && !stalls {
			continue
		}
		has := func(d *model.Demand) bool { return d.Passes(place.Frame()) }
		resource, _ := m.Heaviest(has)
		c := at(m, place)
		c.on(resource, has, thresholds.MostRemoved)
		c.Share = wait.Share
		c.Summary = fmt.Sprintf("Most requests never reach the call at %s, but in bursts up to %d make it at once.", c.Site, p.Peak)
		c.Evidence = []string{
			fmt.Sprintf("%s of requests make it, and for %s of the time none does", percent(perRequest), percent(1-p.Occupied)),
			"it takes " + describeWait(m, wait),
		}
		c.Fix = "Load each key once, with singleflight, and serve the old value while it is refreshed."
		return []*cause{c}
	}
	return nil
}
