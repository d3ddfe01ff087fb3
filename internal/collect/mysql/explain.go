package mysql

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/sqltext"
)

// minReadRows is the fewest rows whose reading an index could make much cheaper.
const minReadRows = 200

// deniedCodes are the errors for a table, a column, a database and a view that the user may not use.
var deniedCodes = []uint16{1142, 1143, 1044, 1345}

var (
	unknownLimit  = regexp.MustCompile(`(?i)\bLIMIT \?(\s*,\s*\?| OFFSET \?)?`)
	lockingClause = regexp.MustCompile(`(?i) (FOR UPDATE|FOR SHARE|LOCK IN SHARE MODE)( SKIP LOCKED| NOWAIT)?`)
	change        = regexp.MustCompile(`(?i)^(?:UPDATE (.+?) SET .+?|DELETE FROM (.+?))( WHERE .+)$`)
	spacedCall    = regexp.MustCompile(`(?i)\b(COUNT|SUM|MIN|MAX|NOW|CAST|GROUP_CONCAT|SUBSTRING|DATE_ADD|DATE_SUB) \(`)
)

// withValues makes a statement that a read-only session can explain. A change becomes a search for its rows. Each value
// is text that also reads as a date and as a number, so that it can be compared with any column through its index.
func withValues(text database.Text) string {
	statement := strings.ReplaceAll(text.Normalized, "(...)", "(?)")
	statement = change.ReplaceAllString(statement, "SELECT * FROM $1$2$3")
	statement = lockingClause.ReplaceAllString(statement, "")
	statement = unknownLimit.ReplaceAllString(statement, "LIMIT 20")
	statement = spacedCall.ReplaceAllString(statement, "$1(")
	if text.AsNumbers {
		return strings.ReplaceAll(statement, "?", "10101")
	}
	return strings.ReplaceAll(statement, "?", "'010101'")
}

// Explain implements database.SQLServer.
func (s *Server) Explain(
	ctx context.Context, statement database.Text, supposed []evidence.Index,
) (*database.Plan, error) {
	if supposed != nil {
		return nil, database.ErrNoHypotheses
	}
	var rows []row
	var err error
	// The statement's own values give the truest plan, if it was seen with them.
	for _, text := range []string{statement.Raw, withValues(statement)} {
		rows, err = s.query(ctx, "EXPLAIN FORMAT=TRADITIONAL "+text)
		if err == nil {
			return planOf(sqltext.Parse(statement.Normalized), rows), nil
		}
	}
	// The server's message may quote the statement's literals.
	refusal, refused := errors.AsType[*driver.MySQLError](err)
	switch {
	case !refused:
		return nil, err
	case slices.Contains(deniedCodes, refusal.Number):
		return nil, database.ErrDenied
	}
	return nil, fmt.Errorf("the server refused to explain it, with code %d", refusal.Number)
}

func planOf(query sqltext.Query, rows []row) *database.Plan {
	plan := &database.Plan{Query: query}
	if query.Aggregates {
		plan.Query.Order = nil
	}
	for _, r := range rows {
		sorts := strings.Contains(r["extra"], "Using filesort")
		plan.Sorts = plan.Sorts || sorts
		whole := r["type"] == "ALL" || r["type"] == "index" && strings.Contains(r["extra"], "Using where")
		i := slices.IndexFunc(query.Tables, func(t sqltext.Table) bool {
			return strings.EqualFold(t.Alias, r["table"])
		})
		if i >= 0 && (whole || r.number("rows") >= minReadRows) {
			plan.Reads = append(plan.Reads, database.Read{Table: query.Tables[i], Whole: whole})
		}
	}
	return plan
}
