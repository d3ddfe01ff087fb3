// Package store opens the three data servers and wraps their transactions.
package store

import (
	"context"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jmoiron/sqlx"
	"github.com/redis/go-redis/v9"

	"example.com/voltway/internal/config"
)

// AppRole is the restricted PostgreSQL role that -prepare can create.
const AppRole = "voltway_app"

// Querier is what a PostgreSQL pool and a transaction have in common.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Postgres is the network database.
type Postgres struct {
	pool *pgxpool.Pool
}

type txKey struct{}

// OpenPostgres creates the connection pool. A restricted pool logs in as AppRole.
func OpenPostgres(ctx context.Context, url string, restricted bool) (*Postgres, error) {
	settings, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("parse DATABASE_URL: %w", err)
	}
	settings.MaxConns = 12
	if restricted {
		settings.ConnConfig.User = AppRole
		settings.ConnConfig.Password = AppRole
	}
	pool, err := pgxpool.NewWithConfig(ctx, settings)
	if err != nil {
		return nil, fmt.Errorf("open PostgreSQL: %w", err)
	}
	return &Postgres{pool: pool}, nil
}

// Close releases every connection.
func (p *Postgres) Close() {
	p.pool.Close()
}

// From returns the context's transaction, or the pool when there is none.
func (p *Postgres) From(ctx context.Context) Querier {
	if tx, ok := ctx.Value(txKey{}).(pgx.Tx); ok {
		return tx
	}
	return p.pool
}

// InTx runs work in a transaction that repositories find through the context.
func (p *Postgres) InTx(ctx context.Context, work func(context.Context) error) error {
	return pgx.BeginFunc(ctx, p.pool, func(tx pgx.Tx) error {
		return work(context.WithValue(ctx, txKey{}, tx))
	})
}

// OpenBilling creates the MariaDB pool that serves requests.
func OpenBilling(cfg config.Config) (*sqlx.DB, error) {
	settings, err := mysql.ParseDSN(cfg.MySQLDSN)
	if err != nil {
		return nil, fmt.Errorf("parse MYSQL_DSN: %w", err)
	}
	settings.ParseTime = true
	settings.InterpolateParams = true
	db, err := sqlx.Open("mysql", settings.FormatDSN())
	if err != nil {
		return nil, fmt.Errorf("open MariaDB: %w", err)
	}
	db.SetMaxOpenConns(24)
	db.SetMaxIdleConns(24)
	db.SetConnMaxLifetime(30 * time.Minute)
	return db, nil
}

// OpenRedis creates the Redis client.
func OpenRedis(addr string) *redis.Client {
	return redis.NewClient(&redis.Options{Addr: addr, PoolSize: 32})
}
