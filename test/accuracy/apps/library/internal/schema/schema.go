// Package schema creates the tables and fills the databases with sample data.
package schema

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"accuracy.example/library/internal/faults"
	"accuracy.example/library/internal/repo"
	"accuracy.example/library/internal/store"
)

//go:embed postgres.sql
var postgresSQL string

//go:embed mariadb.sql
var mariadbSQL string

// Roles belong to the whole server, so an earlier run may have created this one.
const appRoleSQL = `
	DO $$ BEGIN
		CREATE ROLE ` + store.AppRole + ` LOGIN PASSWORD '` + store.AppRole + `' CONNECTION LIMIT 6;
	EXCEPTION WHEN duplicate_object THEN NULL;
	END $$;
	GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO ` + store.AppRole + `;
	GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO ` + store.AppRole

// Seed creates and fills the PostgreSQL tables.
func Seed(ctx context.Context, url string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, postgresSQL); err != nil {
		return err
	}
	_, err = conn.Exec(ctx, "VACUUM ANALYZE")
	return err
}

// Prepare fills MariaDB and Redis, and makes the schema changes that the switches call for.
func Prepare(ctx context.Context, stores *store.Stores, switches faults.Set) error {
	changes := appRoleSQL
	if switches.On("loans-unindexed") {
		changes += "; DROP INDEX loans_member; ANALYZE loans"
	}
	if _, err := stores.Postgres.Exec(ctx, changes); err != nil {
		return fmt.Errorf("preparing PostgreSQL: %w", err)
	}
	statements := strings.Split(mariadbSQL, ";")
	if switches.On("events-unindexed") {
		statements = append(statements, "DROP INDEX events_branch ON events", "ANALYZE TABLE events")
	}
	for _, statement := range statements {
		if _, err := stores.MySQL.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("preparing MariaDB: %w", err)
		}
	}
	pipe := stores.Redis.Pipeline()
	queueHolds(ctx, pipe)
	queueViews(ctx, pipe)
	for branch := int64(1); branch <= 12; branch++ {
		for desk := 1; desk <= repo.DesksPerBranch; desk += 3 {
			pipe.Set(ctx, repo.DeskKey(branch, desk), "taken", 0)
		}
	}
	_, err := pipe.Exec(ctx)
	return err
}

func queueHolds(ctx context.Context, pipe redis.Pipeliner) {
	for member := int64(1); member <= 20000; member++ {
		var pairs, keys []any
		for n := range int64(3) {
			book := 1 + (member*11+n*977)%60000
			key := repo.HoldKey(member, book)
			pairs = append(pairs, key, fmt.Sprintf(`{"book":%d,"branch":%d}`, book, 1+member%12))
			keys = append(keys, key)
		}
		pipe.MSet(ctx, pairs...)
		pipe.SAdd(ctx, repo.HoldIndexKey(member), keys...)
	}
}

func queueViews(ctx context.Context, pipe redis.Pipeliner) {
	for day, key := range repo.DailyViewKeys {
		views := make([]redis.Z, 3000)
		for i := range views {
			views[i] = redis.Z{Score: float64(1 + 3000/(i+1)), Member: 1 + i + i%4*day*500}
		}
		pipe.ZAdd(ctx, key, views...)
	}
	pipe.ZUnionStore(ctx, repo.WeeklyViewsKey, &redis.ZStore{Keys: repo.DailyViewKeys})
}
