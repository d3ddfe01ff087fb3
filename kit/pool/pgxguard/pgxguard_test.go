package pgxguard_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/tracelog"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/kit/pool"
	"github.com/brunt-dev/brunt/kit/pool/pgxguard"
)

func Example() {
	db, err := pgxguard.Open(context.Background(), "postgres://app@127.0.0.1/app?pool_max_conns=40", pool.Options{Name: "orders"})
	if err != nil {
		panic(err)
	}
	defer db.Close()
	// Use it as any pgxpool.Pool. What can wait goes as db.Exec(pool.LowPriority(ctx), ...).
	fmt.Println(db.Guarded().Size)
	// Output: 40
}

func TestTheUsersHooksStillWork(t *testing.T) {
	config, _ := pgxpool.ParseConfig(backend.For(t)(backend.Postgres()).URL())
	var seen []string
	config.PrepareConn = func(context.Context, *pgx.Conn) (bool, error) {
		seen = append(seen, "prepared")
		return true, nil
	}
	config.ConnConfig.Tracer = &tracelog.TraceLog{LogLevel: tracelog.LogLevelInfo, Logger: tracelog.LoggerFunc(func(_ context.Context, _ tracelog.LogLevel, what string, _ map[string]any) {
		seen = append(seen, what)
	})}
	db, _ := pgxguard.New(t.Context(), config, pool.Options{})
	defer db.Close()
	if _, err := db.Exec(t.Context(), "select 1"); err != nil || fmt.Sprint(seen) != "[Connect prepared Query]" || config.ShouldPing != nil {
		t.Error(seen, err)
	}
}
