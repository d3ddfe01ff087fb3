package sqlguard_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/kit/pool"
	"github.com/brunt-dev/brunt/kit/pool/sqlguard"
	"github.com/brunt-dev/brunt/kit/probe"
)

// bare is a driver, a connection, a statement and a transaction, with none of the optional methods.
type bare struct{}

func (bare) Open(string) (driver.Conn, error)             { return bare{}, nil }
func (bare) Prepare(string) (driver.Stmt, error)          { return bare{}, nil }
func (bare) Begin() (driver.Tx, error)                    { return bare{}, nil }
func (bare) Close() error                                 { return nil }
func (bare) Commit() error                                { return nil }
func (bare) Rollback() error                              { return nil }
func (bare) NumInput() int                                { return -1 }
func (bare) Exec(v []driver.Value) (driver.Result, error) { return driver.RowsAffected(len(v)), nil }
func (bare) Query([]driver.Value) (driver.Rows, error)    { return nil, errors.ErrUnsupported }

func init() { sql.Register("bare", bare{}) }

func Example() {
	db, err := sqlguard.Open("bare", "", pool.Options{Name: "orders"}) // or "pgx", "mysql" and the like
	if err != nil {
		panic(err)
	}
	defer db.Close()
	db.Resize(1)

	ctx := context.Background()
	tx, _ := db.BeginTx(ctx, nil)
	_, err = db.ExecContext(pool.LowPriority(ctx), "update banners set views = views + 1")
	fmt.Println(err)
	tx.Commit()
	// Output: pool: too busy for low-priority work
}

func TestADriverWithNothingOptional(t *testing.T) {
	db, _ := sqlguard.Open("bare", "", pool.Options{})
	defer db.Close()
	result, err := db.ExecContext(t.Context(), "", 1, "a")
	if n, _ := result.RowsAffected(); err != nil || n != 2 || db.PingContext(t.Context()) != nil {
		t.Error(n, err)
	}
	if _, err := db.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true}); err == nil {
		t.Error("an option was dropped in silence")
	}
	ctx, cancel := context.WithCancel(t.Context())
	db.BeginTx(ctx, nil)
	cancel()
	backend.Eventually(t, "the cut-off transaction's connection was closed", func() bool { return db.Stats().OpenConnections == 0 })
}

func TestWhatPgxAddsStillWorksAndThePoolResizes(t *testing.T) {
	db, _ := sqlguard.Open("pgx", backend.For(t)(backend.Postgres()).URL(), pool.Options{Name: "orders"})
	defer db.Close()
	var n int
	if err := db.QueryRow("select cardinality($1::int[])", []int{1, 2, 3}).Scan(&n); err != nil || n != 3 {
		t.Error(n, err)
	}
	db.Resize(1)
	first, _ := db.Conn(t.Context())
	defer first.Close()
	first.Raw(func(raw any) error { return sqlguard.Unwrap(raw).(*stdlib.Conn).Ping(t.Context()) })
	db.Resize(2)
	if _, err := db.ExecContext(pool.LowPriority(t.Context()), "select 1"); err != nil {
		t.Error(err)
	}
	state := httptest.NewRecorder()
	probe.Handler(probe.Options{}).ServeHTTP(state, httptest.NewRequest("GET", "/debug/brunt/state", nil))
	if page := state.Body.String(); !strings.Contains(page, `"orders.open":2`) || !strings.Contains(page, `"borrows":2,"held_ns":`) {
		t.Error(page[strings.Index(page, `"pools"`):])
	}
}
