package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/stats"
)

var _ = register(&Rule{
	ID:       "db-connection-limit",
	Meaning:  "The database refuses connections, or the pools could exceed what it allows.",
	Needs:    []*Need{needsSQLServer},
	Explains: []string{"connection-churn", "slow-dependency", "retry-storm", "pool-too-small"},
	Knob:     SizeKnob,
	check:    checkDBConnectionLimit,
})

func checkDBConnectionLimit(m *model.Model) []*cause {
	var causes []*cause
	for _, r := range m.OfResourceKind(model.ServerConnections) {
		s := r.Server
		pooled, unbounded := poolSizes(m, s)
		limit := fmt.Sprintf("%s allows %.0f", s.Connections.Setting, s.Connections.Limit)
		c := &cause{resource: r, tier: lastResort}
		switch {
		case r.Full:
			c.Summary = fmt.Sprintf("%s has no connection left, and refuses new ones: %s.", s, limit)
			c.symptom = c.Summary
			if isFirstLimit(m, r) {
				c.tier, c.explainsAll = hostLimit, true
			}
		case pooled > s.Connections.Limit:
			c.Summary = fmt.Sprintf("The service's pools may open %.0f connections to %s, and %s. A burst would be refused.", pooled, s, limit)
		default:
			continue
		}
		c.Evidence = []string{fmt.Sprintf("at most %.0f were open", s.Connections.Peak)}
		if s.Connections.Refused > 0 {
			c.Evidence = append(c.Evidence, fmt.Sprintf("the server refused %s a second", number(s.Connections.Refused)))
		}
		if unbounded {
			c.Evidence = append(c.Evidence, "the service's pool has no limit")
		} else if pooled > 0 && r.Full {
			c.Evidence = append(c.Evidence, fmt.Sprintf("the service's pools may open %.0f", pooled))
		}
		c.Fix = fmt.Sprintf("Limit the pools so that all replicas together stay under %.0f, and requests wait for a connection in place of failing. "+
			"If they need more, put a pooler before the server, or raise its limit.", s.Connections.Limit)
		causes = append(causes, c)
	}
	return causes
}

// poolSizes adds up the limits of the service's pools for a server, as far as they are known. A pool that goes to
// another address has a pooler between, and may be as large as it likes.
func poolSizes(m *model.Model, s *model.Server) (total float64, unbounded bool) {
	for _, pool := range m.PoolsOf(s) {
		if pool.Reported == nil || !s.IsReachedDirectly(pool) {
			continue
		}
		total += float64(pool.Reported.Size)
		unbounded = unbounded || pool.Reported.Size == 0
	}
	return total, unbounded
}

// isFirstLimit tells a limit that is too low from one that is reached because something else is full. Refused
// connections cost CPU themselves, so it goes by the healthy step where there is one.
func isFirstLimit(m *model.Model, connections *model.Resource) bool {
	s := connections.Server
	if !m.Overloaded || len(m.FullOfKind(model.RowLock)) > 0 {
		return false
	}
	// Connections are asked for at random, so some are refused well before all are in use on average.
	inUse := thresholds.Slowdown * m.DemandOf(connections) * m.Loaded.Rate
	if m.Healthy != nil &&
		float64(stats.ServersFor(min(inUse, connections.Servers), thresholds.RefusedShare)) >= connections.Servers {
		return true
	}
	if h := s.Healthy; h != nil && h.HostCores > 0 {
		return h.HostBusy < thresholds.SpareAtHalfLoad*h.HostCores
	}
	return !m.Crowded() && !m.OutOfCPU() && !s.Work.Full && s.Work.Slowdown() < thresholds.Slowdown
}
