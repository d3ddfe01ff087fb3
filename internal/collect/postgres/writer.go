package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/evidence"
)

var listTrialIndexes = fmt.Sprintf(
	`SELECT relname, relnamespace::regnamespace || '.' || quote_ident(relname), indisvalid
	FROM pg_class JOIN pg_index ON indexrelid = pg_class.oid WHERE starts_with(relname, '%s') ORDER BY relname`, database.TrialPrefix)

// dropStatement takes a row of listTrialIndexes.
func dropStatement(trial row) string { return "DROP INDEX CONCURRENTLY IF EXISTS " + trial.text(1) }

// CreateStatement implements database.SQLServer.
func (s *Server) CreateStatement(name, on string) string {
	return fmt.Sprintf("CREATE INDEX CONCURRENTLY %s ON %s", name, on)
}

// Writer implements database.SQLServer.
func (s *Server) Writer() database.IndexWriter { return writer{s} }

// writer connects anew for each change, so a server that has restarted is no obstacle to cleaning up.
type writer struct{ server *Server }

func (w writer) connect(ctx context.Context) (*pgconn.PgConn, error) {
	config := w.server.config.Copy()
	// The server goes on building an index for a client that has only hung up.
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: database.ResponseTimeout}
	}
	return pgconn.ConnectConfig(ctx, config)
}

func (w writer) Create(ctx context.Context, name string, index evidence.Index) error {
	conn, err := w.connect(ctx)
	if err != nil {
		return err
	}
	defer closeConn(conn)
	statements := []string{w.server.CreateStatement(name, index.On)}
	// The planner has no statistics for an expression until its table is analyzed.
	if strings.Contains(index.On, "lower(") || strings.Contains(index.On, "upper(") {
		statements = append(statements, "ANALYZE "+w.server.Quote(index.Schema)+"."+w.server.Quote(index.Table))
	}
	for _, statement := range statements {
		if err := conn.Exec(ctx, marked(statement)).Close(); err != nil {
			return markDenial(err)
		}
	}
	return nil
}

// readOnlyTransaction is the error of a standby, or of a role that may only read.
const readOnlyTransaction = "25006"

// markDenial adds database.ErrDenied to an error that says that the role may not change a table.
func markDenial(err error) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if refused && (refusal.Code == insufficientPrivilege || refusal.Code == readOnlyTransaction) {
		return fmt.Errorf("%w (%s); the role must own the table, and have CREATE on its schema, on a writable server",
			database.ErrDenied, refusal.Message)
	}
	return err
}

func (w writer) DropAll(ctx context.Context, keep []string) (kept []string, err error) {
	conn, err := w.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer closeConn(conn)
	trials, err := rowsOf(conn.Exec(ctx, marked(listTrialIndexes)))
	if err != nil {
		return nil, err
	}
	for _, trial := range trials {
		// A build that failed or was canceled leaves an index that is not valid.
		if isValid := trial.text(2) == "t"; isValid && slices.Contains(keep, trial.text(0)) {
			kept = append(kept, trial.text(0))
			continue
		}
		if err := conn.Exec(ctx, marked(dropStatement(trial))).Close(); err != nil {
			return nil, err
		}
	}
	return kept, nil
}
