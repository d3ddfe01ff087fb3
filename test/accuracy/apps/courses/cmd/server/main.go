// Server is an online course platform with switchable performance faults.
//
// It reads ADDR, DATABASE_URL, REDIS_ADDR, UPSTREAM_URL and FAULTS. With -seed it fills an empty database and exits.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"os"
	"time"

	"accuracy.example/courses/internal/api"
	"accuracy.example/courses/internal/cache"
	"accuracy.example/courses/internal/faults"
	"accuracy.example/courses/internal/jobs"
	"accuracy.example/courses/internal/partner"
	"accuracy.example/courses/internal/service"
	"accuracy.example/courses/internal/store"
)

func main() {
	seed := flag.Bool("seed", false, "create the schema and data, then exit")
	flag.Parse()
	if err := run(context.Background(), *seed); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, seed bool) error {
	if err := faults.Set(os.Getenv("FAULTS")); err != nil {
		return err
	}
	db, err := store.Open(os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	defer db.Close()
	if seed {
		return db.Seed(ctx)
	}

	redis := cache.New(os.Getenv("REDIS_ADDR"))
	partners := partner.New(os.Getenv("UPSTREAM_URL"))
	activity := jobs.NewActivity(partners)
	catalog, err := service.NewCatalog(ctx, db, redis, activity)
	if err != nil {
		return err
	}
	board, err := service.NewLeaderboard(ctx, db)
	if err != nil {
		return err
	}
	go activity.Run(ctx)
	jobs.Start(ctx, db, redis)

	handlers := &api.Handlers{
		Accounts: service.NewAccounts(db, redis),
		Catalog:  catalog,
		Billing:  service.NewBilling(db, catalog, partners),
		Learning: service.NewLearning(db, redis, partners, activity, board),
		Forum:    service.NewForum(db),
		Board:    board,
	}
	server := &http.Server{Addr: os.Getenv("ADDR"), Handler: handlers.Router(), ReadHeaderTimeout: 5 * time.Second}
	return server.ListenAndServe()
}
