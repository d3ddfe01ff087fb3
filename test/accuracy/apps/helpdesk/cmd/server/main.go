// Command server runs the helpdesk API, or with -seed creates its database.
//
// It reads ADDR, DATABASE_URL, REDIS_ADDR, UPSTREAM_URL and FAULTS, and the optional settings
// DB_POOL_SIZE, ATTACHMENT_CACHE_SIZE and ESCALATION_INTERVAL_MS.
package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/uptrace/bun"
	"go.uber.org/zap"

	"accuracy.example/helpdesk/internal/api"
	"accuracy.example/helpdesk/internal/audit"
	"accuracy.example/helpdesk/internal/cache"
	"accuracy.example/helpdesk/internal/faults"
	"accuracy.example/helpdesk/internal/outbound"
	"accuracy.example/helpdesk/internal/service"
	"accuracy.example/helpdesk/internal/store"
	"accuracy.example/helpdesk/internal/worker"
)

const articleRefreshInterval = 3 * time.Second

func main() {
	seed := flag.Bool("seed", false, "create the schema and sample data, and exit")
	flag.Parse()
	log := zap.Must(zap.NewProduction())
	if err := run(log, *seed); err != nil {
		log.Fatal("server failed", zap.Error(err))
	}
}

func run(log *zap.Logger, seed bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := faults.Load(os.Getenv("FAULTS")); err != nil {
		return err
	}
	db, err := store.Open(os.Getenv("DATABASE_URL"), setting(log, "DB_POOL_SIZE", 20))
	if err != nil {
		return err
	}
	defer db.Close()
	if seed {
		return store.Seed(ctx, db)
	}
	app, err := assemble(ctx, log, db)
	if err != nil {
		return err
	}
	defer app.Audit.Sync()

	server := &http.Server{Addr: os.Getenv("ADDR"), Handler: app.Handler(), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		deadline, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		return server.Shutdown(deadline)
	}
}

// assemble builds the services and starts their background jobs.
func assemble(ctx context.Context, log *zap.Logger, db *bun.DB) (*api.Server, error) {
	tickets := store.Tickets{DB: db}
	directory := store.Directory{DB: db}
	redis := cache.New(os.Getenv("REDIS_ADDR"))
	client := outbound.New(os.Getenv("UPSTREAM_URL"))

	catalog, err := service.LoadCatalog(ctx, directory, redis)
	if err != nil {
		return nil, fmt.Errorf("load the catalog: %w", err)
	}
	knowledge := &service.Knowledge{Tickets: tickets, Client: client}
	if err := knowledge.Refresh(ctx); err != nil {
		return nil, fmt.Errorf("load the articles: %w", err)
	}
	go worker.Every(ctx, log.Named("articles"), articleRefreshInterval, knowledge.Refresh)
	interval := time.Duration(setting(log, "ESCALATION_INTERVAL_MS", 1000)) * time.Millisecond
	if err := worker.StartEscalation(ctx, log, tickets, interval); err != nil {
		return nil, fmt.Errorf("start escalation: %w", err)
	}
	return &api.Server{
		Log:      log,
		Audit:    audit.NewLogger(client),
		Sessions: &service.Sessions{Directory: directory, Cache: redis},
		Tickets: &service.Tickets{
			Repo: tickets, Directory: directory, Cache: redis, Client: client, Catalog: catalog,
			Mail: worker.StartMailer(ctx, log, client), Events: worker.StartWebhooks(ctx, log, client),
		},
		Customers:   &service.Customers{Directory: directory, Tickets: tickets, Cache: redis, Client: client},
		Knowledge:   knowledge,
		Translator:  service.NewTranslator(tickets, client),
		Presence:    &service.Presence{Cache: redis},
		Attachments: &service.Attachments{Client: client, CacheSize: setting(log, "ATTACHMENT_CACHE_SIZE", 16)},
	}, nil
}

// setting reads a positive integer from the environment, and exits if it is malformed.
func setting(log *zap.Logger, name string, fallback int) int {
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	value, err := strconv.Atoi(text)
	if err != nil || value <= 0 {
		log.Fatal(name+" must be a positive integer", zap.String("value", text))
	}
	return value
}
