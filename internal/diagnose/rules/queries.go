package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/stats"
)

// This file has what the rules about a database's statements share.

// querySymptoms lists what a costly statement brings about.
var querySymptoms = []string{
	"slow-dependency", "pool-too-small", "concurrency-cap", "slow-consumer", "connection-churn", "cpu-hotspot",
	"alloc-churn", "gc-too-frequent", "background-load", "db-connection-limit",
}

// limitOfQueries returns the bottleneck on which some statements have the largest share, if that is large enough to
// name them. It returns nil otherwise.
func limitOfQueries(m *model.Model, has func(*model.Demand) bool, kinds ...model.ResourceKind) *model.Resource {
	minShare := map[model.ResourceKind]float64{
		model.MachineCPU:     thresholds.DemandShare,
		model.DatabaseCPU:    thresholds.DemandShare,
		model.ServiceCPU:     thresholds.CPUCostShare,
		model.Remote:         thresholds.WaitExplains,
		model.Latency:        thresholds.WaitExplains,
		model.ConnectionPool: thresholds.HolderShare,
		model.Slots:          thresholds.QueueDominates,
	}
	kinds = append(kinds, model.MachineCPU, model.DatabaseCPU, model.Remote, model.Latency)
	var shares model.Ranking[*model.Resource]
	for _, r := range m.Bottlenecks {
		if share := r.Share(has); slices.Contains(kinds, r.Kind) && share >= minShare[r.Kind] {
			shares.Add(r, share)
		}
	}
	return shares.Top().Key
}

// atQuery starts a cause at the line that sends a query, if that is known.
func atQuery(m *model.Model, q *model.Query) *cause {
	if len(q.Senders) == 0 {
		return &cause{}
	}
	c := at(m, m.CallPlace(q.Senders[0].Path))
	c.Join = q.Join
	return c
}

// describeQuery fills in what a cause has from its main query. It follows c.on.
func (c *cause) describeQuery(m *model.Model, q *model.Query) {
	c.Statement, c.Route = shortStatement(q.Text), ""
	if len(q.Senders) > 0 && !q.IsBackground() {
		c.Route = q.Senders[0].Routes.Majority()
	}
	c.Share = m.Measure(func(p *model.ClassifiedSpan) bool { return p.Call != nil && p.Call.Query == q }).Share
	if m.Loaded.Seconds == 0 {
		c.Share = q.Share()
	}
	c.Evidence = append(c.Evidence, stateOf(m, c.resource), queryFigures(m, q))
	switch q.Join {
	case model.JoinLikely:
		c.Evidence = append(c.Evidence, "the line is likely, since only its calls fit the statement's count and time; --build would make it certain")
	case model.JoinPossible:
		c.Evidence = append(c.Evidence, "the line is a guess, since other calls fit the statement's count and time too; --build would make it certain")
	}
}

// shortStatement leaves out the middle of a long statement, where its list of columns is.
func shortStatement(text string) string {
	const head, tail = 200, 500
	runes := []rune(text)
	if len(runes) <= head+tail {
		return text
	}
	return string(runes[:head]) + " ... " + string(runes[len(runes)-tail:])
}

// subjectOf is "The query at store.go:12", or without a line, "One query".
func (c *cause) subjectOf(q *model.Query) string {
	noun := "query"
	if q.Server.Protocol == evidence.ProtocolRedis {
		noun = q.Text
	}
	switch {
	case c.Site == model.Site{} && noun == q.Text:
		return "The command " + noun
	case c.Site == model.Site{}:
		return "One " + noun
	case q.IsBackground():
		return fmt.Sprintf("The %s that a background job sends at %s", noun, c.Site)
	}
	return fmt.Sprintf("The %s at %s", noun, c.Site)
}

// queryFigures says what the server counted of a query, for evidence.
func queryFigures(m *model.Model, q *model.Query) string {
	noun := "query"
	if q.Server.Protocol == evidence.ProtocolRedis {
		noun = "command"
	}
	parts := []string{fmt.Sprintf("the %s takes %s of %s's time", noun, percent(q.Share()), q.Server.Name())}
	if perRequest := m.QueryPerRequest(q); perRequest > 0 && !q.IsBackground() {
		parts = append(parts, fmt.Sprintf("runs %s a request", stats.WithNoun(number(perRequest), "time")))
	}
	if q.Each() > 0 {
		parts = append(parts, fmt.Sprintf("needs %s a call", seconds(q.Each())))
	}
	if q.Rows > 0 {
		parts = append(parts, "returns "+stats.WithNoun(number(q.Rows/q.Calls), "row"))
	}
	return listed(parts)
}

// listed is "a, b and c".
func listed(parts []string) string {
	last := len(parts) - 1
	if last < 1 {
		return strings.Join(parts, "")
	}
	return strings.Join(parts[:last], ", ") + " and " + parts[last]
}

// removableOf is the share of a query's time that would go if it were as quick as a lookup.
func removableOf(q *model.Query) float64 {
	if q.Each() == 0 {
		return thresholds.MaxRemoved
	}
	return min(max(1-thresholds.QuickCallCPU/q.Each(), thresholds.HalfRemoved), thresholds.NearlyAllRemoved)
}

// ownQueries lists a server's queries that no other client sends.
func ownQueries(s *model.Server) []*model.Query {
	return slices.DeleteFunc(slices.Clone(s.Queries), func(q *model.Query) bool { return q.Foreign })
}

// flagFor is the flag that lets brunt see inside a kind of server, or "".
func flagFor(protocol string) string {
	return map[string]string{
		evidence.ProtocolPostgres: "--postgres URL", evidence.ProtocolMySQL: "--mysql DSN", evidence.ProtocolRedis: "--redis URL",
	}[protocol]
}
