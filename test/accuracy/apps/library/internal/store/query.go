package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
)

// ErrNotFound means that a lookup matched nothing.
var ErrNotFound = errors.New("not found")

// Querier is a PostgreSQL pool, connection or transaction.
type Querier interface {
	Query(ctx context.Context, query string, args ...any) (pgx.Rows, error)
}

// All runs a PostgreSQL query and scans each row into the fields of a T, in order.
func All[T any](ctx context.Context, db Querier, query string, args ...any) ([]T, error) {
	rows, err := db.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

// One is like All, but returns the first row or ErrNotFound.
func One[T any](ctx context.Context, db Querier, query string, args ...any) (T, error) {
	var zero T
	items, err := All[T](ctx, db, query, args...)
	if err != nil {
		return zero, err
	}
	if len(items) == 0 {
		return zero, ErrNotFound
	}
	return items[0], nil
}

// Select runs a MariaDB query and scans each row into the pointers that fields returns.
func Select[T any](ctx context.Context, db *sql.DB, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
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

// InTx runs work in a MariaDB transaction, and commits unless it fails.
func InTx(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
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

// Placeholders returns the parenthesized list for an IN clause of n values. n must be positive.
func Placeholders(n int) string {
	return "(?" + strings.Repeat(",?", n-1) + ")"
}

// Cache keeps values in Redis as JSON.
type Cache struct {
	Redis *redis.Client
}

// Put stores a value until ttl has passed.
func (c Cache) Put(ctx context.Context, key string, value any, ttl time.Duration) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.Redis.Set(ctx, key, data, ttl).Err()
}

// Get decodes the key's value into target, or returns ErrNotFound.
func (c Cache) Get(ctx context.Context, key string, target any) error {
	data, err := c.Redis.Get(ctx, key).Bytes()
	if errors.Is(err, redis.Nil) {
		return ErrNotFound
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(data, target)
}

// Cached returns the key's value. On a miss it calls load and stores the result.
func Cached[T any](ctx context.Context, c Cache, key string, ttl time.Duration, load func() (T, error)) (T, error) {
	var value T
	err := c.Get(ctx, key, &value)
	if !errors.Is(err, ErrNotFound) {
		return value, err
	}
	value, err = load()
	if err != nil {
		return value, err
	}
	return value, c.Put(ctx, key, value, ttl)
}
