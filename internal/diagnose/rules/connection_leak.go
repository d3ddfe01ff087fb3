package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:       "connection-leak",
	Meaning:  "Rows, transactions or response bodies are left open, and keep their connections.",
	Needs:    []*Need{needsLoad, needsWaits},
	Explains: []string{"pool-too-small", "goroutine-leak", "fd-leak", "memory-leak", "connection-churn"},
	check:    checkConnectionLeak,
})

const closeFix = "Close every Rows and response body, and end every transaction, on all paths: defer it right after the error check."

func checkConnectionLeak(m *model.Model) []*cause {
	var causes []*cause
	for _, pool := range m.OfResourceKind(model.ConnectionPool) {
		if c := abandonedConnections(m, pool); c != nil {
			causes = append(causes, c)
		} else if c := deadPool(m, pool); c != nil {
			causes = append(causes, c)
		}
	}
	if c := growingConnections(m); c != nil && causes == nil {
		causes = append(causes, c)
	}
	return causes
}

func abandonedConnections(m *model.Model, pool *model.Resource) *cause {
	abandoned := func(d *model.Demand) bool { return d.Abandoned }
	demands := pool.TopHolder(abandoned)
	var connections float64
	for _, d := range demands {
		connections += d.Busy
	}
	if connections < 1 || pool.Share(abandoned) < thresholds.HolderShare {
		return nil
	}
	c := at(m, demands[0].Place)
	c.on(pool, abandoned, 1)
	c.leaks, c.Share, c.explainsAll = true, pool.Wait.Share, true
	c.Summary = fmt.Sprintf("Connections that are taken at %s stay out of the pool after their request has ended. That %s.",
		c.Site, c.takes())
	c.Evidence = []string{fmt.Sprintf("about %.0f are out with nobody using them", connections), stateOf(m, pool)}
	c.Fix = closeFix + " A larger pool would only put off the limit."
	if !pool.Full {
		c.relief = nil
	}
	return c
}

// deadPool is for one that all wait for, though nothing is seen to use it.
func deadPool(m *model.Model, pool *model.Resource) *cause {
	allWait := m.Overloaded && pool.Full && pool.Wait.Share >= thresholds.QueueDominates
	if !allWait || pool.Busy >= thresholds.DeadPoolBusy || m.GetsConnectionsBack(pool) {
		return nil
	}
	c := at(m, m.CallPlace(pool.WaitPath))
	c.resource = pool
	c.leaks = true
	c.Share = pool.Wait.Share
	c.explainsAll = true
	c.Summary = fmt.Sprintf("Requests wait at %s for a connection to %s, yet none is in use: they were taken and never given back.",
		c.Site, pool.Client.Dependency)
	c.Evidence = []string{"next to no call is under way"}
	c.Fix = closeFix + " The leak may be at another call on this pool."
	return c
}

// growingConnections finds the goroutines that net/http and database/sql keep beside each open body, Rows or Tx.
func growingConnections(m *model.Model) *cause {
	unreadBody := func(s stack) bool { return golang.ReadLoop.In(s) && golang.Select.In(s) }
	grown, place := growingGoroutines(m, unreadBody), dialingPlace(m)
	if grown != nil {
		if call := m.Loaded.UnclosedCall(grown.perRequest * m.Loaded.Rate); call != nil {
			place = m.CallPlace(call.Path)
		}
	} else {
		grown = growingGoroutines(m, golang.AwaitsRowsOrTx.In)
		place = m.CallPlace(m.TopPath(func(p *model.ClassifiedSpan) bool { return p.Client == golang.SQL }))
	}
	if grown == nil {
		return nil
	}
	c := leakCause(m, place, grown, "connections")
	c.Summary = fmt.Sprintf("The call at %s leaves its connection open%s", c.Site, c.Summary)
	c.Fix = closeFix
	return c
}
