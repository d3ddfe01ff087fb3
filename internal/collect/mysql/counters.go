package mysql

import (
	"context"
	"strings"

	"github.com/brunt-dev/brunt/internal/collect/database"
)

const statementSums = `sum_rows_sent + sum_rows_affected returned, sum_rows_examined examined,
	sum_sort_merge_passes + sum_created_tmp_disk_tables spills`

const listDigests = `SELECT CONCAT_WS(' ', schema_name, digest) id, schema_name db, digest_text text, count_star calls,
	sum_timer_wait picoseconds, ` + statementSums + ` FROM performance_schema.events_statements_summary_by_digest`

// A statement that is prepared for one call is gone before it can be counted.
const listPrepared = `SELECT CONCAT_WS(' ', owner_thread_id, statement_id) id, NULL db, sql_text text, count_execute calls,
	sum_timer_execute picoseconds, ` + statementSums + ` FROM performance_schema.prepared_statements_instances
	WHERE count_execute > 1`

const listStatus = `SHOW GLOBAL STATUS WHERE variable_name IN
	('Bytes_sent', 'Connection_errors_max_connections', 'Handler_read_rnd_next', 'Handler_read_next', 'Handler_read_prev',
	'Sort_merge_passes', 'Threads_connected')`

// Counters implements database.Server.
func (s *Server) Counters(ctx context.Context, _ bool) (database.Counters, error) {
	statements, err := s.statementCounters(ctx)
	if err != nil {
		return database.Counters{}, err
	}
	rows, err := s.query(ctx, listStatus)
	status := row{}
	for _, r := range rows {
		status[r["variable_name"]] = r["value"]
	}
	counters := database.Counters{
		Statements:  statements,
		SentBytes:   status.number("Bytes_sent"),
		ScannedRows: status.number("Handler_read_rnd_next"),
		IndexRows:   status.number("Handler_read_next") + status.number("Handler_read_prev"),
		DiskSorts:   status.number("Sort_merge_passes"),
	}
	counters.Connections = s.againstServerLimit(status.number("Threads_connected"))
	counters.Connections.Refused = status.number("Connection_errors_max_connections")
	return counters, err
}

func (s *Server) statementCounters(ctx context.Context) (map[string]database.StatementCounters, error) {
	if !s.hasDigests {
		return nil, nil
	}
	digests, err := s.query(ctx, listDigests)
	if err != nil {
		return nil, err
	}
	statements := map[string]database.StatementCounters{}
	hasPrepared := false
	for _, r := range digests {
		// The latest versions of MySQL also have a digest for each prepared statement's executions.
		text, isPrepared := strings.CutPrefix(r["text"], "EXECUTE ")
		hasPrepared = hasPrepared || isPrepared && !strings.HasPrefix(text, "`")
		if !isMonitoring(text) {
			statements[r["id"]] = s.countersOf(text, r)
		}
	}
	if hasPrepared {
		return statements, nil
	}
	prepared, err := s.query(ctx, listPrepared)
	for _, r := range prepared {
		statements[r["id"]] = s.countersOf(r["text"], r)
	}
	return statements, err
}

func (s *Server) countersOf(statement string, r row) database.StatementCounters {
	text := s.textOf(statement, r["db"])
	text.Cut = strings.HasSuffix(statement, " ...")
	return database.StatementCounters{
		Text:      text,
		Calls:     r.number("calls"),
		Seconds:   r.number("picoseconds") / 1e12,
		Rows:      r.number("returned"),
		RowsRead:  r.number("examined"),
		DiskSorts: r.number("spills"),
	}
}

// isMonitoring tells brunt's own statements in a digest, which has no comments, and the preparing of others.
func isMonitoring(digest string) bool {
	for _, start := range []string{"SHOW ", "EXPLAIN ", "DO ", "PREPARE ", "DEALLOCATE "} {
		if strings.HasPrefix(digest, start) {
			return true
		}
	}
	return strings.Contains(digest, "`performance_schema`") || strings.Contains(digest, "`information_schema`")
}
