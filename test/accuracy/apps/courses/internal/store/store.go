// Package store reads and writes the platform's data in PostgreSQL.
package store

import (
	"context"
	"database/sql"
	_ "embed"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

const poolSize = 8

//go:embed seed.sql
var seedSQL string

// ErrNotFound is returned when a row that was asked for does not exist.
var ErrNotFound = gorm.ErrRecordNotFound

// Store runs statements on a pool of connections, or in one transaction.
type Store struct {
	orm  *gorm.DB
	pool *sql.DB
	url  string
}

// Open connects to the database at url.
func Open(url string) (*Store, error) {
	orm, err := gorm.Open(postgres.Open(url), &gorm.Config{Logger: logger.Discard, SkipDefaultTransaction: true})
	if err != nil {
		return nil, err
	}
	pool, err := orm.DB()
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(poolSize)
	pool.SetMaxIdleConns(poolSize)
	return &Store{orm: orm, pool: pool, url: url}, nil
}

// Close closes the pool.
func (s *Store) Close() error { return s.pool.Close() }

// Seed creates the schema and the sample data.
func (s *Store) Seed(ctx context.Context) error {
	if _, err := s.pool.ExecContext(ctx, seedSQL); err != nil {
		return err
	}
	_, err := s.pool.ExecContext(ctx, "VACUUM ANALYZE")
	return err
}

// InTx runs work in a transaction, which is committed if work returns nil.
func (s *Store) InTx(ctx context.Context, work func(tx *Store) error) error {
	return s.orm.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		return work(&Store{orm: tx})
	})
}

func (s *Store) query(ctx context.Context) *gorm.DB { return s.orm.WithContext(ctx) }

func one[T any](query *gorm.DB) (T, error) {
	var row T
	err := query.Take(&row).Error
	return row, err
}

func all[T any](query *gorm.DB) ([]T, error) {
	var rows []T
	err := query.Find(&rows).Error
	return rows, err
}
