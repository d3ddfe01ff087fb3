package experiment

import (
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
)

// violations counts the requests that broke one condition.
type violations struct{ bad, total uint64 }

func violationsOf(c check, r *load.Result) violations {
	outcomes := c.outcomes(r)
	return violations{c.condition.Violations(outcomes), outcomes.Latency.Count()}
}

func (v violations) plus(other violations) violations {
	return violations{v.bad + other.bad, v.total + other.total}
}

func (v violations) share() float64 { return float64(v.bad) / float64(max(v.total, 1)) }

// exceeds reports whether v's share is higher than other's by more than chance.
func (v violations) exceeds(other violations) bool {
	const alpha = 0.001
	return stats.BinomialTail(v.bad, v.bad+other.bad, float64(v.total)/float64(v.total+other.total)) < alpha
}

// background is the steps of a search in which no backlog grew. Together they show the errors and stalls that a target
// has at any rate, which say nothing of its capacity.
type background []*load.Result

// between pools the steps whose rates are within two bounds.
func (b background) between(c check, low, high float64) (pooled violations) {
	for _, r := range b {
		if r.Plan.Rate >= low && r.Plan.Rate <= high {
			pooled = pooled.plus(violationsOf(c, r))
		}
	}
	return pooled
}

// wellBelow is the share of a rate up to which the load can't be the cause of what fails at that rate.
const wellBelow = 0.75

// isSeenWellBelow reports whether any step well below a rate broke a condition.
func (b background) isSeenWellBelow(c check, rate float64) bool {
	return b.between(c, 0, wellBelow*rate).bad > 0
}

// explains reports whether other steps broke a condition about as often as r did, and those at lower rates not
// significantly less often. It returns their violations together with r's.
func (b background) explains(c check, r *load.Result) (pooled violations, explained bool) {
	const near, minSeen = 1.1, 2
	others := slices.DeleteFunc(slices.Clone(b), func(other *load.Result) bool { return other == r })
	own, below := violationsOf(c, r), others.between(c, 0, wellBelow*r.Plan.Rate)
	// Slow requests near the limit are likely to be the load's doing, so for those only lower rates count.
	usual := below
	if c.condition.Metric == stats.Errors {
		usual = others.between(c, 0, near*r.Plan.Rate)
	}
	isCommon := usual.bad >= minSeen && usual.share() >= c.condition.Allowance()/3
	return own.plus(usual), isCommon && !own.exceeds(below)
}

// isSameAtAnyRate reports whether a condition was surely broken both at low rates and at rates three times as high, and
// about as often. It returns the share of requests that broke it.
func (b background) isSameAtAnyRate(c check) (share float64, same bool) {
	const minSpan, maxOddsRatio = 2.9, 2
	lowest, highest := math.Inf(1), 0.0
	for _, r := range b {
		lowest, highest = min(lowest, r.Plan.Rate), max(highest, r.Plan.Rate)
	}
	if highest < minSpan*lowest {
		return 0, false
	}
	middle := math.Sqrt(lowest * highest)
	low, high := b.between(c, 0, middle), b.between(c, math.Nextafter(middle, highest), highest)
	odds := func(v violations) float64 { return (float64(v.bad) + 0.5) / (float64(v.total-v.bad) + 0.5) }
	ratio := odds(high) / odds(low)
	isSure := low.bad > 0 && isSurelyMissed(c.condition, low.bad, low.total) &&
		isSurelyMissed(c.condition, high.bad, high.total)
	// Where nearly everything fails, the target may be turning away all but a fixed number of requests.
	isPartial := high.share() < 0.9
	return low.plus(high).share(), isSure && isPartial && ratio < maxOddsRatio && ratio > 1.0/maxOddsRatio
}
