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
	ID:       "long-transaction",
	Meaning:  "A connection is held while its holder does something else: an outbound call, a sleep, or work between rows.",
	Needs:    []*Need{needsWaits, needsReadableTrace},
	Explains: []string{"pool-too-small", "slow-dependency"},
	check:    checkLongTransaction,
})

func checkLongTransaction(m *model.Model) []*cause {
	causes := blockedCalls(m, func(b *model.Blocker) bool { return !b.Call.Background && b.Idle != nil })
	for _, pool := range m.OfResourceKind(model.ConnectionPool) {
		idle := pool.TopHolder(func(d *model.Demand) bool { return d.Idle() && !d.Background })
		if idle == nil {
			continue
		}
		has := func(d *model.Demand) bool { return slices.Contains(idle, d) }
		statements := pool.Select(func(d *model.Demand) bool {
			return !d.Idle() && d.Section != nil && *d.Section == *idle[0].Section && sharesCaller(d, idle[0])
		})
		blocked := blockedStatements(m, pool, has, statements)
		if blocked == nil && (!pool.Full || pool.Share(has) < thresholds.HolderShare) {
			continue
		}
		c := at(m, slowCallPlace(m, idle[0], statements))
		c.on(pool, has, 1)
		c.Share = pool.Wait.Share
		for _, statement := range statements {
			c.inTransaction = append(c.inTransaction, statement.Call)
		}
		c.Statement = cmp.Or(shortStatement(mainStatement(statements)), c.Statement)
		holder, fix := "A loop over rows keeps its connection", "Read all the rows and close them first, and then do this for each."
		switch {
		case idle[0].Section.Taken:
			holder, fix = "A connection stays out of its pool", "Give the connection back first, and take one again afterwards."
		case slices.ContainsFunc(statements, inTransaction):
			holder, fix = "A transaction stays open", "Do this before the transaction begins or after it commits."
		}
		c.Summary = fmt.Sprintf("%s while %s %s. That %s.", holder, c.Site, model.Doing(idle), c.takes())
		c.Evidence = []string{stateOf(m, pool)}
		c.Fix = fix + " A larger pool would only put off the limit."
		if blocked != nil {
			c.Evidence = []string{
				stateOf(m, m.DependencyOf(blocked)),
				"the transaction's own statements wait the most, as for a row lock",
			}
			c.Fix = fix + " It keeps its row locks meanwhile."
			c.relief.Removes = model.Fraction(1, func(d *model.Demand) bool {
				return has(d) || d.Call == blocked && d.Sample == nil
			})
		}
		causes = append(causes, c)
	}
	return causes
}

// mainStatement picks the statement by which a reader would know a transaction: one that takes locks before the work,
// or else one that writes, or else any. It is empty if the hooks saw none.
func mainStatement(statements []*model.Demand) string {
	var telling model.Ranking[string]
	for _, d := range statements {
		text := d.Call.Statement
		switch {
		case text == "" || golang.IsTransactionControl(text) || telling.Of(text) > 0:
		case golang.LocksTable(text) || strings.Contains(strings.ToUpper(text), " FOR UPDATE"):
			telling.Add(text, 3)
		case golang.IsWrite(text):
			telling.Add(text, 2)
		default:
			telling.Add(text, 1)
		}
	}
	return telling.Top().Key
}

func inTransaction(d *model.Demand) bool {
	return golang.InTransaction(d.Call.Stack) || golang.EndsTransaction(d.Call.Stack)
}

// sharesCaller tells the transactions of one use from those of others that go through the same helper.
func sharesCaller(statement, idle *model.Demand) bool {
	callers := idle.Place.Path[min(idle.Place.Index+1, len(idle.Place.Path)):]
	return len(callers) == 0 || statement.Passes(callers[len(callers)-1])
}

// blockedStatements returns a statement of the transaction that is the database's bottleneck, if the transaction is
// mostly idle when healthy. Those statements then wait for the rows that another such transaction has locked.
func blockedStatements(
	m *model.Model, pool *model.Resource, idle func(*model.Demand) bool, statements []*model.Demand,
) *model.Call {
	working := pool.Share(func(d *model.Demand) bool { return slices.Contains(statements, d) })
	if pool.Share(idle) < thresholds.HolderShare*(pool.Share(idle)+working) {
		return nil
	}
	for _, statement := range statements {
		database := m.DependencyOf(statement.Call)
		isCall := func(d *model.Demand) bool { return d.Call == statement.Call }
		if database.Full && database.Share(isCall) >= thresholds.Majority {
			return statement.Call
		}
	}
	return nil
}

// slowCallPlace goes down from the line within the section for as long as the callee also runs the transaction's
// statements, or is the callback of a helper. Where it stops, the slow call stands beside them.
func slowCallPlace(m *model.Model, idle *model.Demand, statements []*model.Demand) model.Place {
	place := idle.Place
	runsStatements := func(function string) bool {
		return slices.ContainsFunc(statements, func(d *model.Demand) bool {
			return slices.ContainsFunc(d.Path, func(frame evidence.Frame) bool { return frame.Func == function })
		})
	}
	runsCallback := func() bool {
		syntax := m.SyntaxOf(place.Frame())
		return syntax != nil && syntax.Forwards && golang.IsClosure(place.Path[place.Index-1].Func)
	}
	for place.Index > 0 && (runsStatements(place.Path[place.Index-1].Func) || runsCallback()) {
		place.Index--
	}
	return place
}
