package rules

import (
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var retryStorm = &Rule{
	ID:      "retry-storm",
	Meaning: "The same call is repeated after failures or refusals.",
	Needs:   []*Need{needsWaits, needsHooks},
	Explains: []string{
		"n-plus-one", "slow-dependency", "pool-too-small", "concurrency-cap", "connection-churn", "cpu-hotspot",
		"alloc-churn", "cache-stampede", "long-transaction",
	},
	check: checkRetryStorm,
}

func checkRetryStorm(m *model.Model) []*cause {
	retries := func(call *model.Call) float64 { return call.Retries }
	retried := func(call *model.Call) bool {
		return call.Retries > 0 && call.Retries >= thresholds.RetryShare*call.RoundTrips
	}
	loopOf := func(call *model.Call) model.Place { return m.RetryPlace(call.Path) }
	var causes []*cause
	for _, group := range groupCalls(m, retried, loopOf) {
		loop := group.place.Frame()
		// The pauses between attempts are in the same function as the attempts.
		has := func(d *model.Demand) bool {
			pauses := d.Part != nil && !d.Part.Outbound && d.Part.Kind != golang.Pool && len(d.Path) > 0 &&
				d.Path[0].Func == loop.Func
			return group.has(d) || pauses || d.Passes(loop) || d.Connects && sameDependency(d, group.calls)
		}
		resource, share := m.Heaviest(has)
		if share < thresholds.DemandShare {
			continue
		}
		call := group.main()
		retryShare := group.sum(retries) / group.sum(roundTrips)
		c := at(m, group.place)
		c.on(resource, has, retryShare)
		c.Statement, c.Share = call.Statement, group.wait(m).Share
		c.Summary = fmt.Sprintf("%s of the calls that %s makes to %s repeat one that has just failed. The loop %s.",
			percent(retryShare), c.Site, call.Dependency, c.takes())
		c.Evidence = []string{
			stateOf(m, resource), group.timing(m),
			fmt.Sprintf("%s of them fail", percent(min(model.Ratio(call.Failures, call.RoundTrips), 1))),
		}
		c.Fix = "Retry once or twice at most, after a growing pause with jitter, and honor Retry-After. " +
			"While most calls fail, stop making them: kit/breaker does that."
		causes = append(causes, c)
	}
	return causes
}

func sameDependency(d *model.Demand, calls []*model.Call) bool {
	return d.Call != nil && slices.ContainsFunc(calls, func(call *model.Call) bool { return call.Dependency == d.Call.Dependency })
}
