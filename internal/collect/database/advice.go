package database

import (
	"context"
	"errors"
	"slices"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/sqltext"
)

const (
	// An index is for conditions that leave at most selectiveShare of a table's rows.
	selectiveShare = 0.1
	// A statement that reads fewer than minBlocksEach pages or minRowsEach rows a call is served well, whatever its
	// plan for unknown values says.
	minBlocksEach = 8
	minRowsEach   = 200
	// A supposed index must bring the planner's cost down to stepCostRatio, and all of them together to maxCostRatio.
	stepCostRatio = 0.8
	maxCostRatio  = 0.5
	// A table has large values if a call reads minLargeBlocksEach pages of them.
	minLargeBlocksEach = 10
)

// advisor finds the indexes that one statement lacks.
type advisor struct {
	*planner
	statement *evidence.Statement
	// written is the statement as its text reads, and text is the form of it that the server could explain.
	written   sqltext.Query
	text      Text
	plan      *Plan
	explained bool
}

func (a *advisor) advise(ctx context.Context) *evidence.Plan {
	result := &evidence.Plan{Explained: a.explained, Sorts: a.plan.Sorts, Rows: a.plan.Rows, RowBytes: a.plan.RowBytes}
	var accesses []*access
	for _, read := range a.plan.Reads {
		table := a.table(ctx, read.Table)
		if table == nil || table.Rows < minTableRows || a.readsLittle() {
			continue
		}
		one := newAccess(read, table, a.plan.Query)
		accesses = append(accesses, one)
		scan := evidence.Scan{
			Table:   table.Name,
			Rows:    table.Rows,
			Whole:   read.Whole,
			Pattern: one.pattern,
			Wrapped: one.wrapped,
		}
		if a.explained && read.Whole {
			scan.Bypassed = one.indexedColumn()
		}
		switch {
		case a.hasMeasuredRows():
			scan.Selective = a.statement.Rows <= selectiveShare*table.Rows*a.statement.Calls
		case one.RowsAfterFilter > 0:
			scan.Selective = one.RowsAfterFilter <= selectiveShare*table.Rows
		case one.RowsAfterFilter == 0: // the planner gave no estimate
			scan.Selective = !a.written.Aggregates
		}
		result.Scans = append(result.Scans, scan)
	}
	for _, table := range a.written.Tables {
		calls := a.statement.Calls * a.database.Seconds
		if calls > 0 && a.largeValueBlocksOf(table.Name) >= minLargeBlocksEach*calls {
			result.Scans = append(result.Scans, evidence.Scan{Table: table.Name, LargeValues: true})
		}
	}
	result.Indexes = a.chooseIndexes(ctx, accesses)
	return result
}

func (a *advisor) readsLittle() bool {
	s := a.statement
	fewBlocks := s.Blocks > 0 && s.Blocks < minBlocksEach*s.Calls
	fewRows := s.RowsRead > 0 && s.RowsRead < minRowsEach*s.Calls
	return fewBlocks || fewRows
}

func (a *advisor) chooseIndexes(ctx context.Context, accesses []*access) []evidence.Index {
	if len(accesses) == 0 {
		return nil
	}
	isChecked := false
	if a.explained {
		indexes, err := a.trySupposed(ctx, accesses)
		if len(indexes) > 0 {
			return indexes
		}
		if errors.Is(err, ErrNoHypotheses) && a.server.Protocol() == evidence.ProtocolPostgres {
			a.note(evidence.NoHypotheticalIndexes)
		}
		isChecked = err == nil
	}
	var indexes []evidence.Index
	for _, one := range accesses {
		for _, c := range one.candidates(a.written) {
			// The planner knows only the average value, and the one that is asked for may be rare. HypoPG has no GIN.
			isSelectiveScan := a.isMeasuredSelective(one) && c.basis != byJoin && one.Whole
			escapesCheck := isSelectiveScan || c.basis == byContainment
			if escapesCheck || !isChecked && a.isLikely(one, c) {
				indexes = append(indexes, one.indexes(a.server, c)...)
				break
			}
		}
	}
	return indexes
}

// trySupposed asks the planner about each candidate, and keeps the best for each table.
func (a *advisor) trySupposed(ctx context.Context, accesses []*access) ([]evidence.Index, error) {
	var chosen []evidence.Index
	cost := a.plan.Cost
	// An index for one side of a join may help only once the other side has its own, so each gets a second turn.
	done := map[*access]bool{}
	for _, one := range slices.Concat(accesses, accesses[:len(accesses)-1]) {
		if done[one] {
			continue
		}
		var best []evidence.Index
		for _, c := range one.candidates(a.written) {
			if c.basis == byContainment {
				continue
			}
			indexes := one.indexes(a.server, c)
			plan, err := a.server.Explain(ctx, a.text, slices.Concat(chosen, indexes))
			if err != nil {
				return nil, err
			}
			if plan.Cost <= stepCostRatio*cost {
				best, cost = indexes, plan.Cost
			}
		}
		chosen = append(chosen, best...)
		done[one] = best != nil
	}
	if cost > maxCostRatio*a.plan.Cost {
		return nil, nil
	}
	for i := range chosen {
		chosen[i].CostRatio = cost / a.plan.Cost
	}
	return chosen, nil
}

// isMeasuredSelective reports whether the statement was seen to keep few of a table's rows.
func (a *advisor) isMeasuredSelective(one *access) bool {
	return a.hasMeasuredRows() && a.statement.Rows <= selectiveShare*one.table.Rows*a.statement.Calls &&
		len(a.written.Tables) == 1
}

// hasMeasuredRows reports whether the rows that the statement returned are all that met its conditions.
func (a *advisor) hasMeasuredRows() bool {
	return a.statement.Calls > 0 && !a.written.Aggregates && !a.written.Limits
}

// isLikely judges a candidate that the planner can't be asked about.
func (a *advisor) isLikely(one *access, c candidate) bool {
	few := selectiveShare * one.table.Rows
	switch {
	case c.basis == byOrder:
		return true
	case c.basis == byJoin:
		// The index would be looked into once for each of the other table's rows, so those must be few.
		otherIsNarrowed := one.isJoinedToFilter ||
			a.written.Limits && one.wrapped == "" && one.pattern == "" && one.RowsAfterJoin == 0
		return one.Whole && otherIsNarrowed && one.RowsAfterJoin <= few
	case a.hasMeasuredRows():
		return a.statement.Rows <= few*a.statement.Calls
	case one.RowsAfterFilter > 0:
		return one.RowsAfterFilter <= few && one.Whole
	}
	// With no statistics, a total over a flag or a word is likely to cover much of the table.
	return one.Whole && (!a.written.Aggregates || one.hasID(c))
}
