// Package setup creates the schemas and their sample data.
package setup

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"example.com/rota/internal/config"
	"example.com/rota/internal/payroll"
)

//go:embed seed.sql
var seedSQL string

//go:embed payroll.sql
var payrollSQL string

const fillRedis = `
local times = {'early', 'late', 'night', 'none'}
for id = 1, 24000 do
	local ward = id % 600 + 1
	redis.call('SET', 'available:' .. id, times[id % 4 + 1])
	redis.call('SET', 'session:earlier-' .. id, id, 'EX', 43200)
	redis.call('SET', 'session:mobile-' .. id, id, 'EX', 43200)
	redis.call('HSET', 'bleeps', id, 'bleep-' .. (700000 + id))
	if id <= 7200 then
		redis.call('SET', 'duty:' .. ward .. ':' .. id, 1)
		redis.call('SADD', 'ward:' .. ward .. ':duty', id)
	end
end
return 1`

// Seed creates and fills the PostgreSQL schema.
func Seed(ctx context.Context, cfg config.Config) error {
	return runPostgres(ctx, cfg, []string{seedSQL, "VACUUM ANALYZE"})
}

// Prepare fills MariaDB and Redis, and makes the changes that the switches call for.
func Prepare(ctx context.Context, cfg config.Config) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return preparePostgres(ctx, cfg) })
	group.Go(func() error { return preparePayroll(ctx, cfg) })
	group.Go(func() error { return prepareRedis(ctx, cfg) })
	return group.Wait()
}

func preparePostgres(ctx context.Context, cfg config.Config) error {
	var changes []string
	if cfg.Switches.On("shifts-index") {
		changes = append(changes, "DROP INDEX IF EXISTS shifts_staff")
	}
	if cfg.Switches.On("skills-index") {
		changes = append(changes, "DROP INDEX IF EXISTS qualifications_staff")
	}
	if cfg.Switches.On("wards-no-key") {
		changes = append(changes, "ALTER TABLE wards DROP CONSTRAINT IF EXISTS wards_pkey")
	}
	if cfg.DatabaseRole != "" {
		changes = append(changes, roleStatements(cfg)...)
	}
	return runPostgres(ctx, cfg, changes)
}

// roleStatements makes the application's own role afresh.
func roleStatements(cfg config.Config) []string {
	allowance := 20
	if cfg.Switches.On("role-allowance") {
		allowance = 3
	}
	role := pgx.Identifier{cfg.DatabaseRole}.Sanitize()
	password := strings.ReplaceAll(cfg.DatabasePassword, "'", "''")
	return []string{
		"DROP ROLE IF EXISTS " + role,
		fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s' CONNECTION LIMIT %d", role, password, allowance),
		"GRANT pg_read_all_data, pg_write_all_data TO " + role,
	}
}

func runPostgres(ctx context.Context, cfg config.Config, statements []string) error {
	conn, err := pgx.Connect(ctx, cfg.DatabaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func preparePayroll(ctx context.Context, cfg config.Config) error {
	db, err := payroll.Open(cfg)
	if err != nil {
		return err
	}
	defer db.Close()
	statements := strings.Split(payrollSQL, ";")
	if cfg.Switches.On("payslip-join-index") {
		statements = append(statements, "DROP INDEX lines_payslip ON payslip_lines")
	}
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func prepareRedis(ctx context.Context, cfg config.Config) error {
	client := redis.NewClient(&redis.Options{Addr: cfg.RedisAddr})
	defer client.Close()
	return client.Eval(ctx, fillRedis, nil).Err()
}
