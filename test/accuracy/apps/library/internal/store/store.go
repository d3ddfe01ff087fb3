// Package store opens the databases and has the query and cache helpers that repositories share.
package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"accuracy.example/library/internal/faults"
)

// AppRole is the unprivileged PostgreSQL role. On the test servers its name is also its password.
const AppRole = "library_app"

// Config says where the databases are.
type Config struct {
	PostgresURL string
	MySQLDSN    string
	RedisAddr   string
	UseAppRole  bool // Connect to PostgreSQL as AppRole instead of the URL's user.
}

// Stores holds a connection pool for each database.
type Stores struct {
	Postgres *pgxpool.Pool
	MySQL    *sql.DB
	Redis    *redis.Client
}

// Open creates the pools, which connect on first use.
func Open(ctx context.Context, config Config, switches faults.Set) (*Stores, error) {
	postgres, err := openPostgres(ctx, config, switches)
	if err != nil {
		return nil, fmt.Errorf("DATABASE_URL: %w", err)
	}
	maria, err := openMySQL(config.MySQLDSN, switches)
	if err != nil {
		postgres.Close()
		return nil, fmt.Errorf("MYSQL_DSN: %w", err)
	}
	client := redis.NewClient(&redis.Options{Addr: config.RedisAddr, PoolSize: 64})
	return &Stores{Postgres: postgres, MySQL: maria, Redis: client}, nil
}

// Close closes every pool.
func (s *Stores) Close() {
	s.Postgres.Close()
	s.MySQL.Close()
	s.Redis.Close()
}

func openPostgres(ctx context.Context, config Config, switches faults.Set) (*pgxpool.Pool, error) {
	pool, err := pgxpool.ParseConfig(config.PostgresURL)
	if err != nil {
		return nil, err
	}
	pool.MaxConns = 24
	if config.UseAppRole {
		pool.ConnConfig.User = AppRole
		pool.ConnConfig.Password = AppRole
		pool.MaxConns = 5
	}
	if switches.On("pg-pool-oversized") {
		pool.MaxConns = 100
	}
	return pgxpool.NewWithConfig(ctx, pool)
}

func openMySQL(dsn string, switches faults.Set) (*sql.DB, error) {
	config, err := mysql.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	config.InterpolateParams = true
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	size := 24
	if switches.On("mysql-single-connection") {
		size = 1
	}
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db, nil
}
