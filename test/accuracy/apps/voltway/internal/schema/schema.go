// Package schema creates the tables and loads the sample data.
package schema

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"strconv"

	"github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"

	"example.com/voltway/internal/config"
	"example.com/voltway/internal/repo"
	"example.com/voltway/internal/store"
)

const (
	driverCount  = 20000
	stationCount = 8000
)

//go:embed network.sql
var networkSQL string

//go:embed billing.sql
var billingSQL string

// Seed creates and fills the PostgreSQL schema.
func Seed(ctx context.Context, cfg config.Config) error {
	return runPostgres(ctx, cfg.DatabaseURL, networkSQL, "VACUUM ANALYZE")
}

// Prepare fills MariaDB and Redis and applies the switches' schema changes.
func Prepare(ctx context.Context, cfg config.Config) error {
	if cfg.Switches.On("review-index") {
		if err := runPostgres(ctx, cfg.DatabaseURL, "DROP INDEX IF EXISTS reviews_station"); err != nil {
			return err
		}
	}
	if limit := cfg.RoleLimit(); limit > 0 {
		if err := runPostgres(ctx, cfg.DatabaseURL, roleScripts(limit)...); err != nil {
			return err
		}
	}
	if err := prepareBilling(ctx, cfg); err != nil {
		return fmt.Errorf("prepare MariaDB: %w", err)
	}
	if err := prepareRedis(ctx, cfg); err != nil {
		return fmt.Errorf("prepare Redis: %w", err)
	}
	return nil
}

func runPostgres(ctx context.Context, url string, scripts ...string) error {
	db, err := store.OpenPostgres(ctx, url, false)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, script := range scripts {
		if _, err := db.From(ctx).Exec(ctx, script); err != nil {
			return fmt.Errorf("run PostgreSQL script: %w", err)
		}
	}
	return nil
}

func prepareBilling(ctx context.Context, cfg config.Config) error {
	settings, err := mysql.ParseDSN(cfg.MySQLDSN)
	if err != nil {
		return err
	}
	settings.MultiStatements = true
	db, err := sql.Open("mysql", settings.FormatDSN())
	if err != nil {
		return err
	}
	defer db.Close()

	scripts := []string{billingSQL}
	if cfg.Switches.On("invoice-sort-index") {
		scripts = append(scripts, "DROP INDEX invoices_issued ON invoices")
	}
	if cfg.Switches.On("tariff-index") {
		scripts = append(scripts, "DROP INDEX tariffs_id ON tariffs")
	}
	scripts = append(scripts, "ANALYZE TABLE tariffs, cards, invoices, wallets, offers")
	for _, script := range scripts {
		if _, err := db.ExecContext(ctx, script); err != nil {
			return err
		}
	}
	return nil
}

// roleScripts creates the restricted role, which may remain from an earlier run.
func roleScripts(limit int) []string {
	return []string{
		fmt.Sprintf("DO $$ BEGIN CREATE ROLE %s; EXCEPTION WHEN duplicate_object THEN NULL; END $$", store.AppRole),
		fmt.Sprintf("ALTER ROLE %[1]s LOGIN PASSWORD '%[1]s' CONNECTION LIMIT %[2]d", store.AppRole, limit),
		"GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO " + store.AppRole,
		"GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO " + store.AppRole,
	}
}

func prepareRedis(ctx context.Context, cfg config.Config) error {
	client := store.OpenRedis(cfg.RedisAddr)
	defer client.Close()

	pipe := client.Pipeline()
	var pairs []any
	for station := int64(1); station <= stationCount; station++ {
		pairs = append(pairs, repo.FreeBaysKey(station), station%3)
	}
	var standings []redis.Z
	for driver := int64(1); driver <= driverCount; driver++ {
		charged := repo.AlertKey(driver, "charged")
		idle := repo.AlertKey(driver, "idle-fee")
		pairs = append(pairs, charged, "Your car is charged.", idle, "An idle fee starts in ten minutes.")
		pipe.SAdd(ctx, repo.AlertIndexKey(driver), charged, idle)
		standings = append(standings, redis.Z{Member: strconv.FormatInt(driver, 10), Score: float64(driver * 7919 % 5000)})
	}
	pipe.MSet(ctx, pairs...)
	pipe.ZAdd(ctx, repo.StandingsKey, standings...)
	_, err := pipe.Exec(ctx)
	return err
}
