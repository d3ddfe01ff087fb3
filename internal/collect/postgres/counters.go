package postgres

import (
	"context"
	"fmt"

	"github.com/brunt-dev/brunt/internal/collect/database"
)

// A statement that a function runs is left out, since its time is also its caller's. The column that says so is new in
// PostgreSQL 14.
const listStatements = `SELECT concat(userid, ' ', dbid, ' ', queryid), dbid, query, calls,
	(total_exec_time + total_plan_time) / 1000, rows, shared_blks_hit + shared_blks_read,
	temp_blks_written * current_setting('block_size')::bigint
	FROM %s.pg_stat_statements(%t) WHERE queryid IS NOT NULL %s`

// listTables has a second row for each partition, under the name of the table that it is a part of.
const listTables = `SELECT named.relname, pg_stat_get_tuples_returned(c.oid), pg_stat_get_blocks_fetched(c.reltoastrelid), nspname
	FROM pg_class c CROSS JOIN LATERAL (VALUES (c.oid), (CASE WHEN c.relispartition THEN pg_partition_root(c.oid)::oid END)) ids (id)
	JOIN pg_class named ON named.oid = id JOIN pg_namespace n ON n.oid = named.relnamespace
	WHERE c.relkind IN ('r', 'm') AND c.oid >= 16384 LIMIT 20000`

// Counters implements database.Server.
func (s *Server) Counters(ctx context.Context, withText bool) (database.Counters, error) {
	statements, err := s.statementCounters(ctx, withText)
	if err != nil {
		return database.Counters{}, err
	}
	counters := database.Counters{Statements: statements, Tables: map[string]database.TableCounters{}}
	rows, err := s.query(ctx, listTables)
	for _, r := range rows {
		table := counters.Tables[r.text(0)]
		if table.ScannedBySchema == nil {
			table.ScannedBySchema = map[string]float64{}
		}
		table.ScannedBySchema[r.text(3)] += r.number(1)
		table.LargeValueBlocks += r.number(2)
		counters.Tables[r.text(0)] = table
	}
	return counters, err
}

func (s *Server) statementCounters(ctx context.Context, withText bool) (map[string]database.StatementCounters, error) {
	if s.statistics == "" {
		return nil, nil
	}
	onlyTopLevel := "AND toplevel"
	if s.facts.Version < "14" {
		onlyTopLevel = ""
	}
	rows, err := s.query(ctx, fmt.Sprintf(listStatements, s.statistics, withText, onlyTopLevel))
	statements := map[string]database.StatementCounters{}
	for _, r := range rows {
		statements[r.text(0)] = database.StatementCounters{
			Text: database.Text{
				Raw:        r.text(2),
				Normalized: normalize(r.text(2)),
				Elsewhere:  r.text(1) != s.databaseID,
			},
			Calls:     r.number(3),
			Seconds:   r.number(4),
			Rows:      r.number(5),
			Blocks:    r.number(6),
			TempBytes: r.number(7),
		}
	}
	return statements, err
}
