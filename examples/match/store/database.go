package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/brunt-dev/brunt/kit/pool/pgxguard"
)

// ErrNone is for a row that there isn't.
var ErrNone = errors.New("there is no such thing")

// database is all that differs between the pools. query calls each for every row, and has returned the connection when
// it ends.
type database interface {
	query(ctx context.Context, statement string, arguments []any, each func(row) error) error
	close()
}

type row interface{ Scan(into ...any) error }

type rows interface {
	row
	Next() bool
	Err() error
}

func walk(all rows, each func(row) error) error {
	for all.Next() {
		if err := each(all); err != nil {
			return err
		}
	}
	return all.Err()
}

type sqlDatabase struct {
	pool interface {
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
		Close() error
	}
}

func (d sqlDatabase) query(ctx context.Context, statement string, arguments []any, each func(row) error) error {
	all, err := d.pool.QueryContext(ctx, statement, arguments...)
	if err != nil {
		return err
	}
	defer all.Close()
	return walk(all, each)
}

func (d sqlDatabase) close() { d.pool.Close() }

type pgxDatabase struct{ pool *pgxguard.Pool }

func (d pgxDatabase) query(ctx context.Context, statement string, arguments []any, each func(row) error) error {
	all, err := d.pool.Query(ctx, statement, arguments...)
	if err != nil {
		return err
	}
	defer all.Close()
	return walk(all, each)
}

func (d pgxDatabase) close() { d.pool.Close() }

func exec(ctx context.Context, db database, statement string, arguments ...any) error {
	return db.query(ctx, statement, arguments, func(row) error { return nil })
}

// list is never nil.
func list[T any](
	ctx context.Context, db database, read func(row) (T, error), statement string, arguments ...any,
) ([]T, error) {
	found := []T{}
	err := db.query(ctx, statement, arguments, func(r row) error {
		item, err := read(r)
		found = append(found, item)
		return err
	})
	return found, err
}

func column[T any](r row) (value T, err error) {
	err = r.Scan(&value)
	return value, err
}

// one is the only column of the first row, or ErrNone.
func one[T any](ctx context.Context, db database, statement string, arguments ...any) (value T, err error) {
	found, err := list(ctx, db, column[T], statement, arguments...)
	if err != nil {
		return value, err
	} else if len(found) == 0 {
		return value, ErrNone
	}
	return found[0], nil
}
