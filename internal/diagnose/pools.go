package diagnose

import (
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/observe"
	"github.com/brunt-dev/brunt/internal/stats"
)

// fullPools lists the reported pools that have a standing queue.
func (c *evidenceCase) fullPools() []observe.Pool {
	return slices.DeleteFunc(slices.Clone(c.Loaded.Pools), func(p observe.Pool) bool {
		return p.Size == 0 || p.InUse < 0.8*float64(p.Size) || p.Waiting < 1 || !c.Strained && p.Waiting < p.InUse
	})
}

func describePool(p observe.Pool) string {
	text := fmt.Sprintf("the pool %q has %s of its %d connections in use, and %s requests waiting", p.Name, stats.FormatNumber(p.InUse), p.Size, stats.FormatNumber(p.Waiting))
	if p.HoldMS > 0 {
		text += fmt.Sprintf("; one waits %s and holds it for %s", seconds(p.WaitMS/1e3), seconds(p.HoldMS/1e3))
	}
	return text
}

// poolFindings goes by what pools report of themselves, for a service whose
// waits can't be seen. These findings have no line.
func (c *evidenceCase) poolFindings() (findings []Finding) {
	if c.loaded.total > 0 || c.outOfCPU() {
		return nil
	}
	for _, p := range c.fullPools() {
		share := p.Waiting / (p.Waiting + p.InUse)
		f := Finding{
			ID: "pool-too-small", Share: share, weight: makesWait + share, Evidence: []string{describePool(p)},
			Summary: fmt.Sprintf("Requests spend %s of their time with the pool %q waiting for a free connection.", stats.FormatShare(share), p.Name),
			Fix:     poolSizeFix("its size", p.InUse, "what it connects to"),
		}
		if now, before := c.holdTimes(p); before == 0 {
			f.Evidence = append(f.Evidence, "what it connects to may be slowing down instead; `brunt find` with profiles can tell")
		} else if f.Evidence = append(f.Evidence, fmt.Sprintf("a request holds a connection for %s, against %s when healthy", seconds(now), seconds(before))); now > slowedBy*before {
			f.ID, f.Summary = "slow-dependency", fmt.Sprintf("What the pool %q connects to slows down under load.", p.Name)
			f.Fix = "The limit is there, not in this service: a larger pool would only add to its load. Make the calls cheaper or rarer, or give it more capacity." + untilThen
		}
		findings = append(findings, f)
	}
	for _, p := range c.Loaded.Pools {
		if c.Strained && !c.rateless && p.DiscardedPerSecond >= dialsOften*c.loaded.rate {
			findings = append(findings, Finding{
				ID: "connection-churn", weight: rootCause,
				Summary:  fmt.Sprintf("The pool %q closes %.1f connections a request, because it may keep too few idle.", p.Name, p.DiscardedPerSecond/c.loaded.rate),
				Evidence: []string{fmt.Sprintf("%s are in use on average", stats.FormatNumber(p.InUse))},
				Fix:      "Raise db.SetMaxIdleConns, which is 2 by default, to the pool's size. kit/pool/sqlguard does.",
			})
		}
	}
	return findings
}

// holdTimes is for a request, by Little's law. before is zero if it is unknown.
func (c *evidenceCase) holdTimes(p observe.Pool) (now, before float64) {
	if c.Healthy != nil && c.Healthy.Rate > 0 {
		// Under one connection, a few glances say too little.
		if i := slices.IndexFunc(c.Healthy.Pools, func(h observe.Pool) bool { return h.Name == p.Name }); i >= 0 && c.Healthy.Pools[i].InUse >= 1 {
			before = c.Healthy.Pools[i].InUse / c.Healthy.Rate
		}
	}
	return p.InUse / c.loaded.rate, before
}

// poolSizeFix sizes a pool by Erlang C, from the mean number of connections in use.
func poolSizeFix(setting string, busy float64, dependency string) string {
	const chanceOfWaiting = 0.1
	return fmt.Sprintf("Raise %s: %d connections would carry twice this rate with nine calls in ten not waiting, if %s can take them. If not, kit/pool keeps room by refusing low-priority work.",
		setting, stats.ServersFor(2*busy, chanceOfWaiting), dependency)
}
