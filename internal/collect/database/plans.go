package database

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/sqltext"
)

const (
	// At most maxPlans statements are explained, each with at least minPlanShare of the server's time, within planBudget.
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
	// Kept estimates the rows that its own conditions leave, and Joined those that its join leaves. Each may be zero.
	Kept, Joined float64
}

// Table is what the catalog says of one.
type Table struct {
	// Reference is how SQL names it.
	Schema, Name, Reference string
	Rows                    float64
	Columns                 []Column
	Indexes                 []ExistingIndex
	// IndexNames also has those of partial and invalid indexes.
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
	for _, text := range t.texts {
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
	if !a.explained {
		a.plan = p.inferPlan(a.written)
	}
	return a.advise(ctx)
}

// inferPlan supposes that a statement is what scans those of its tables that were scanned.
func (p *planner) inferPlan(query sqltext.Query) *Plan {
	plan := &Plan{Query: query}
	for _, table := range query.Tables {
		if p.growthOf(table.Name).ScannedRows >= minTableRows {
			plan.Reads = append(plan.Reads, Read{Table: table, Whole: true})
		}
	}
	return plan
}

func (p *planner) growthOf(table string) TableCounters {
	before, after := p.window.from.Tables[table], p.window.to.Tables[table]
	return TableCounters{
		ScannedRows:      after.ScannedRows - before.ScannedRows,
		LargeValueBlocks: after.LargeValueBlocks - before.LargeValueBlocks,
	}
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
