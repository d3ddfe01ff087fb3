// Package store holds the repositories: shipping in PostgreSQL, billing in MariaDB, and live data in Redis.
package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
)

// IsNotFound reports whether err means that a row or key does not exist.
func IsNotFound(err error) bool {
	return errors.Is(err, pgx.ErrNoRows) || errors.Is(err, sql.ErrNoRows) || errors.Is(err, redis.Nil)
}

func selectAll[T any](ctx context.Context, pool *pgxpool.Pool, query string, args ...any) ([]T, error) {
	rows, err := pool.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

func selectOne[T any](ctx context.Context, pool *pgxpool.Pool, query string, args ...any) (T, error) {
	return first(selectAll[T](ctx, pool, query, args...))
}

func first[T any](rows []T, err error) (T, error) {
	var zero T
	if err != nil {
		return zero, err
	}
	if len(rows) == 0 {
		return zero, sql.ErrNoRows
	}
	return rows[0], nil
}

func inTransaction(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Cached returns the value at key. If there is none, it calls load and keeps the result for ttl.
func Cached[T any](ctx context.Context, l *Live, key string, ttl time.Duration, load func() (T, error)) (T, error) {
	var value T
	data, err := l.Redis.Get(ctx, key).Bytes()
	if err == nil {
		err = json.Unmarshal(data, &value)
		return value, err
	}
	if !errors.Is(err, redis.Nil) {
		return value, err
	}
	value, err = load()
	if err != nil {
		return value, err
	}
	data, err = json.Marshal(value)
	if err != nil {
		return value, err
	}
	return value, l.Redis.Set(ctx, key, data, ttl).Err()
}
