package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

var _ = register(&Rule{
	ID:      "n-plus-one",
	Meaning: "A loop calls a dependency once for each item.",
	Needs:   []*Need{needsWaits, needsReadableTrace},
	Explains: []string{
		"slow-dependency", "pool-too-small", "concurrency-cap", "connection-churn", "cpu-hotspot", "alloc-churn",
		"gc-too-frequent", "long-transaction", "stream-cap", "hot-key",
	},
	check: checkNPlusOne,
})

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
	if causes != nil {
		return causes
	}
	return repeatedQueries(m)
}

// repeatedQueries goes by what a server counts, for calls that are in no one loop or that brunt can't see.
func repeatedQueries(m *model.Model) []*cause {
	var causes []*cause
	for _, s := range m.Servers {
		var perRequest model.Ranking[*model.Query]
		var calls float64
		for _, q := range s.Queries {
			if !q.IsBackground() {
				perRequest.Add(q, m.QueryPerRequest(q))
				calls += q.Calls
			}
		}
		q, repeats := perRequest.Top().Key, perRequest.Top().Amount
		if s.Protocol == evidence.ProtocolRedis {
			// Redis reads a whole pipeline at once, so its reads count the round trips.
			repeats = perRequest.Total * min(model.Ratio(s.Reads, calls), 1)
		}
		if repeats < thresholds.ManyCountedCalls || !m.Overloaded {
			continue
		}
		has := q.Has
		if s.Protocol == evidence.ProtocolRedis {
			has = func(d *model.Demand) bool {
				return d.Query != nil && d.Query.Server == s || d.Call != nil && m.ServerOf(d.Call) == s
			}
		}
		c := atQuery(m, q)
		c.Statement, c.Share = shortStatement(q.Text), q.Share()
		c.Summary = fmt.Sprintf("Each request sends %s one query about %.0f times.", s.Name(), repeats)
		if s.Protocol == evidence.ProtocolRedis {
			c.Summary = fmt.Sprintf("Each request makes about %.0f round trips to Redis, for small commands that one pipeline would carry.", repeats)
		}
		c.Evidence = []string{queryFigures(m, q)}
		c.Fix = batchFix(&model.Call{Dependency: model.Dependency{Protocol: s.Protocol}, Statement: q.Text})
		// Most of the cost is usually the service's own, which only its trace shows.
		if m.Loaded.Seconds > 0 {
			resource, share := m.Heaviest(has)
			if share < thresholds.DemandShare {
				continue
			}
			c.on(resource, has, 1-thresholds.BatchCost/repeats)
			c.Statement = shortStatement(q.Text)
		}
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
