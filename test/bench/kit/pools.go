//go:build linux

package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/kit/pool"
	"github.com/brunt-dev/brunt/kit/pool/pgxguard"
	"github.com/brunt-dev/brunt/kit/pool/redisguard"
	"github.com/brunt-dev/brunt/kit/pool/sqlguard"
)

type calls map[string]func(context.Context) error

// restartBench has all the pools of a server live through the same restarts.
func restartBench() error {
	logging.Disable()
	postgres, err := backend.Postgres()
	if err != nil {
		return err
	}
	defer postgres.Close()
	cache, err := backend.Redis()
	if err != nil {
		return err
	}
	defer cache.Close()

	ctx, sized := context.Background(), fmt.Sprint(postgres.URL(), "&pool_max_conns=", sqlguard.DefaultSize)
	plainSQL, err1 := sql.Open("pgx", postgres.URL())
	guardedSQL, err2 := sqlguard.Open("pgx", postgres.URL(), pool.Options{})
	plainPgx, err3 := pgxpool.New(ctx, sized)
	guardedPgx, err4 := pgxguard.Open(ctx, sized, pool.Options{})
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return err
	}
	plainSQL.SetMaxOpenConns(sqlguard.DefaultSize)
	plainSQL.SetMaxIdleConns(sqlguard.DefaultSize)
	plainRedis, guardedRedis := redis.NewClient(&redis.Options{Addr: cache.Address}), redisguard.Open(&redis.Options{Addr: cache.Address}, redisguard.Options{})

	fmt.Print("| Pool | Errors in calls begun before the server was back | In calls begun after | Until the last, ms | Calls over their deadline |\n|---|---|---|---|---|\n")
	const query = "select 1 from pg_sleep(0.005)"
	return errors.Join(throughRestarts(postgres, calls{
		"database/sql": func(ctx context.Context) error { return plainSQL.QueryRowContext(ctx, query).Scan(new(int)) },
		"sqlguard": func(ctx context.Context) error {
			return guardedSQL.QueryRowContext(ctx, query).Scan(new(int))
		},
		"pgxpool":  func(ctx context.Context) error { return plainPgx.QueryRow(ctx, query).Scan(new(int)) },
		"pgxguard": func(ctx context.Context) error { return guardedPgx.QueryRow(ctx, query).Scan(new(int)) },
	}), throughRestarts(cache, calls{
		"go-redis":   func(ctx context.Context) error { return plainRedis.Exists(ctx, "a").Err() },
		"redisguard": func(ctx context.Context) error { return guardedRedis.Exists(ctx, "a").Err() },
	}))
}

// outage is what one pool's callers saw of a restart.
type outage struct{ during, after, lastMS, late float64 }

// throughRestarts makes 200 calls a second on each pool, in bursts of ten.
func throughRestarts(server *backend.Server, pools calls) error {
	const deadline = 500 * time.Millisecond
	outages := map[string][]outage{}
	for round := range *rounds {
		var mu sync.Mutex
		var back time.Time
		var all sync.WaitGroup
		call := func(name string) {
			ctx, cancel := context.WithTimeout(context.Background(), deadline)
			defer cancel()
			began := time.Now()
			err := pools[name](ctx)
			mu.Lock()
			defer mu.Unlock()
			o := &outages[name][round]
			if time.Since(began) > deadline*11/10 {
				o.late++
			}
			if err != nil && (back.IsZero() || began.Before(back)) {
				o.during++
			} else if err != nil {
				o.after, o.lastMS = o.after+1, max(o.lastMS, began.Sub(back).Seconds()*1e3)
			}
		}
		for name := range pools {
			outages[name] = append(outages[name], outage{})
		}
		var err error
		all.Go(func() {
			time.Sleep(2 * time.Second)
			server.Stop()
			time.Sleep(500 * time.Millisecond)
			err = server.Start()
			mu.Lock()
			defer mu.Unlock()
			back = time.Now()
		})
		for range 120 {
			time.Sleep(50 * time.Millisecond)
			for name := range pools {
				for range 10 {
					all.Go(func() { call(name) })
				}
			}
		}
		all.Wait()
		if err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		of := func(figure func(outage) float64) string {
			return spread("%.0f", func(i int) float64 { return figure(outages[name][i]) })
		}
		fmt.Printf("| %s | %s | %s | %s | %s |\n", name, of(func(o outage) float64 { return o.during }), of(func(o outage) float64 { return o.after }),
			of(func(o outage) float64 { return o.lastMS }), of(func(o outage) float64 { return o.late }))
	}
	return nil
}

// hotKeyBench reads one key half of the time, and goes by the server's own count.
func hotKeyBench() error {
	server, err := backend.Redis()
	if err != nil {
		return err
	}
	defer server.Close()
	fmt.Print("| Reads of the key a second | Reads | Reached Redis | Fall |\n|--:|--:|--:|--:|\n")
	for _, rate := range []int{500, 10_000} {
		ctx := context.Background()
		c := redisguard.Open(&redis.Options{Addr: server.Address},
			redisguard.Options{LocalTTL: 100 * time.Millisecond})
		c.Set(ctx, "banner", "hello", 0)
		c.ConfigResetStat(ctx)
		var all sync.WaitGroup
		var asked, cold atomic.Int64
		ticks := time.Tick(10 * time.Millisecond)
		for range 1000 {
			<-ticks
			for range rate / 100 {
				all.Go(func() {
					if value, _ := c.GetCached(ctx, "banner"); value == "hello" {
						asked.Add(1)
					}
					c.GetCached(ctx, fmt.Sprint("user:", cold.Add(1)))
				})
			}
		}
		all.Wait()
		_, count, _ := strings.Cut(c.Info(ctx, "stats").Val(), "keyspace_hits:")
		var reached float64
		if _, err := fmt.Sscan(count, &reached); err != nil {
			return err
		}
		fmt.Printf("| %d | %d | %.0f | %.1f%% |\n", rate, asked.Load(), reached, 100*(1-reached/float64(asked.Load())))
		c.Close()
	}
	return nil
}
