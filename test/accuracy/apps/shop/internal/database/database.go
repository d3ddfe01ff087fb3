// Package database opens PostgreSQL, and has the query and transaction helpers that the repositories share.
package database

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"
	_ "github.com/lib/pq"
	"golang.org/x/crypto/bcrypt"

	"accuracy.example/shop/internal/faults"
)

const (
	cursorTimeout = 2 * time.Second
	keyCost       = 8
)

//go:embed schema.sql
var schema string

// ErrNotFound is returned when a query for one row finds none.
var ErrNotFound = errors.New("not found")

// DB runs statements in the context's transaction if it has one, and otherwise on the pool.
type DB struct {
	pool *sqlx.DB
}

type txKey struct{}

// Open connects to the database.
func Open(ctx context.Context, url string, poolSize int) (*DB, error) {
	pool, err := sqlx.ConnectContext(ctx, "postgres", url)
	if err != nil {
		return nil, fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	if faults.On("small-pool") {
		pool.SetMaxOpenConns(2)
	} else {
		pool.SetMaxOpenConns(poolSize)
	}
	if faults.On("idle-conns") {
		pool.SetMaxIdleConns(1)
	} else {
		pool.SetMaxIdleConns(poolSize)
	}
	return &DB{pool: pool}, nil
}

// Pool returns the underlying pool.
func (db *DB) Pool() *sql.DB {
	return db.pool.DB
}

// Seed creates the schema and the sample data.
func (db *DB) Seed(ctx context.Context) error {
	if err := db.Exec(ctx, schema); err != nil {
		return err
	}
	hash, err := bcrypt.GenerateFromPassword([]byte("sample-reseller-key"), keyCost)
	if err != nil {
		return err
	}
	return db.Exec(ctx, `INSERT INTO resellers VALUES ('acme', $1)`, string(hash))
}

// Migrate brings the indexes up to date.
func (db *DB) Migrate(ctx context.Context) error {
	if faults.On("review-index") {
		return db.Exec(ctx, `DROP INDEX IF EXISTS reviews_product`)
	}
	return db.Exec(ctx, `CREATE INDEX IF NOT EXISTS reviews_product ON reviews (product_id)`)
}

func (db *DB) executor(ctx context.Context) sqlx.ExtContext {
	if tx, ok := ctx.Value(txKey{}).(*sqlx.Tx); ok {
		return tx
	}
	return db.pool
}

// Exec runs a statement that returns no rows.
func (db *DB) Exec(ctx context.Context, query string, args ...any) error {
	_, err := db.executor(ctx).ExecContext(ctx, query, args...)
	return err
}

// One returns the first row of a query.
func One[T any](ctx context.Context, db *DB, query string, args ...any) (T, error) {
	var row T
	err := sqlx.GetContext(ctx, db.executor(ctx), &row, query, args...)
	if errors.Is(err, sql.ErrNoRows) {
		return row, ErrNotFound
	}
	return row, err
}

// All returns every row of a query.
func All[T any](ctx context.Context, db *DB, query string, args ...any) ([]T, error) {
	var rows []T
	err := sqlx.SelectContext(ctx, db.executor(ctx), &rows, query, args...)
	return rows, err
}

// Cursor is a result that is read row by row.
type Cursor struct {
	Rows   *sqlx.Rows
	cancel context.CancelFunc
}

// Query opens a cursor. It has its own deadline, so that a client that disconnects does not cost a connection.
func (db *DB) Query(ctx context.Context, query string, args ...any) (*Cursor, error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	rows, err := db.executor(ctx).QueryxContext(ctx, query, args...)
	if err != nil {
		cancel()
		return nil, err
	}
	deadline := time.AfterFunc(cursorTimeout, cancel)
	stop := func() {
		deadline.Stop()
		cancel()
	}
	return &Cursor{Rows: rows, cancel: stop}, nil
}

// Close returns the cursor's connection to the pool.
func (c *Cursor) Close() {
	c.Rows.Close()
	c.cancel()
}

// InTx runs work in a transaction, and commits unless it fails.
func (db *DB) InTx(ctx context.Context, work func(context.Context) error) error {
	tx, err := db.pool.BeginTxx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := work(context.WithValue(ctx, txKey{}, tx)); err != nil {
		return err
	}
	return tx.Commit()
}
