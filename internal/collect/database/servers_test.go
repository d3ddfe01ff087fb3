package database_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/collect/mysql"
	"github.com/brunt-dev/brunt/internal/collect/postgres"
	"github.com/brunt-dev/brunt/internal/evidence"
)

func open(t *testing.T, driver, address string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, address)
	if err != nil {
		t.Fatal(err)
	}
	db.SetMaxIdleConns(20)
	t.Cleanup(func() { db.Close() })
	return db
}

func execute(t *testing.T, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

func connect(t *testing.T, server database.Server, err error) *database.Source {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	source := database.NewSource(server)
	t.Cleanup(source.Close)
	if _, err := source.Connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	return source
}

func postgresSource(t *testing.T, url string) *database.Source {
	server, err := postgres.New(url)
	return connect(t, server, err)
}

func mysqlSource(t *testing.T, dsn string) *database.Source {
	server, err := mysql.New(dsn)
	return connect(t, server, err)
}

// repeat runs some work on so many goroutines until the returned function is called.
func repeat(t *testing.T, goroutines int, work func() error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for range goroutines {
		running.Go(func() {
			for ctx.Err() == nil {
				if err := work(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// watchUntil observes a server until it has seen enough. A busy machine may leave a short window with too few calls or
// samples, so each window is longer than the last.
func watchUntil(
	t *testing.T, source *database.Source, what string, enough func(*evidence.Database) bool,
) *evidence.Database {
	t.Helper()
	var seen *evidence.Database
	const firstWindow, lastWindow = 250 * time.Millisecond, 15 * time.Second
	for window := firstWindow; window < lastWindow; window += window / 4 {
		var err error
		seen, err = source.Watch(t.Context(), window)
		if err != nil {
			t.Fatal(err)
		}
		if enough(seen) {
			return seen
		}
	}
	t.Fatalf("it never saw %s; last: %s", what, asJSON(seen))
	return nil
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// adviceCase is a statement, and what follows ON in each index that it should get.
type adviceCase struct {
	statement string
	arguments []any
	want      string
}

const privateValue = "kestrel"

// check runs the statement, and returns what the server showed of it.
func (c adviceCase) check(t *testing.T, db *sql.DB, source *database.Source) *evidence.Database {
	t.Helper()
	call := func() error {
		_, err := db.Exec(c.statement, c.arguments...)
		return err
	}
	// MariaDB counts a call after it has answered. Once the connection has served this call, the last call of the
	// previous case has been counted, and cannot fall into this case's window.
	if err := call(); err != nil {
		t.Fatal(err)
	}
	defer repeat(t, 1, call)()
	var plan *evidence.Plan
	seen := watchUntil(t, source, "a plan for "+c.statement, func(d *evidence.Database) bool {
		if len(d.Statements) > 0 {
			plan = d.Statements[0].Plan
		}
		// With hidden values, advice needs a window in which the server was given the CPU to read many rows.
		if plan != nil && c.arguments != nil && c.want != "" && plan.Indexes == nil {
			return false
		}
		// A table's counters are published about once a second.
		return plan != nil && (plan.Explained || plan.Scans != nil)
	})
	var got []string
	for _, index := range plan.Indexes {
		got = append(got, strings.ReplaceAll(index.On, "`", ""))
	}
	if strings.Join(got, "; ") != c.want {
		t.Errorf("%s\n got %q\nwant %q\n%s", c.statement, got, c.want, asJSON(seen))
	}
	if strings.Contains(asJSON(seen), privateValue) {
		t.Errorf("a value was kept: %s", asJSON(seen))
	}
	return seen
}

// checkLockHolder has transactions that lock one row, and then do something else before they commit.
func checkLockHolder(t *testing.T, db *sql.DB, source *database.Source, pause string) {
	defer repeat(t, 4, func() error {
		tx, err := db.Begin()
		if err != nil {
			return err
		}
		defer tx.Rollback()
		for _, statement := range []string{"UPDATE users SET name = '" + privateValue + "' WHERE id = 1", pause} {
			if _, err := tx.Exec(statement); err != nil {
				return err
			}
		}
		return tx.Commit()
	})()
	seen := watchUntil(t, source, "a lock's holder", func(d *evidence.Database) bool {
		return len(d.LockWaits) > 0 && d.LockWaits[0].Holder != ""
	})
	const update = "UPDATE users SET name = ? WHERE id = ?"
	if wait := seen.LockWaits[0]; wait.Holder != update || wait.Waiter != update || wait.Kind != "row" ||
		wait.Sessions == 0 {
		t.Errorf("the wait is %+v", wait)
	}
}

// checkTrial creates an index and drops it, with a second look from a new source in between.
func checkTrial(t *testing.T, newSource func() *database.Source, index evidence.Index, schema func() string) {
	before, writer, name := schema(), newSource().Writer(), database.TrialPrefix+index.Name
	if err := writer.Create(t.Context(), name, index); err != nil {
		t.Fatal(err)
	}
	leftovers, err := newSource().Connect(t.Context())
	if err != nil || len(leftovers) != 1 || !strings.Contains(leftovers[0], name) {
		t.Errorf("the leftovers are %q, %v", leftovers, err)
	}
	if kept, err := writer.DropAll(t.Context(), []string{name}); err != nil || len(kept) != 1 || schema() == before {
		t.Errorf("it kept %q, %v", kept, err)
	}
	if _, err := writer.DropAll(t.Context(), nil); err != nil || schema() != before {
		t.Errorf("%v\nthe indexes were %s\nand are now %s", err, before, schema())
	}
}

func text(t *testing.T, db *sql.DB, query string) string {
	t.Helper()
	var value string
	if err := db.QueryRow(query).Scan(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestALostServerIsAnErrorThatNamesIt(t *testing.T) {
	t.Parallel()
	server := backend.For(t)(backend.Postgres())
	source := postgresSource(t, strings.Replace(server.URL(), "postgres@", "postgres:"+privateValue+"@", 1))
	server.Stop()
	_, err := source.Watch(t.Context(), time.Second)
	if err == nil || !strings.HasPrefix(err.Error(), "PostgreSQL at "+server.Address) || strings.Contains(err.Error(), privateValue) {
		t.Errorf("got %v", err)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := source.Watch(t.Context(), 100*time.Millisecond); err != nil {
		t.Errorf("once it is back: %v", err)
	}
}
