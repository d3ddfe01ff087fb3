package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

var nPlusOne = &Rule{
	ID:      "n-plus-one",
	Meaning: "A loop calls a dependency once for each item.",
	Needs:   []*Need{needsWaits, needsReadableTrace},
	Explains: []string{
		"slow-dependency", "pool-too-small", "concurrency-cap", "connection-churn", "cpu-hotspot", "alloc-churn",
		"gc-too-frequent", "long-transaction", "stream-cap", "hot-key",
	},
	check: checkNPlusOne,
}

func checkNPlusOne(m *model.Model) []*cause {
	if m.Rateless {
		return nil
	}
	repeated := func(call *model.Call) bool { return m.Repeats(call) >= thresholds.ManyCalls }
	loopOf := func(call *model.Call) model.Place { return m.LoopPlace(m.CallPlace(call.Path)) }
	var causes []*cause
	for _, group := range groupCalls(m, repeated, loopOf) {
		// Whatever else the loop does for each item, such as building the statement, goes with the calls.
		has := func(d *model.Demand) bool { return group.has(d) || d.Sample != nil && d.Passes(group.place.Frame()) }
		resource, share := m.Heaviest(has)
		if share < thresholds.DemandShare {
			continue
		}
		call := group.main()
		repeats := m.Repeats(call)
		c := at(m, group.place)
		c.on(resource, has, 1-thresholds.BatchCost/repeats)
		c.Statement, c.Share = call.Statement, group.wait(m).Share
		c.Summary = fmt.Sprintf("The loop at %s sends %s one %s for each item, about %.0f in a request. That %s.",
			c.Site, call.Name(), nounOf(call), repeats, c.takes())
		c.Evidence = []string{stateOf(m, resource), group.timing(m)}
		c.Fix = batchFix(call)
		causes = append(causes, c)
	}
	return causes
}

func batchFix(call *model.Call) string {
	switch {
	case golang.IsDatabase(call.Protocol) && golang.IsWrite(call.Statement):
		return "Collect the items in the loop, and write them after it, in one statement with many rows."
	case golang.IsDatabase(call.Protocol):
		return "Fetch all the items before the loop, in one query: a join, or WHERE id IN (...)."
	case call.Protocol == evidence.ProtocolRedis:
		return "Send the commands together, in one pipeline or in one command for many keys, such as MGET."
	}
	return "Make one call that takes all the items, in place of one for each."
}
