// Package store holds the models and their PostgreSQL repositories.
package store

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"accuracy.example/helpdesk/internal/faults"
)

// ErrNotFound means that the requested record does not exist.
var ErrNotFound = errors.New("not found")

//go:embed seed.sql
var seedSQL string

// Open returns a pool of at most size connections.
func Open(url string, size int) (*bun.DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("parse DATABASE_URL: %w", err)
	}
	// bun interpolates arguments itself, so prepared statements would never be reused.
	config.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol

	lifetime := 60 * time.Minute
	if faults.On(faults.ShortLifetime) {
		lifetime = 60 * time.Millisecond
	}
	pool := stdlib.OpenDB(*config)
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	pool.SetConnMaxLifetime(lifetime)
	return bun.NewDB(pool, pgdialect.New()), nil
}

// Seed creates the schema and the sample data.
func Seed(ctx context.Context, db *bun.DB) error {
	_, err := db.DB.ExecContext(ctx, seedSQL)
	return err
}

func selectOne[T any](ctx context.Context, db bun.IDB, where string, args ...any) (*T, error) {
	row := new(T)
	err := db.NewSelect().Model(row).Where(where, args...).Limit(1).Scan(ctx)
	return row, mapError(err)
}

func selectAll[T any](ctx context.Context, query *bun.SelectQuery) ([]T, error) {
	rows := []T{}
	err := query.Model(&rows).Scan(ctx)
	return rows, err
}

func mapError(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	return err
}
