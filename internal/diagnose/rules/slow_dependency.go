package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

var _ = register(&Rule{
	ID:      "slow-dependency",
	Meaning: "One call has much of a dependency's time, and the dependency is the limit.",
	Needs:   []*Need{needsWaitsOrPools, needsOverload},
	Explains: []string{
		"pool-too-small", "concurrency-cap", "slow-consumer", "stream-cap", "connection-churn", "cpu-hotspot", "alloc-churn",
	},
	check: checkSlowDependency,
})

func checkSlowDependency(m *model.Model) []*cause {
	if m.Loaded.Seconds == 0 {
		return slowBehindReportedPools(m)
	}
	groups := callsByLine(m)
	causes := blockedCalls(m, func(b *model.Blocker) bool { return !b.Call.Background && b.Idle == nil })
	for _, group := range groups {
		resource := limitOf(m, group, group.works)
		// A server that brunt can see inside says itself which statements are costly.
		isSeenCPU := resource != nil && resource.IsCPU() && m.ServerOf(group.main()) != nil
		if resource != nil && !isSeenCPU {
			causes = append(causes, slowCall(m, group, resource))
		}
	}
	for _, dependency := range m.FullOfKind(model.Remote) {
		if !slices.ContainsFunc(causes, func(c *cause) bool { return c.resource == dependency }) {
			causes = append(causes, evenlyLoaded(m, groups, dependency)...)
		}
	}
	return causes
}

// works matches the calls' demands without their new connections.
func (g *callGroup) works(d *model.Demand) bool { return g.has(d) && !d.Connects }

func slowCall(m *model.Model, group *callGroup, resource *model.Resource) *cause {
	call := group.main()
	c := at(m, group.place)
	c.on(resource, group.works, removable(m, group))
	c.Statement, c.Share = call.Statement, group.wait(m).Share
	target := call.Dependency.String()
	if resource.Kind == model.Remote {
		target = call.Name()
	}
	c.Summary = fmt.Sprintf("The %s that %s sends to %s %s.", nounOf(call), c.Site, target, c.takes())
	c.Evidence = []string{stateOf(m, resource), group.timing(m)}
	c.Fix = slowCallFix(call, resource)
	switch server := m.ServerOf(call); {
	case server == nil && flagFor(call.Protocol) != "":
		c.Fix = fmt.Sprintf("Run again with %s, and brunt will say why. %s", flagFor(call.Protocol), c.Fix)
	case call.Query != nil && resource.Kind != model.MachineCPU && call.Query.Busy < thresholds.WaitExplains*call.Busy:
		c.Evidence = append(c.Evidence,
			fmt.Sprintf("the server itself spends only %s of that time on it", percent(call.Query.Busy/call.Busy)))
		c.Fix = "The time goes between the service and the server: in a pooler's queue, a proxy or the network. " +
			"Enlarge the pooler's pool if there is one, or make fewer round trips."
	}
	return c
}

// evenlyLoaded names the largest call of a dependency that is full, whether or not that call dominates it.
func evenlyLoaded(m *model.Model, groups []*callGroup, dependency *model.Resource) []*cause {
	var shares model.Ranking[*callGroup]
	for _, group := range groups {
		shares.Add(group, dependency.Share(group.works))
	}
	// Then background work or new connections fill it, and other rules name those.
	if shares.Total < thresholds.Majority {
		return nil
	}
	c := slowCall(m, shares.Top().Key, dependency)
	c.explainsAll = true
	if shares.Top().Amount >= thresholds.Majority*shares.Total {
		return []*cause{c}
	}
	c.Summary = fmt.Sprintf("%s is the limit, and no one call dominates it. The largest, at %s, %s.",
		capitalized(dependency.Name), c.Site, c.takes())
	c.Fix = "Give it more capacity, or make fewer calls to it. A larger pool would only add to its load."
	return []*cause{c}
}

// limitOf returns the bottleneck that the calls exhaust through the dependency's own work, or nil.
func limitOf(m *model.Model, group *callGroup, has func(*model.Demand) bool) *model.Resource {
	inDependency := func(d *model.Demand) bool { return has(d) && d.Sample == nil }
	var shares model.Ranking[*model.Resource]
	for _, r := range m.Bottlenecks {
		share := r.Share(has)
		var counts bool
		switch r.Kind {
		case model.MachineCPU:
			counts = share >= thresholds.DemandShare && r.Share(inDependency) >= share/2 &&
				!paysForConnections(m, group.main())
		case model.Remote, model.Latency:
			counts = share >= thresholds.WaitExplains
		case model.ConnectionPool:
			// A larger pool is the fix for calls that are all alike, but not for one that is far slower than the rest.
			counts = share >= thresholds.QueueDominates && isRare(group, r)
		}
		if counts {
			shares.Add(r, share)
		}
	}
	return shares.Top().Key
}

// paysForConnections reports whether a quick call's cost comes from the connections that are opened for it. A server
// accepts a connection and sets it up only after the dial has returned, so that work looks like the call's own.
func paysForConnections(m *model.Model, call *model.Call) bool {
	unloaded := cmp.Or(call.Healthy, call)
	isQuick := call.UnloadedEach() < thresholds.QuickCallSeconds
	connects := unloaded.Connecting >= thresholds.ConnectingShare*(unloaded.Connecting+unloaded.Busy)
	return isQuick && connects && churnStep(m) != nil
}

func isRare(group *callGroup, pool *model.Resource) bool {
	var all float64
	for _, d := range pool.Demands {
		if d.Call != nil && !d.Idle() && !d.Connects {
			all += d.Call.RoundTrips
		}
	}
	return group.sum(roundTrips) < thresholds.RareCallShare*all
}

// removable is the share of the calls' cost that would go if they were as cheap as the dependency's median call.
func removable(m *model.Model, group *callGroup) float64 {
	median := m.MedianEach(group.main().Dependency, func(call *model.Call) bool {
		return !slices.Contains(group.calls, call)
	})
	if median == 0 || group.main().UnloadedEach() == 0 {
		return thresholds.MaxRemoved
	}
	return max(1-median/group.main().UnloadedEach(), thresholds.HalfRemoved)
}

func slowCallFix(call *model.Call, resource *model.Resource) string {
	statement := strings.ToUpper(call.Statement)
	switch {
	case call.Protocol == evidence.ProtocolRedis:
		return "Ask Redis for less: use a command that touches fewer elements, or keep the value in the service for a moment."
	case !golang.IsDatabase(call.Protocol):
		return fmt.Sprintf("The limit is in %s. Call it less often (cache or batch), call it outside the request, or give it more capacity.",
			call.Name())
	case golang.IsTransactionControl(statement):
		return "Commits wait for the disk or a replica. Commit less often, by putting more rows in each transaction."
	case golang.IsWrite(statement) && resource.Kind == model.Remote:
		return "These statements probably wait for each other's row locks. Spread the writes over more rows, " +
			"batch them outside the request, or make this the last statement before the commit."
	case golang.IsWrite(statement):
		return "Run EXPLAIN on it. Index what it filters by, and look at the triggers, indexes and foreign keys that " +
			"each row costs. If the request needs no result, write in batches outside it."
	case strings.Contains(statement, " OFFSET "):
		return "Run EXPLAIN on it. Index what it filters and sorts by, and if the offset is large, page by key instead."
	case strings.HasPrefix(statement, "SELECT COUNT("):
		return "A count reads every row that matches. Index what it filters by, or keep the total and update it."
	}
	return "Run EXPLAIN on it, and index what it filters, joins or sorts by. If it needs all that it reads, cache its result."
}

// slowBehindReportedPools goes by what pools report of themselves, for a service whose waits can't be seen.
func slowBehindReportedPools(m *model.Model) []*cause {
	var causes []*cause
	for _, pool := range fullReportedPools(m) {
		now, before := holdTimes(m, pool)
		if before == 0 || now <= thresholds.Slowdown*before {
			continue
		}
		c := reportedPoolCause(pool)
		c.explainsAll = true
		c.Summary = fmt.Sprintf("What the pool %q connects to slows down under load.", pool.Name)
		c.Evidence = append(c.Evidence,
			fmt.Sprintf("a request holds a connection for %s, against %s when healthy", seconds(now), seconds(before)))
		c.Fix = "The limit is there, so a larger pool would only add to its load. " +
			"Make the calls cheaper or rarer, or give it more capacity."
		causes = append(causes, c)
	}
	return causes
}
