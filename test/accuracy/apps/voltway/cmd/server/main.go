// Command server is the API of a network of charging stations for electric cars.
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

	"example.com/voltway/internal/config"
	"example.com/voltway/internal/jobs"
	"example.com/voltway/internal/partner"
	"example.com/voltway/internal/repo"
	"example.com/voltway/internal/schema"
	"example.com/voltway/internal/service"
	"example.com/voltway/internal/store"
	"example.com/voltway/internal/web"
)

func main() {
	seed := flag.Bool("seed", false, "create and fill the PostgreSQL schema, then exit")
	prepare := flag.Bool("prepare", false, "fill MariaDB and Redis and apply the switches, then exit")
	flag.Parse()

	run := serve
	if *seed {
		run = schema.Seed
	} else if *prepare {
		run = schema.Prepare
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, config.Load())
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, cfg config.Config) error {
	postgres, err := store.OpenPostgres(ctx, cfg.DatabaseURL, cfg.RoleLimit() > 0)
	if err != nil {
		return err
	}
	defer postgres.Close()
	maria, err := store.OpenBilling(cfg)
	if err != nil {
		return err
	}
	defer maria.Close()
	cache := store.OpenRedis(cfg.RedisAddr)
	defer cache.Close()

	switches := cfg.Switches
	hub := partner.New(cfg.UpstreamURL)
	drivers := &repo.Drivers{DB: postgres, Switches: switches}
	stations := &repo.Stations{DB: postgres}
	charges := &repo.Charges{DB: postgres}
	billing := &repo.Billing{DB: maria, Switches: switches}
	live := &repo.Live{Client: cache, Switches: switches}
	api := &web.API{
		Accounts: &service.Accounts{Drivers: drivers, Live: live},
		Network:  &service.Network{Stations: stations, Billing: billing, Live: live, Switches: switches},
		Charging: &service.Charging{DB: postgres, Charges: charges, Live: live, Hub: hub, Switches: switches},
		Payments: &service.Payments{Billing: billing, Hub: hub, Switches: switches},
	}

	rollUpInterval := 5 * time.Second
	if switches.On("eager-roll-up") {
		rollUpInterval = 250 * time.Millisecond
	}
	go jobs.Every(ctx, "usage roll-up", rollUpInterval, charges.RollUp)
	go jobs.Every(ctx, "funds audit", 2*time.Second, api.Payments.AuditFunds)

	server := &http.Server{Addr: cfg.Addr, Handler: api.Router(), ReadHeaderTimeout: 5 * time.Second}
	context.AfterFunc(ctx, func() {
		server.Close()
	})
	err = server.ListenAndServe()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
