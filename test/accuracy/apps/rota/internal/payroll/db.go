// Package payroll stores punches and payslips in the finance team's MariaDB database.
package payroll

import (
	"context"
	"fmt"

	"github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"

	"example.com/rota/internal/config"
)

const poolSize = 24

// Open makes the connection pool.
func Open(cfg config.Config) (*sqlx.DB, error) {
	settings, err := mysql.ParseDSN(cfg.MySQLDSN)
	if err != nil {
		return nil, fmt.Errorf("parse MYSQL_DSN: %w", err)
	}
	settings.ParseTime = true
	settings.InterpolateParams = true
	db, err := sqlx.Open("mysql", settings.FormatDSN())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(poolSize)
	db.SetMaxIdleConns(poolSize)
	return db, nil
}

// Repo reads and writes payroll data.
type Repo struct {
	pool     *sqlx.DB
	db       sqlx.ExtContext
	switches config.Switches
}

// NewRepo makes a repository that works outside any transaction.
func NewRepo(pool *sqlx.DB, switches config.Switches) Repo {
	return Repo{pool: pool, db: pool, switches: switches}
}

// InTx runs work with a repository that is bound to one transaction.
func (r Repo) InTx(ctx context.Context, work func(Repo) error) error {
	tx, err := r.pool.BeginTxx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	r.db = tx
	if err := work(r); err != nil {
		return err
	}
	return tx.Commit()
}

func list[T any](ctx context.Context, db sqlx.QueryerContext, query string, args ...any) ([]T, error) {
	values := []T{}
	err := sqlx.SelectContext(ctx, db, &values, query, args...)
	return values, err
}
