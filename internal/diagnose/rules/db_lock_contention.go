package rules

import (
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/sqltext"
)

var _ = register(&Rule{
	ID:       "db-lock-contention",
	Meaning:  "Statements wait for a row or table lock.",
	Needs:    []*Need{needsSQLServer},
	Explains: append(slices.Clone(querySymptoms), "cache-stampede", "long-transaction"),
	check:    checkDBLockContention,
})

func checkDBLockContention(m *model.Model) []*cause {
	var causes []*cause
	for _, locks := range m.FullOfKind(model.RowLock) {
		holders := topLockHolder(locks)
		holder := holders[0]
		c := atLockHolder(m, holder)
		c.resource, c.has = locks, func(d *model.Demand) bool { return slices.Contains(holders, d) }
		c.relief = &model.Relief{Lifts: locks, Removes: lockWaitsOf(locks)}
		c.Share = locks.Wait.Share
		var waiters model.Ranking[*model.Query]
		for _, q := range locks.Waiters {
			waiters.Add(q, q.Waits.Lock)
		}
		waiter := waiters.Top().Key
		c.describeLock(m, holders, waiter, waiters.Total)
		c.addSlowCall(m, holder.Call)
		// A stall leaves a cache empty, and its misses then pile up behind the lock.
		c.explainsAll = m.Stalls()
		causes = append(causes, c)
	}
	return causes
}

// addSlowCall names what the service does while it holds the lock, if that is most of the transaction. The call may be
// nil.
func (c *cause) addSlowCall(m *model.Model, locker *model.Call) {
	if locker == nil {
		return
	}
	idle := m.IdleInTransactionOf(locker)
	if idle == nil {
		return
	}
	c.Holder = new(m.Site(slowCallPlace(m, idle, []*model.Demand{{Path: locker.Path}})))
	c.Summary += fmt.Sprintf(" Its transaction stays open while %s %s.", c.Holder, model.Doing([]*model.Demand{idle}))
	c.Fix = fmt.Sprintf("Do the work at %s before the transaction begins or after it commits. ", c.Holder) + c.Fix
}

// topLockHolder returns the demands of the statement that causes the most waiting.
func topLockHolder(locks *model.Resource) []*model.Demand {
	statementOf := func(d *model.Demand) string { return sqltext.Key(d.Statement) }
	var waiting model.Ranking[string]
	for _, d := range locks.Demands {
		waiting.Add(statementOf(d), d.Busy)
	}
	top := waiting.Sorted()[0].Key
	return locks.Select(func(d *model.Demand) bool { return statementOf(d) == top })
}

func atLockHolder(m *model.Model, holder *model.Demand) *cause {
	c := &cause{}
	if call := holder.Call; call != nil {
		c = at(m, m.CallPlace(call.Path))
		c.Join = model.JoinExact
		if call.Statement == "" {
			c.Join = holder.Query.Join
		}
		if !call.Background {
			c.Route = holder.Route
		}
	}
	c.Statement = shortStatement(holder.Statement)
	return c
}

// lockWaitsOf gives the part of each demand elsewhere that is a wait for the locks.
func lockWaitsOf(locks *model.Resource) func(*model.Demand) float64 {
	return func(d *model.Demand) float64 {
		if d.Call == nil || d.ServerCPU || d.Sample != nil || !slices.Contains(locks.Waiters, d.Call.Query) {
			return 0
		}
		return model.Ratio(d.Call.Query.Waits.Lock, d.Call.Query.Busy)
	}
}

func (c *cause) describeLock(m *model.Model, holders []*model.Demand, waiter *model.Query, waiting float64) {
	locks, holder := c.resource, holders[0]
	var idle, committing, all float64
	kind := "row"
	for _, d := range holders {
		all += d.Busy
		if wait := d.LockWait; wait != nil {
			idle, committing, kind = idle+d.Busy*wait.HolderIdle, committing+d.Busy*wait.HolderCommitting, wait.Kind
		}
	}
	taker := "the statement at " + c.Site.String()
	switch {
	case holder.Query != nil && holder.Query.Foreign:
		taker = "another client's statement"
	case c.Statement == "":
		taker = "a session that brunt could not see"
	case c.Site == model.Site{}:
		taker = "one statement"
	case holder.Call.Background:
		taker = "a background job's statement at " + c.Site.String()
	}
	c.Summary = fmt.Sprintf("On average %s sessions of %s wait for %s, and %s of that waiting is for the %s lock that %s takes.",
		number(waiting), locks.Server.Name(), locks.Name, percent(locks.Share(c.has)), kind, taker)
	c.Evidence = []string{fmt.Sprintf("lock waits are %s of the server's time", percent(waiting/locks.Server.Busy()))}
	if holder.Query != waiter {
		c.Evidence = append(c.Evidence, fmt.Sprintf("%s waits the most: %s",
			uncapitalized(atQuery(m, waiter).subjectOf(waiter)), shortStatement(waiter.Text)))
	}
	c.Fix = "Spread the writes over more rows, or add them up outside the request."
	switch {
	case kind == "table":
		c.Fix = "Don't lock the whole table: change its rows in small batches, or use the statement's CONCURRENTLY form."
	case kind == "advisory":
		c.Fix = "Take the lock on a key for each item, and not on one for all of them."
	case holder.Query != waiter:
		c.Fix = "Have it lock fewer rows for less time: work in small batches, and commit each."
	case idle >= thresholds.QueueDominates*all:
		c.Evidence = append(c.Evidence, "the holder is mostly between the statements of its transaction")
		c.Fix = "Make this the last statement before the commit. If that is not enough, " + uncapitalized(c.Fix)
	case committing >= thresholds.QueueDominates*all:
		c.Evidence = append(c.Evidence, "the holder is mostly waiting for its commit")
	}
	c.Fix += " More replicas or a larger pool would only lengthen the queue."
}
