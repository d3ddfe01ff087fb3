// Command server is the back end of a parcel carrier.
package main

import (
	"cmp"
	"context"
	"database/sql"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"accuracy.example/freight/internal/api"
	"accuracy.example/freight/internal/faults"
	"accuracy.example/freight/internal/partner"
	"accuracy.example/freight/internal/schema"
	"accuracy.example/freight/internal/service"
	"accuracy.example/freight/internal/store"
)

const (
	shippingConnections = 24
	billingConnections  = 6
)

func main() {
	seed := flag.Bool("seed", false, "create and fill the PostgreSQL tables, and exit")
	prepare := flag.Bool("prepare", false, "fill MariaDB and Redis, apply schema changes, and exit")
	flag.Parse()
	if err := run(context.Background(), *seed, *prepare); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, seed, prepare bool) error {
	url := os.Getenv("DATABASE_URL")
	if seed {
		return schema.Seed(ctx, url)
	}
	on, err := faults.Parse(os.Getenv("FAULTS"))
	if err != nil {
		return err
	}
	db, err := openBilling(os.Getenv("MYSQL_DSN"))
	if err != nil {
		return err
	}
	defer db.Close()
	cache := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR"), PoolSize: 32})
	defer cache.Close()
	if prepare {
		return schema.Prepare(ctx, url, db, cache, on)
	}
	pool, err := openShipping(ctx, url)
	if err != nil {
		return err
	}
	defer pool.Close()
	carrier := &service.Carrier{
		Shipping: &store.Shipping{Pool: pool, Faults: on},
		Billing:  &store.Billing{DB: db, Faults: on},
		Live:     &store.Live{Redis: cache, Faults: on},
		Partner:  partner.New(os.Getenv("UPSTREAM_URL")),
		Faults:   on,
	}
	interval, err := time.ParseDuration(cmp.Or(os.Getenv("RECONCILE_EVERY"), "4s"))
	if err != nil {
		return fmt.Errorf("RECONCILE_EVERY: %w", err)
	}
	carrier.StartJobs(ctx, interval)
	return http.ListenAndServe(os.Getenv("ADDR"), api.New(carrier))
}

func openShipping(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.ConnConfig.User = schema.Role
	config.ConnConfig.Password = schema.Role
	config.MaxConns = shippingConnections
	return pgxpool.NewWithConfig(ctx, config)
}

func openBilling(dsn string) (*sql.DB, error) {
	config, err := mysql.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	config.InterpolateParams = true
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(billingConnections)
	db.SetMaxIdleConns(billingConnections)
	return db, nil
}
