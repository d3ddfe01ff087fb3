package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/sqltext"
)

const (
	insufficientPrivilege = "42501"
	// minReadCost is the planner's cost of reading about a hundred rows through an index.
	minReadCost = 100
)

var (
	// The planner supposes that an unknown limit is a tenth of the rows, where a page of results is usual.
	unknownLimit  = regexp.MustCompile(`(?i)\bLIMIT\s+(\$\d+)(::\w+)?`)
	unknownOffset = regexp.MustCompile(`(?i)\bOFFSET\s+(\$\d+)(::\w+)?`)
	// pg_stat_statements writes INTERVAL '1 day' as INTERVAL $1, which is not SQL.
	typedParameter = regexp.MustCompile(`(?i)\b(INTERVAL|DATE|TIMESTAMP|TIMESTAMPTZ)\s+(\$\d+)`)
)

func explainable(statement string) string {
	statement = unknownLimit.ReplaceAllString(statement, "LIMIT coalesce(20, ${1}::bigint)")
	statement = unknownOffset.ReplaceAllString(statement, "OFFSET coalesce(0, ${1}::bigint)")
	return typedParameter.ReplaceAllString(statement, "${2}::${1}")
}

// Explain implements database.SQLServer.
func (s *Server) Explain(
	ctx context.Context, statement database.Text, supposed []evidence.Index,
) (*database.Plan, error) {
	if supposed != nil && s.hypopg == "" {
		return nil, database.ErrNoHypotheses
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	// A rollback undoes neither a prepared statement nor a supposed index, and a pooler gives the session to another
	// client when the transaction ends. So both are removed within it.
	cleanUp := []string{"ROLLBACK TO brunt"}
	defer func() {
		for _, step := range append(cleanUp, "ROLLBACK TRANSACTION") {
			s.exec(ctx, marked(step))
		}
	}()
	begin := marked("BEGIN TRANSACTION; ") + readOnly + marked("SET LOCAL plan_cache_mode = force_generic_plan; ") +
		marked("SAVEPOINT brunt")
	if _, err := s.exec(ctx, begin); err != nil {
		return nil, err
	}
	if statement.Schema != "" {
		const prepend = "SELECT set_config('search_path', %s || ', ' || current_setting('search_path'), true)"
		if _, err := s.exec(ctx, marked(fmt.Sprintf(prepend, literal(s.Quote(statement.Schema))))); err != nil {
			return nil, err
		}
	}
	if supposed != nil {
		cleanUp = append(cleanUp, "SELECT "+s.hypopg+".hypopg_reset()")
	}
	for _, index := range supposed {
		suppose := fmt.Sprintf("SELECT %s.hypopg_create_index(%s)", s.hypopg, literal("CREATE INDEX ON "+index.On))
		if _, err := s.exec(ctx, marked(suppose)); err != nil {
			return nil, database.ErrNoHypotheses
		}
	}
	if err := s.prepare(ctx, explainable(statement.Raw)); err != nil {
		return nil, explainError(err)
	}
	cleanUp = append(cleanUp, "DEALLOCATE brunt_plan")
	plan, err := s.explainPrepared(ctx)
	return plan, explainError(err)
}

// prepare uses the extended protocol, which refuses a text with a second statement in it.
func (s *Server) prepare(ctx context.Context, statement string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), database.ResponseTimeout)
	defer cancel()
	_, err := s.conn.ExecParams(ctx, marked("PREPARE brunt_plan AS ")+statement, nil, nil, nil, nil).Close()
	return err
}

func (s *Server) explainPrepared(ctx context.Context) (*database.Plan, error) {
	rows, err := s.exec(ctx,
		marked("SELECT cardinality(parameter_types) FROM pg_prepared_statements WHERE name = 'brunt_plan'"))
	if err != nil || len(rows) == 0 {
		return nil, errors.Join(err, errors.New("the statement was not prepared"))
	}
	values := ""
	if count := int(rows[0].number(0)); count > 0 {
		values = "(" + strings.Repeat("NULL, ", count-1) + "NULL)"
	}
	rows, err = s.exec(ctx, marked("EXPLAIN (VERBOSE, FORMAT JSON) EXECUTE brunt_plan"+values))
	if err != nil || len(rows) == 0 {
		return nil, errors.Join(err, errors.New("there is no plan"))
	}
	return parsePlan(rows[0][0])
}

// explainError drops the server's message, which may quote the statement's literals.
func explainError(err error) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case !refused:
		return err
	case refusal.Code == insufficientPrivilege:
		return database.ErrDenied
	}
	return errors.New("the server refused to explain it, with code " + refusal.Code)
}

// planNode is a step of a plan. With VERBOSE, its expressions name each column's table.
type planNode struct {
	Type         string  `json:"Node Type"`
	Relationship string  `json:"Parent Relationship"`
	Schema       string  `json:"Schema"`
	Relation     string  `json:"Relation Name"`
	Alias        string  `json:"Alias"`
	Cost         float64 `json:"Total Cost"`
	Rows         float64 `json:"Plan Rows"`
	Width        float64 `json:"Plan Width"`

	Filter     string   `json:"Filter"`
	IndexCond  string   `json:"Index Cond"`
	Recheck    string   `json:"Recheck Cond"`
	HashCond   string   `json:"Hash Cond"`
	MergeCond  string   `json:"Merge Cond"`
	JoinFilter string   `json:"Join Filter"`
	SortKey    []string `json:"Sort Key"`

	Plans []planNode `json:"Plans"`
}

func parsePlan(text []byte) (*database.Plan, error) {
	var explained []struct{ Plan planNode }
	if err := json.Unmarshal(text, &explained); err != nil || len(explained) == 0 {
		return nil, errors.New("the plan can't be read")
	}
	root := explained[0].Plan
	plan := &database.Plan{Cost: root.Cost, Rows: root.Rows, RowBytes: root.Width}
	addNode(plan, root, 0)
	return plan, nil
}

// addNode takes the rows that the nearest join above the node leaves, or zero.
func addNode(plan *database.Plan, n planNode, joined float64) {
	for _, expression := range []string{n.Filter, n.IndexCond, n.Recheck, n.HashCond, n.MergeCond, n.JoinFilter} {
		plan.Query.Where.And(normalize(expression))
	}
	if n.SortKey != nil && !plan.Sorts {
		plan.Sorts = true
		if !hasAggregate(n) {
			plan.Query.Order = sqltext.ParseOrder(normalize(strings.Join(n.SortKey, ", ")))
		}
	}
	if strings.HasSuffix(n.Type, "Join") || n.Type == "Nested Loop" {
		joined = n.Rows
	}
	isSequential := n.Type == "Seq Scan"
	readsTable := strings.HasSuffix(n.Type, "Scan") && n.Relation != ""
	if readsTable && (isSequential || n.Cost >= minReadCost) {
		plan.Reads = append(plan.Reads, database.Read{
			Table:           sqltext.Table{Schema: n.Schema, Name: n.Relation, Alias: n.Alias},
			Whole:           n.IndexCond == "" && n.Recheck == "",
			RowsAfterFilter: n.Rows,
			RowsAfterJoin:   joined,
		})
	}
	for _, child := range n.Plans {
		addNode(plan, child, joined)
	}
}

// hasAggregate reports whether the rows that reach a node have been grouped, so that no index has their order.
func hasAggregate(n planNode) bool {
	return n.Type == "Aggregate" || n.Type == "WindowAgg" || slices.ContainsFunc(n.Plans, func(child planNode) bool {
		return child.Relationship != "SubPlan" && child.Relationship != "InitPlan" && hasAggregate(child)
	})
}
