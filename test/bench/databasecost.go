//go:build linux

package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/collect/mysql"
	"github.com/brunt-dev/brunt/internal/collect/postgres"
	"github.com/brunt-dev/brunt/internal/collect/proc"
	"github.com/brunt-dev/brunt/internal/collect/redis"
	"github.com/brunt-dev/brunt/test/rig"
)

const (
	// costSessions is how many of a server's sessions are in a statement while it is read.
	costSessions = 50
	costWindow   = 3 * time.Second
	costRounds   = 5
)

// databaseCost measures the CPU time that a database server spends while brunt observes it. The server's sessions
// only sleep, so all of its CPU time is due to the observation.
func (b *bench) databaseCost() error {
	fmt.Print("| Server | Share of one core |\n|---|--:|\n")
	pg, err := backend.Postgres()
	if err != nil {
		return err
	}
	defer pg.Close()
	if err := executeIn(pg, "CREATE EXTENSION pg_stat_statements"); err != nil {
		return err
	}
	maria, err := backend.MariaDB("--performance-schema=ON")
	if err != nil {
		return err
	}
	defer maria.Close()
	cache, err := backend.Redis()
	if err != nil {
		return err
	}
	defer cache.Close()

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	err = errors.Join(
		startSleepingSessions(ctx, "pgx", pg.URL(), "SELECT pg_sleep(600)"),
		startSleepingSessions(ctx, "mysql", maria.DSN(""), "SELECT SLEEP(600)"),
	)
	if err != nil {
		return err
	}
	pgServer, pgErr := postgres.New(pg.URL())
	mariaServer, mariaErr := mysql.New(maria.DSN(""))
	redisServer, redisErr := redis.New(cache.Address)
	if err := errors.Join(pgErr, mariaErr, redisErr); err != nil {
		return err
	}
	for _, server := range []database.Server{pgServer, mariaServer, redisServer} {
		if err := printCost(ctx, database.NewSource(server)); err != nil {
			return err
		}
	}
	return nil
}

func startSleepingSessions(ctx context.Context, driver, address, statement string) error {
	db, err := sql.Open(driver, address)
	if err != nil {
		return err
	}
	for range costSessions {
		go db.ExecContext(ctx, statement)
	}
	return nil
}

func printCost(ctx context.Context, source *database.Source) error {
	defer source.Close()
	// The first window is not measured, because it includes the cost of connecting.
	if _, err := source.Watch(ctx, costWindow); err != nil {
		return err
	}
	var shares []float64
	for range costRounds {
		before := proc.UseOf(source.Protocol())
		if _, err := source.Watch(ctx, costWindow); err != nil {
			return err
		}
		after := proc.UseOf(source.Protocol())
		shares = append(shares, 100*(after.CPUSeconds-before.CPUSeconds)/after.At.Sub(before.At).Seconds())
	}
	fmt.Printf("| %s | %s |\n",
		source.Protocol(), rig.Spread("%.1f%%", costRounds, func(round int) float64 { return shares[round] }))
	return nil
}
