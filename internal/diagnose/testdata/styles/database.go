package main

import (
	"context"
	"database/sql"
	"log"
	"os"

	_ "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"
)

// database is one of the two ways to a pool.
type database struct {
	sql *sql.DB
	pgx *pgxpool.Pool
	// sleep is a statement that returns its first parameter after as many seconds as its second.
	sleep string
}

func openDatabase(style string, small bool) database {
	size := 8
	if small {
		size = 1
	}
	db := database{sleep: "SELECT $1::int FROM pg_sleep($2)"}
	url := os.Getenv("DATABASE_URL")
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		log.Fatal(err)
	}
	config.MaxConns = int32(size)
	switch style {
	case "pgxpool":
		db.pgx, err = pgxpool.NewWithConfig(context.Background(), config)
	case "pgxpool-behind-sql":
		var pool *pgxpool.Pool
		pool, err = pgxpool.NewWithConfig(context.Background(), config)
		db.sql = stdlib.OpenDBFromPool(pool)
	case "pq":
		db.sql, err = sql.Open("postgres", url)
	case "mysql":
		db.sql, err = sql.Open("mysql", os.Getenv("MYSQL_DSN"))
		db.sleep = "SELECT ? + SLEEP(?)"
	default:
		db.sql, err = sql.Open("pgx", url)
	}
	if err != nil {
		log.Fatal(err)
	}
	if db.sql != nil && style != "pgxpool-behind-sql" {
		db.sql.SetMaxOpenConns(size)
		db.sql.SetMaxIdleConns(size)
	}
	return db
}

// query is the helper that every statement goes through.
func (db database) query(ctx context.Context, query string, args ...any) error {
	var result float64
	if db.pgx != nil {
		return db.pgx.QueryRow(ctx, query, args...).Scan(&result)
	}
	return db.sql.QueryRowContext(ctx, query, args...).Scan(&result)
}

// inTransaction runs a callback in a transaction: through the library's helper where it has one, and otherwise by hand.
func (db database) inTransaction(ctx context.Context, do func() error) error {
	if db.pgx != nil {
		return pgx.BeginFunc(ctx, db.pgx, func(pgx.Tx) error { return do() })
	}
	tx, err := db.sql.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := do(); err != nil {
		return err
	}
	return tx.Commit()
}
