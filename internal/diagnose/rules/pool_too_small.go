package rules

import (
	"fmt"
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/stats"
)

var _ = register(&Rule{
	ID:      "pool-too-small",
	Meaning: "Requests wait for a connection, while calls take as long as they did when healthy.",
	Needs:   []*Need{needsWaitsOrPools},
	Knob:    SizeKnob,
	check:   checkPoolTooSmall,
})

func checkPoolTooSmall(m *model.Model) []*cause {
	if m.Loaded.Seconds == 0 {
		return smallReportedPools(m)
	}
	var causes []*cause
	for _, pool := range m.FullOfKind(model.ConnectionPool) {
		// Where the cores are full too, connections may be held only for want of one. The healthy step would tell.
		shortOfCPU := m.OutOfCPU() || m.Crowded() || m.Starved()
		if pool.Client.Streams || shortOfCPU && !m.HasHealthyTimes() {
			continue
		}
		c := fullPool(m, pool)
		c.Summary = fmt.Sprintf("%s is spent waiting for a connection from %s.", waitShare(m, pool.Wait), pool.Name)
		c.Fix = fmt.Sprintf("Raise %s.", pool.Client.Setting)
		if busy := connectionsInUse(pool); busy >= 0.5 {
			c.Evidence = append(c.Evidence,
				fmt.Sprintf("the number of connections in use is about %.0f", math.Round(busy)))
			c.Fix = poolSizeFix(pool.Client.Setting, busy, pool.Client.Dependency)
		}
		if pool.Reported != nil {
			c.Evidence = append(c.Evidence, describePool(*pool.Reported))
		}
		causes = append(causes, c)
	}
	return causes
}

// fullPool starts a cause whose fix is to lift a pool's limit. A size has no line of its own, so the line is the one
// whose connections are held the most.
func fullPool(m *model.Model, pool *model.Resource) *cause {
	place := m.CallPlace(pool.WaitPath)
	holders := pool.TopHolder(model.Any)
	if holders != nil {
		place = m.BorrowPlace(holders[0])
	}
	c := at(m, place)
	c.resource, c.relief, c.Share = pool, &model.Relief{Lifts: pool}, pool.Wait.Share
	c.Evidence = []string{"the wait is " + describeWait(m, pool.Wait)}
	if holders != nil {
		share := pool.Share(func(d *model.Demand) bool { return slices.Contains(holders, d) })
		c.Evidence = append(c.Evidence,
			fmt.Sprintf("its largest holder is %s, with %s", m.Site(holders[0].Place), percent(share)))
	}
	if m.HasHealthyTimes() {
		c.Evidence = append(c.Evidence,
			fmt.Sprintf("a connection is held %.1f times as long as when healthy", pool.Slowdown()))
	} else {
		c.Evidence = append(c.Evidence,
			"one level of load can't show whether "+pool.Client.Dependency+" slows down; `brunt find` can")
	}
	return c
}

func connectionsInUse(pool *model.Resource) float64 {
	if pool.Reported != nil {
		return pool.Reported.InUse
	}
	return pool.Busy
}

// poolSizeFix sizes a pool by Erlang C, from the mean number of connections in use.
func poolSizeFix(setting string, busy float64, dependency string) string {
	return fmt.Sprintf("Raise %s: %d connections would handle twice this rate with under %s of calls waiting, if %s can take them.",
		setting, stats.ServersFor(2*busy, thresholds.ChanceOfWaiting), percent(thresholds.ChanceOfWaiting), dependency)
}

func describePool(p evidence.Pool) string {
	text := fmt.Sprintf("the pool %q has %s of its %d connections in use, and %s requests waiting",
		p.Name, number(p.InUse), p.Size, number(p.Waiting))
	if p.HoldMS > 0 {
		text += fmt.Sprintf("; one waits %s and holds it for %s", seconds(p.WaitMS/1e3), seconds(p.HoldMS/1e3))
	}
	return text
}

// fullReportedPools lists the pools that report a standing queue.
func fullReportedPools(m *model.Model) []evidence.Pool {
	if m.OutOfCPU() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.Loaded.Pools), func(p evidence.Pool) bool {
		full := p.Size > 0 && p.InUse >= thresholds.PoolInUseShare*float64(p.Size)
		queued := p.Waiting >= 1 && (m.Overloaded || p.Waiting >= p.InUse)
		return !full || !queued
	})
}

func reportedPoolCause(p evidence.Pool) *cause {
	return &cause{Finding: Finding{
		Resource: model.PoolID(p.Name), Share: p.Waiting / (p.Waiting + p.InUse), Evidence: []string{describePool(p)},
	}}
}

// smallReportedPools goes by what pools report of themselves, for a service whose waits can't be seen.
func smallReportedPools(m *model.Model) []*cause {
	var causes []*cause
	for _, pool := range fullReportedPools(m) {
		c := reportedPoolCause(pool)
		c.Summary = fmt.Sprintf("Requests spend %s of their time with the pool %q waiting for a free connection.",
			percent(c.Share), pool.Name)
		c.Fix = poolSizeFix("its size", pool.InUse, "what it connects to")
		if _, before := holdTimes(m, pool); before == 0 {
			c.Evidence = append(c.Evidence,
				"what it connects to may be slowing down instead; `brunt find` with profiles can tell")
		}
		causes = append(causes, c)
	}
	return causes
}

// holdTimes is how long a request holds a connection, by Little's law. before is zero if it is unknown.
func holdTimes(m *model.Model, p evidence.Pool) (now, before float64) {
	now = p.InUse / m.Loaded.Rate
	if m.Healthy == nil {
		return now, 0
	}
	for _, healthy := range m.Healthy.Pools {
		// Under one connection, a few polls say too little.
		if healthy.Name == p.Name && healthy.InUse >= 1 {
			before = healthy.InUse / m.Healthy.Rate
		}
	}
	return now, before
}
