package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// A change of a table waits for its open transactions, and all later statements wait behind it. So it gives up soon.
const limitLockWait = "SET SESSION lock_wait_timeout = 5"

// listTrialIndexes looks only in the database that the user named, which is the only one that brunt writes to.
func (s *Server) listTrialIndexes() string {
	return fmt.Sprintf(`SELECT DISTINCT table_schema db, table_name tbl, index_name name FROM information_schema.statistics
		WHERE table_schema = %s AND index_name LIKE '%s%%' ORDER BY name`, literal(s.config.DBName), database.TrialPrefix)
}

const (
	listIndexColumns = `SELECT index_name name, GROUP_CONCAT(column_name ORDER BY seq_in_index SEPARATOR '\n') columns
		FROM information_schema.statistics WHERE table_schema = %s AND table_name = %s GROUP BY index_name`
	listForeignKeys = `SELECT constraint_name name, GROUP_CONCAT(column_name ORDER BY ordinal_position SEPARATOR '\n') columns
		FROM information_schema.key_column_usage
		WHERE table_schema = %s AND table_name = %s AND referenced_table_name IS NOT NULL GROUP BY constraint_name`
)

// Writer implements database.SQLServer.
func (s *Server) Writer() database.IndexWriter {
	return &writer{server: s, names: map[tableColumns]string{}}
}

// writer connects anew for each change, so a server that has restarted is no obstacle to cleaning up.
//
// InnoDB drops the index that it made for a foreign key as soon as another begins with the same columns, and then
// refuses to drop that other. So the writer puts such an index back when it drops its own.
type writer struct {
	server *Server
	// names has the indexes that tables had before any trial.
	names map[tableColumns]string
}

type tableColumns struct{ table, columns string }

func (w *writer) connect(ctx context.Context) (*connection, error) {
	conn, err := connect(ctx, w.server.config)
	if err != nil {
		return nil, err
	}
	if _, err := conn.query(ctx, limitLockWait); err != nil {
		conn.close()
		return nil, err
	}
	return conn, nil
}

func (w *writer) Create(ctx context.Context, name string, index evidence.Index) error {
	if index.Schema != w.server.config.DBName {
		return errors.New("its table is not in the database that --mysql names")
	}
	conn, err := w.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.close()
	existing, err := conn.query(ctx, fmt.Sprintf(listIndexColumns, literal(index.Schema), literal(index.Table)))
	if err != nil {
		return err
	}
	for _, r := range existing {
		if !strings.HasPrefix(r["name"], database.TrialPrefix) {
			w.names[tableColumns{index.Table, r["columns"]}] = r["name"]
		}
	}
	// A user without the ALTER privilege could create the index, but could not drop it afterwards.
	// An ALTER TABLE with no changes fails for such a user, before anything is written.
	if _, err := conn.query(ctx, fmt.Sprintf("ALTER TABLE %s.%s", quote(index.Schema), quote(index.Table))); err != nil {
		return markDenial(err)
	}
	session, err := conn.query(ctx, "SELECT CONNECTION_ID() id")
	if err != nil {
		return err
	}
	// The server goes on building an index for a client that has only hung up. So the statement is killed, and its end
	// is awaited, after which the index either exists or never will.
	waiting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		w.kill(waiting, session[0]["id"])
		time.AfterFunc(killTimeout, giveUp)
	})()
	_, err = conn.query(waiting, w.server.CreateStatement(quote(name), index.On))
	return markDenial(err)
}

// readOnlyCode is the error of a server that runs with read_only.
const readOnlyCode = 1290

// markDenial adds database.ErrDenied to an error that says that the user may not change a table.
func markDenial(err error) error {
	refusal, refused := errors.AsType[*driver.MySQLError](err)
	if refused && (slices.Contains(deniedCodes, refusal.Number) || refusal.Number == readOnlyCode) {
		return fmt.Errorf("%w (%w); the user needs the INDEX and ALTER privileges on a writable server", database.ErrDenied, err)
	}
	return err
}

// killTimeout is how long a statement gets to end once it has been killed.
const killTimeout = 30 * time.Second

func (w *writer) kill(ctx context.Context, session string) {
	if conn, err := connect(ctx, w.server.config); err == nil {
		conn.query(ctx, "KILL QUERY "+session)
		conn.close()
	}
}

func (w *writer) DropAll(ctx context.Context, keep []string) (kept []string, err error) {
	conn, err := w.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.close()
	trials, err := conn.query(ctx, w.server.listTrialIndexes())
	if err != nil {
		return nil, err
	}
	for _, trial := range trials {
		if !isTrial(trial) {
			continue
		}
		if slices.Contains(keep, trial["name"]) {
			kept = append(kept, trial["name"])
			continue
		}
		statement, err := w.dropStatement(ctx, conn, trial)
		if err == nil {
			_, err = conn.query(ctx, statement)
		}
		if err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// isTrial is stricter than LIKE, to which an underscore is any character.
func isTrial(index row) bool { return strings.HasPrefix(index["name"], database.TrialPrefix) }

// dropStatement takes a row of listTrialIndexes.
func (w *writer) dropStatement(ctx context.Context, conn *connection, trial row) (string, error) {
	schema, table := literal(trial["db"]), literal(trial["tbl"])
	indexes, err := conn.query(ctx, fmt.Sprintf(listIndexColumns, schema, table))
	if err != nil {
		return "", err
	}
	foreignKeys, err := conn.query(ctx, fmt.Sprintf(listForeignKeys, schema, table))
	if err != nil {
		return "", err
	}
	statement := fmt.Sprintf("ALTER TABLE %s.%s ", quote(trial["db"]), quote(trial["tbl"]))
	for _, key := range foreignKeys {
		isServed := slices.ContainsFunc(indexes, func(index row) bool {
			return index["name"] != trial["name"] && strings.HasPrefix(index["columns"]+"\n", key["columns"]+"\n")
		})
		if isServed {
			continue
		}
		var columns []string
		for column := range strings.SplitSeq(key["columns"], "\n") {
			columns = append(columns, quote(column))
		}
		name := cmp.Or(w.names[tableColumns{trial["tbl"], key["columns"]}], key["name"])
		statement += fmt.Sprintf("ADD INDEX %s (%s), ", quote(name), strings.Join(columns, ", "))
	}
	return statement + "DROP INDEX " + quote(trial["name"]), nil
}

func (s *Server) leftovers(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, database.ResponseTimeout)
	defer cancel()
	trials, err := s.conn.query(ctx, s.listTrialIndexes())
	if err != nil {
		return nil, err
	}
	var statements []string
	for _, trial := range trials {
		if !isTrial(trial) {
			continue
		}
		statement, err := (&writer{server: s}).dropStatement(ctx, s.conn, trial)
		if err != nil {
			return nil, err
		}
		statements = append(statements, statement)
	}
	return statements, nil
}
