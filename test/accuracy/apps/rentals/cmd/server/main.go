// Command server runs the holiday-rental booking service.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"accuracy.example/rentals/internal/api"
	"accuracy.example/rentals/internal/cache"
	"accuracy.example/rentals/internal/faults"
	"accuracy.example/rentals/internal/partner"
	"accuracy.example/rentals/internal/service"
	"accuracy.example/rentals/internal/store"
)

func main() {
	seed := flag.Bool("seed", false, "create the schema and data in DATABASE_URL, and exit")
	flag.Parse()
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	if err := run(*seed); err != nil {
		slog.Error("the server failed", "error", err)
		os.Exit(1)
	}
}

func run(seed bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	switches, err := faults.Parse(os.Getenv("FAULTS"))
	if err != nil {
		return err
	}
	db, err := store.Open(os.Getenv("DATABASE_URL"), switches)
	if err != nil {
		return err
	}
	defer db.Close()
	if seed {
		return store.Seed(ctx, db)
	}

	client := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR"), PoolSize: 64})
	defer client.Close()
	partners := partner.New(os.Getenv("UPSTREAM_URL"), switches)
	rentals, err := service.New(ctx, db, &cache.Cache{Redis: client, Faults: switches}, partners, switches)
	if err != nil {
		return err
	}
	if ttl := os.Getenv("TRENDING_TTL"); ttl != "" {
		rentals.TrendingTTL, err = time.ParseDuration(ttl)
		if err != nil {
			return fmt.Errorf("TRENDING_TTL: %w", err)
		}
	}
	server := &http.Server{Addr: os.Getenv("ADDR"), Handler: api.New(rentals), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Close()
	}
}
