// Server is the back end of a public library: catalogue, loans, fines, events and study desks.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"os"
	"time"

	"accuracy.example/library/internal/faults"
	"accuracy.example/library/internal/partner"
	"accuracy.example/library/internal/repo"
	"accuracy.example/library/internal/schema"
	"accuracy.example/library/internal/service"
	"accuracy.example/library/internal/store"
	"accuracy.example/library/internal/web"
)

func main() {
	seed := flag.Bool("seed", false, "create and fill the PostgreSQL tables, then exit")
	prepare := flag.Bool("prepare", false, "fill MariaDB and Redis and apply schema changes, then exit")
	flag.Parse()
	if err := run(context.Background(), *seed, *prepare); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, seed, prepare bool) error {
	if seed {
		return schema.Seed(ctx, os.Getenv("DATABASE_URL"))
	}
	switches, err := faults.Parse(os.Getenv("FAULTS"))
	if err != nil {
		return err
	}
	config := store.Config{
		PostgresURL: os.Getenv("DATABASE_URL"),
		MySQLDSN:    os.Getenv("MYSQL_DSN"),
		RedisAddr:   os.Getenv("REDIS_ADDR"),
		UseAppRole:  !prepare && os.Getenv("PG_APP_ROLE") == "true",
	}
	stores, err := store.Open(ctx, config, switches)
	if err != nil {
		return err
	}
	defer stores.Close()
	if prepare {
		return schema.Prepare(ctx, stores, switches)
	}

	library := &service.Library{
		Catalog:  repo.Catalog{DB: stores.Postgres, Faults: switches},
		Loans:    repo.Loans{DB: stores.Postgres, Faults: switches},
		Accounts: repo.Accounts{DB: stores.MySQL, Faults: switches},
		Outreach: repo.Outreach{DB: stores.MySQL, Faults: switches},
		Live:     repo.Live{Redis: stores.Redis, Faults: switches},
		Cache:    store.Cache{Redis: stores.Redis},
		Partners: partner.New(os.Getenv("UPSTREAM_URL")),
		Faults:   switches,
	}
	library.StartJobs(ctx)
	server := &http.Server{Addr: os.Getenv("ADDR"), Handler: web.Routes(library), ReadHeaderTimeout: 10 * time.Second}
	return server.ListenAndServe()
}
