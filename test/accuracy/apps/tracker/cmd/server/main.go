// Command server is an issue tracker on Echo, pgxpool and Redis, with performance faults that FAULTS turns on.
//
// It also reads ADDR, DATABASE_URL, REDIS_ADDR and UPSTREAM_URL. With -seed it fills an empty database and exits.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"

	"accuracy.example/tracker/internal/api"
	"accuracy.example/tracker/internal/cache"
	"accuracy.example/tracker/internal/db"
	"accuracy.example/tracker/internal/faults"
	"accuracy.example/tracker/internal/jobs"
	"accuracy.example/tracker/internal/logship"
	"accuracy.example/tracker/internal/provider"
	"accuracy.example/tracker/internal/service"
)

func main() {
	seed := flag.Bool("seed", false, "create the schema and the data, and exit")
	flag.Parse()
	if err := run(*seed); err != nil {
		log.Fatal(err)
	}
}

func run(seed bool) error {
	if err := faults.Load(os.Getenv("FAULTS")); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	pool, err := db.Open(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	defer pool.Close()
	if seed {
		return db.Seed(ctx, pool)
	}
	return serve(ctx, pool)
}

func serve(ctx context.Context, pool *pgxpool.Pool) error {
	queries := db.New(pool)
	views, err := queries.ListIssueViews(ctx)
	if err != nil {
		return err
	}
	store := cache.New(os.Getenv("REDIS_ADDR"))
	client := provider.New(os.Getenv("UPSTREAM_URL"))
	logs := logship.New(client)
	logger := slog.New(slog.NewJSONHandler(logs, nil))
	app := &api.Server{
		Queries:  queries,
		Sessions: &service.Sessions{Queries: queries, Cache: store},
		Issues:   &service.Issues{Pool: pool, Queries: queries, Cache: store, Provider: client},
		Projects: &service.Projects{Queries: queries, Cache: store},
		Editor:   service.NewEditor(client),
		Trending: service.NewTrending(views),
	}
	runner := &jobs.Runner{Pool: pool, Provider: client, Trending: app.Trending, Logger: logger}
	server := &http.Server{
		Addr:              os.Getenv("ADDR"),
		Handler:           app.Router(logger, promhttp.Handler()),
		ReadHeaderTimeout: 10 * time.Second,
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		err := server.ListenAndServe()
		if errors.Is(err, http.ErrServerClosed) {
			return nil
		}
		return err
	})
	group.Go(func() error {
		return runner.Run(ctx)
	})
	group.Go(func() error {
		return logs.Run(ctx)
	})
	group.Go(func() error {
		<-ctx.Done()
		deadline, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if err := server.Shutdown(deadline); err != nil {
			return server.Close()
		}
		return nil
	})
	return group.Wait()
}
