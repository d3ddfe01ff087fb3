package rules

import (
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:      "retry-storm",
	Meaning: "The same call is repeated after failures or refusals.",
	Needs:   []*Need{needsWaits, needsHooks},
	Explains: []string{
		"n-plus-one", "slow-dependency", "pool-too-small", "concurrency-cap", "connection-churn", "cpu-hotspot",
		"alloc-churn", "cache-stampede", "long-transaction",
	},
	check: checkRetryStorm,
})

func checkRetryStorm(m *model.Model) []*cause {
	retries := func(call *model.Call) float64 { return retriesOf(m, call) }
	retried := func(call *model.Call) bool {
		return retries(call) > 0 && retries(call) >= thresholds.RetryShare*call.RoundTrips
	}
	loopOf := func(call *model.Call) model.Place { return m.RetryPlace(call.Path) }
	var causes []*cause
	for _, group := range groupCalls(m, retried, loopOf) {
		loop := group.place.Frame()
		// The pauses between attempts are in the same function as the attempts.
		has := func(d *model.Demand) bool {
			pauses := d.Span != nil && !d.Span.Outbound && d.Span.Kind != golang.Pool && len(d.Path) > 0 &&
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
		c.Summary = fmt.Sprintf("%s of the calls that %s makes to %s are retries. The loop %s.",
			percent(retryShare), c.Site, call.Dependency, c.takes())
		c.Evidence = []string{stateOf(m, resource), group.timing(m)}
		c.Fix = "Retry only what may succeed the next time, which a 404 won't. If it is a conflict, lock the row or " +
			"change it in one statement instead."
		if call.Retries > 0 {
			failing := min(model.Ratio(call.Failures, call.RoundTrips), 1)
			c.Evidence = append(c.Evidence, percent(failing)+" of them fail")
			c.Fix = "Retry once or twice at most, after a growing pause with jitter, and honor Retry-After. " +
				"While most calls fail, stop making them: kit/breaker does that."
		}
		causes = append(causes, c)
	}
	return causes
}

// retriesOf is a call's retries a second. The hooks count those that follow an error. One that follows an ordinary
// answer, such as a 404 or an update of no rows, is known by the loop that it is in.
func retriesOf(m *model.Model, call *model.Call) float64 {
	repeated := call.Requests > 0 && call.RoundTrips >= thresholds.RetriedCalls*call.Requests
	if repeated && m.IsRetried(call) {
		return call.RoundTrips - call.Requests
	}
	// Retries stop at a success. A loop that goes on after successes too is over items, some of which fail.
	afterSuccess := call.RoundTrips - call.Requests - call.Retries
	if afterSuccess >= call.Requests && !m.InRetryLoop(call) {
		return 0
	}
	return call.Retries
}

func sameDependency(d *model.Demand, calls []*model.Call) bool {
	return d.Call != nil &&
		slices.ContainsFunc(calls, func(call *model.Call) bool { return call.Dependency == d.Call.Dependency })
}
