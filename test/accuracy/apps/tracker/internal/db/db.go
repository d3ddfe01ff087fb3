// Package db is the query layer, with one typed method for each SQL statement.
package db

import (
	"context"
	_ "embed"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"accuracy.example/tracker/internal/faults"
)

//go:embed schema.sql
var schema string

// DBTX is what a pool and a transaction have in common.
type DBTX interface {
	Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
	Query(context.Context, string, ...any) (pgx.Rows, error)
	QueryRow(context.Context, string, ...any) pgx.Row
}

// Queries runs statements on a pool or in a transaction.
type Queries struct {
	db DBTX
}

// New returns the queries of db.
func New(db DBTX) *Queries {
	return &Queries{db: db}
}

// Open creates the connection pool.
func Open(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if faults.On("small-pool") {
		config.MaxConns = 1
	} else {
		config.MaxConns = 10
	}
	return pgxpool.NewWithConfig(ctx, config)
}

// Seed creates the schema and the sample data in an empty database.
func Seed(ctx context.Context, pool *pgxpool.Pool) error {
	_, err := pool.Exec(ctx, schema)
	return err
}

// InTx runs fn in a transaction, and commits unless fn fails.
func InTx(ctx context.Context, pool *pgxpool.Pool, fn func(*Queries) error) error {
	tx, err := pool.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)
	if err := fn(New(tx)); err != nil {
		return err
	}
	return tx.Commit(ctx)
}
