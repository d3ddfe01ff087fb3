// Command server runs the hospital staff rota.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/rota/internal/cache"
	"example.com/rota/internal/config"
	"example.com/rota/internal/jobs"
	"example.com/rota/internal/partner"
	"example.com/rota/internal/payroll"
	"example.com/rota/internal/postgres"
	"example.com/rota/internal/service"
	"example.com/rota/internal/setup"
	"example.com/rota/internal/web"
)

func main() {
	seed := flag.Bool("seed", false, "create and fill the PostgreSQL schema, then exit")
	prepare := flag.Bool("prepare", false, "fill MariaDB and Redis and apply the switches, then exit")
	flag.Parse()
	run := serve
	switch {
	case *seed:
		run = setup.Seed
	case *prepare:
		run = setup.Prepare
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, config.Load())
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, cfg config.Config) error {
	pool, err := postgres.Open(ctx, cfg)
	if err != nil {
		return err
	}
	defer pool.Close()
	finance, err := payroll.Open(cfg)
	if err != nil {
		return err
	}
	defer finance.Close()
	client := redis.NewClient(&redis.Options{Addr: cfg.RedisAddr, PoolSize: 32})
	defer client.Close()

	switches := cfg.Switches
	store := cache.Store{Client: client, Switches: switches}
	staff := postgres.StaffRepo{DB: pool}
	shifts := postgres.ShiftRepo{DB: pool, Switches: switches}
	provider := partner.New(cfg.UpstreamURL)
	api := &web.API{
		People:   service.People{Staff: staff, Cache: store},
		Schedule: service.Schedule{Staff: staff, Shifts: shifts, Cache: store, Switches: switches},
		Absence:  service.Absence{Leave: postgres.NewLeaveRepo(pool), Partner: provider, Switches: switches},
		Pay:      service.Pay{Payroll: payroll.NewRepo(finance, switches), Partner: provider, Switches: switches},
	}

	refresh := 30 * time.Second
	if switches.On("eager-wallboard") {
		refresh = 200 * time.Millisecond
	}
	go jobs.Every(ctx, "wallboard", refresh, jobs.Wallboard{Cache: store}.Refresh)
	go jobs.Every(ctx, "leave export", 2*time.Second, api.Absence.Export)

	server := &http.Server{Addr: cfg.Addr, Handler: api.Router(), ReadHeaderTimeout: 5 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	err = server.ListenAndServe()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
