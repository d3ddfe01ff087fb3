// Package store holds the PostgreSQL repositories and their query helpers.
package store

import (
	"context"
	"database/sql"
	_ "embed" // for seed.sql
	"errors"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // registers the pgx driver

	"accuracy.example/rentals/internal/faults"
)

// Errors that callers tell apart.
var (
	ErrNotFound = errors.New("not found")
	ErrTaken    = errors.New("those dates are taken")
)

//go:embed seed.sql
var seedSQL string

// Open returns a connection pool for url.
func Open(url string, f faults.Set) (*sql.DB, error) {
	db, err := sql.Open("pgx", url)
	if err != nil {
		return nil, err
	}
	size := 10
	if f.ModestPool {
		size = 6
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	// Connections are recycled so that they follow a failover.
	const lifetime = 120
	unit := time.Second
	if f.LifetimeUnit {
		unit = time.Millisecond
	}
	db.SetConnMaxLifetime(lifetime * unit)
	return db, nil
}

// Seed creates the schema and the sample data.
func Seed(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, seedSQL)
	return err
}

// Querier is a pool or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// InTx runs fn in a transaction, and commits if fn succeeds.
func InTx(ctx context.Context, db *sql.DB, fn func(tx Querier) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// queryAll returns every row. The fields function gives the scan targets within one T.
func queryAll[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	items := []T{}
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, rows.Err()
}

// queryOne returns the first row, or ErrNotFound.
func queryOne[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) (T, error) {
	var zero T
	items, err := queryAll(ctx, q, fields, query, args...)
	if err != nil {
		return zero, err
	}
	if len(items) == 0 {
		return zero, ErrNotFound
	}
	return items[0], nil
}

func scalar[T any](v *T) []any { return []any{v} }

// Guests is the repository of accounts.
type Guests struct{ DB Querier }

// ByCredentials returns the id of the guest with that address and access code.
func (r Guests) ByCredentials(ctx context.Context, email string, codeHash []byte) (int64, error) {
	return queryOne(ctx, r.DB, scalar[int64],
		`SELECT id FROM guests WHERE email = $1 AND code_hash = $2`, email, codeHash)
}
