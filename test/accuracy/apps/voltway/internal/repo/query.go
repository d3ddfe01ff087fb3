// Package repo holds the statements and commands that reach the data servers.
package repo

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"example.com/voltway/internal/model"
	"example.com/voltway/internal/store"
)

// list reads every row of a PostgreSQL query into structs.
func list[T any](ctx context.Context, db *store.Postgres, query string, args ...any) ([]T, error) {
	rows, err := db.From(ctx).Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

// one reads the first row of a PostgreSQL query into a struct.
func one[T any](ctx context.Context, db *store.Postgres, query string, args ...any) (T, error) {
	rows, err := db.From(ctx).Query(ctx, query, args...)
	if err != nil {
		var zero T
		return zero, err
	}
	value, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[T])
	return value, translate(err)
}

// translate turns each driver's error for an empty result into the model's.
func translate(err error) error {
	if errors.Is(err, pgx.ErrNoRows) || errors.Is(err, sql.ErrNoRows) || errors.Is(err, redis.Nil) {
		return model.ErrNotFound
	}
	return err
}
