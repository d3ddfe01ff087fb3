package database

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/sqltext"
)

const (
	// At most maxPlans statements are explained, each with at least minPlanShare of the server's time, within
	// planBudget.
	maxPlans     = 10
	minPlanShare = 0.02
	planBudget   = 5 * time.Second
	// minTableRows is the size below which a scan is as quick as an index.
	minTableRows = 1000
)

// Plan is a server's plan for a statement.
type Plan struct {
	// Query has the conditions and the order.
	Query sqltext.Query
	// Reads has the tables of which it reads many rows.
	Reads []Read
	Sorts bool
	// These are the planner's estimates, or zero.
	Cost, Rows, RowBytes float64
}

// Read is the reading of many of a table's rows.
type Read struct {
	sqltext.Table
	// Whole says that no index narrows it.
	Whole bool
	// RowsAfterFilter estimates how many rows pass the table's own conditions, and RowsAfterJoin how many pass its
	// join. Either may be zero.
	RowsAfterFilter, RowsAfterJoin float64
}

// Table is what the catalog says of one.
type Table struct {
	// Reference is how SQL names it.
	Schema, Name, Reference string
	// Parent is how SQL names the topmost table that it is a partition of. Partitions has a partitioned table's leaves.
	Parent     string
	Partitions []sqltext.Table
	Rows       float64
	Columns    []Column
	Indexes    []ExistingIndex
	// IndexNames has the names of all indexes, including partial and invalid ones.
	IndexNames []string
	// IndexesExpressions says that an index may be on a function of a column.
	IndexesExpressions bool
}

// Column is one of a table's.
type Column struct {
	Name string
	Kind ColumnKind
}

// ColumnKind is a family of types.
type ColumnKind uint8

// The families of types that an index treats differently.
const (
	OtherColumn    ColumnKind = iota
	IDColumn                  // integers and UUIDs
	FlagColumn                // booleans and enums
	TextColumn                // text and varchar
	LongTextColumn            // of which MySQL indexes only a prefix
	SetColumn                 // arrays, jsonb and tsvector, which take a GIN index in PostgreSQL
	OpaqueColumn              // which takes no index
)

// ExistingIndex is a valid index on all of a table's rows.
type ExistingIndex struct {
	Keys   []sqltext.SortKey
	Unique bool
}

// planner adds plans to the statements of one window.
type planner struct {
	server   SQLServer
	window   *window
	database *evidence.Database
	tables   map[sqltext.Table]*Table
}

func addPlans(ctx context.Context, server SQLServer, d *evidence.Database, w *window) {
	ctx, cancel := context.WithTimeout(ctx, planBudget)
	defer cancel()
	var total float64
	for _, statement := range d.Statements {
		total += statement.Busy - statement.Waits.Lock
	}
	p := planner{server: server, window: w, database: d, tables: map[sqltext.Table]*Table{}}
	planned := 0
	for i := range d.Statements {
		statement := &d.Statements[i]
		matters := statement.Busy-statement.Waits.Lock >= minPlanShare*total && hasPlan(statement.Text)
		if matters && planned < maxPlans && ctx.Err() == nil {
			statement.Plan = p.plan(ctx, statement)
			planned++
		}
	}
}

func hasPlan(statement string) bool {
	verb, _, _ := strings.Cut(strings.TrimLeft(statement, "("), " ")
	return slices.Contains([]string{"SELECT", "WITH", "UPDATE", "DELETE", "INSERT"}, strings.ToUpper(verb))
}

func (p *planner) note(blindspot evidence.Blindspot) {
	p.database.Blindspots = append(p.database.Blindspots, blindspot)
}

func (p *planner) plan(ctx context.Context, statement *evidence.Statement) *evidence.Plan {
	t := p.window.statements[keyOf(Text{Normalized: statement.Text, Cut: statement.Cut})]
	switch {
	case statement.Cut:
		p.note(evidence.CutStatements)
		return nil
	case t == nil:
		return nil
	case t.texts[0].Elsewhere:
		p.note(evidence.OtherDatabase)
		return nil
	}
	a := advisor{planner: p, statement: statement, written: sqltext.Parse(statement.Text)}
	schema := p.schemaOf(a.written)
	for _, text := range t.texts {
		text.Schema = schema
		if text.Cut || a.plan != nil {
			continue
		}
		var err error
		a.text = text
		a.plan, err = p.server.Explain(ctx, text, nil)
		if errors.Is(err, ErrDenied) {
			p.note(evidence.NoPlans)
		}
	}
	a.explained = a.plan != nil
	// A prepared statement's values can't be seen. If it scans, and with text for values it would not, they are
	// numbers.
	scannedRows := p.window.to.ScannedRows - p.window.from.ScannedRows
	if a.explained && a.plan.Reads == nil && p.readsManyRows(statement, scannedRows) {
		a.text.AsNumbers = true
		if plan, err := p.server.Explain(ctx, a.text, nil); err == nil {
			a.plan = plan
		}
	}
	// A made-up value matches no row of an index, where the real one may match thousands that must all be sorted.
	sortsOneTable := a.explained && a.plan.Sorts && len(a.written.Tables) == 1
	if sortsOneTable && a.plan.Reads == nil &&
		p.readsManyRows(statement, p.window.to.IndexRows-p.window.from.IndexRows) {
		a.plan.Reads = []Read{{Table: a.written.Tables[0]}}
	}
	if !a.explained {
		a.plan = p.inferPlan(ctx, a.written)
	}
	return a.advise(ctx)
}

// readsManyRows reports whether a MySQL statement does. If its own are not counted, it must have most of the server's
// time, and serverRows, which the whole server read in the window, must be more than brunt's own reading explains.
func (p *planner) readsManyRows(statement *evidence.Statement, serverRows float64) bool {
	const manyRowsPerSecond = 100_000
	if p.server.Protocol() != evidence.ProtocolMySQL {
		return false
	}
	if statement.Calls > 0 {
		return statement.RowsRead >= minTableRows*statement.Calls
	}
	var total float64
	for _, other := range p.database.Statements {
		total += other.Busy
	}
	return 2*statement.Busy > total && serverRows >= manyRowsPerSecond*p.database.Seconds
}

// schemaOf returns the schema in which a statement's unqualified tables were scanned most, or "" if none was scanned.
// The service may have a search path of its own, on which a name means another table than it does to brunt.
func (p *planner) schemaOf(query sqltext.Query) string {
	var best string
	var maxRows float64
	for _, table := range query.Tables {
		if schema, rows := p.maxScanned(table.Name); table.Schema == "" && rows > maxRows {
			best, maxRows = schema, rows
		}
	}
	return best
}

// maxScanned looks among the tables of one name. It returns nothing if none had many rows scanned.
func (p *planner) maxScanned(table string) (schema string, rows float64) {
	before, after := p.window.from.Tables[table], p.window.to.Tables[table]
	for _, name := range slices.Sorted(maps.Keys(after.ScannedBySchema)) {
		scanned := after.ScannedBySchema[name] - before.ScannedBySchema[name]
		if scanned >= minTableRows && scanned > rows {
			schema, rows = name, scanned
		}
	}
	return schema, rows
}

// inferPlan supposes that a statement is what scans those of its tables, or of their partitions, that were scanned.
func (p *planner) inferPlan(ctx context.Context, query sqltext.Query) *Plan {
	plan := &Plan{Query: query}
	for _, named := range query.Tables {
		schema, _ := p.maxScanned(named.Name)
		named.Schema = cmp.Or(named.Schema, schema)
		stored := []sqltext.Table{named}
		if table := p.table(ctx, named); table != nil && table.Partitions != nil {
			stored = table.Partitions
		}
		for _, table := range stored {
			if _, rows := p.maxScanned(table.Name); rows > 0 {
				table.Alias = named.Alias
				plan.Reads = append(plan.Reads, Read{Table: table, Whole: true})
			}
		}
	}
	return plan
}

// largeValueBlocksOf is how many were read of the tables of one name.
func (p *planner) largeValueBlocksOf(table string) float64 {
	return p.window.to.Tables[table].LargeValueBlocks - p.window.from.Tables[table].LargeValueBlocks
}

// table returns nil if it can't be seen.
func (p *planner) table(ctx context.Context, named sqltext.Table) *Table {
	named.Alias = ""
	table, asked := p.tables[named]
	if !asked {
		table, _ = p.server.Table(ctx, named.Schema, named.Name)
		p.tables[named] = table
	}
	return table
}
