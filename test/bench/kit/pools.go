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

// poolCalls maps a pool's name to a function that makes one call through that pool.
type poolCalls map[string]func(context.Context) error

// restartBench restarts PostgreSQL and Redis under load. All the pools of one server go through the same restarts.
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

	ctx := context.Background()
	sizedURL := fmt.Sprint(postgres.URL(), "&pool_max_conns=", sqlguard.DefaultSize)
	plainSQL, err1 := sql.Open("pgx", postgres.URL())
	guardedSQL, err2 := sqlguard.Open("pgx", postgres.URL(), pool.Options{})
	plainPgx, err3 := pgxpool.New(ctx, sizedURL)
	guardedPgx, err4 := pgxguard.Open(ctx, sizedURL, pool.Options{})
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return err
	}
	plainSQL.SetMaxOpenConns(sqlguard.DefaultSize)
	plainSQL.SetMaxIdleConns(sqlguard.DefaultSize)
	plainRedis := redis.NewClient(&redis.Options{Addr: cache.Address})
	guardedRedis := redisguard.Open(&redis.Options{Addr: cache.Address}, redisguard.Options{})

	fmt.Print("| Pool | Errors in calls begun before the server was back | In calls begun after | Until the last, ms | Calls over their deadline |\n|---|---|---|---|---|\n")
	const query = "select 1 from pg_sleep(0.005)"
	postgresErr := measureRestarts(postgres, poolCalls{
		"database/sql": func(ctx context.Context) error { return plainSQL.QueryRowContext(ctx, query).Scan(new(int)) },
		"sqlguard": func(ctx context.Context) error {
			return guardedSQL.QueryRowContext(ctx, query).Scan(new(int))
		},
		"pgxpool":  func(ctx context.Context) error { return plainPgx.QueryRow(ctx, query).Scan(new(int)) },
		"pgxguard": func(ctx context.Context) error { return guardedPgx.QueryRow(ctx, query).Scan(new(int)) },
	})
	redisErr := measureRestarts(cache, poolCalls{
		"go-redis":   func(ctx context.Context) error { return plainRedis.Exists(ctx, "a").Err() },
		"redisguard": func(ctx context.Context) error { return guardedRedis.Exists(ctx, "a").Err() },
	})
	return errors.Join(postgresErr, redisErr)
}

// outage is what one pool's callers saw of a restart.
type outage struct {
	errorsDuring float64 // in calls that began before the server was back
	errorsAfter  float64 // in calls that began later
	lastErrorMS  float64 // from the server's return to the start of the last failed call
	lateCalls    float64 // calls that overran their deadline by more than 10%
}

// measureRestarts restarts the server once per round, and prints a row for each pool.
func measureRestarts(server *backend.Server, pools poolCalls) error {
	var outages []map[string]*outage
	for range *rounds {
		byPool, err := restartUnderLoad(server, pools)
		if err != nil {
			return err
		}
		outages = append(outages, byPool)
	}
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		fmt.Printf("| %s | %s | %s | %s | %s |\n", name,
			spread("%.0f", func(round int) float64 { return outages[round][name].errorsDuring }),
			spread("%.0f", func(round int) float64 { return outages[round][name].errorsAfter }),
			spread("%.0f", func(round int) float64 { return outages[round][name].lastErrorMS }),
			spread("%.0f", func(round int) float64 { return outages[round][name].lateCalls }))
	}
	return nil
}

// restartUnderLoad restarts the server while it makes 200 calls per second on each pool, in bursts of ten.
func restartUnderLoad(server *backend.Server, pools poolCalls) (map[string]*outage, error) {
	const bursts, burstSize, burstInterval = 120, 10, 50 * time.Millisecond
	recorder := outageRecorder{outages: map[string]*outage{}}
	for name := range pools {
		recorder.outages[name] = new(outage)
	}
	var running sync.WaitGroup
	var restartErr error
	running.Go(func() {
		time.Sleep(2 * time.Second)
		server.Stop()
		time.Sleep(500 * time.Millisecond)
		restartErr = server.Start()
		recorder.markRestarted()
	})
	for range bursts {
		time.Sleep(burstInterval)
		for name, call := range pools {
			for range burstSize {
				running.Go(func() { recorder.record(name, call) })
			}
		}
	}
	running.Wait()
	return recorder.outages, restartErr
}

// outageRecorder classifies the calls that are made around one restart. It is safe for concurrent use.
type outageRecorder struct {
	mu          sync.Mutex
	restartedAt time.Time // zero until the server is back
	outages     map[string]*outage
}

func (r *outageRecorder) markRestarted() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.restartedAt = time.Now()
}

// record makes one call, and adds its outcome to the named pool's outage.
func (r *outageRecorder) record(poolName string, call func(context.Context) error) {
	const deadline = 500 * time.Millisecond
	ctx, cancel := context.WithTimeout(context.Background(), deadline)
	defer cancel()
	began := time.Now()
	err := call(ctx)

	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.outages[poolName]
	if time.Since(began) > deadline*11/10 {
		seen.lateCalls++
	}
	if err == nil {
		return
	}
	if r.restartedAt.IsZero() || began.Before(r.restartedAt) {
		seen.errorsDuring++
		return
	}
	seen.errorsAfter++
	seen.lastErrorMS = max(seen.lastErrorMS, began.Sub(r.restartedAt).Seconds()*1e3)
}

// hotKeyBench sends half of all reads to one key, and uses Redis's own count of how many of those reached it.
func hotKeyBench() error {
	server, err := backend.Redis()
	if err != nil {
		return err
	}
	defer server.Close()
	fmt.Print("| Reads of the key a second | Reads | Reached Redis | Fall |\n|--:|--:|--:|--:|\n")
	for _, rate := range []int{500, 10_000} {
		if err := measureHotKey(server.Address, rate); err != nil {
			return err
		}
	}
	return nil
}

func measureHotKey(address string, rate int) error {
	const seconds, ticksPerSecond = 10, 100
	ctx := context.Background()
	client := redisguard.Open(&redis.Options{Addr: address}, redisguard.Options{LocalTTL: 100 * time.Millisecond})
	defer client.Close()
	client.Set(ctx, "banner", "hello", 0)
	client.ConfigResetStat(ctx)

	var readers sync.WaitGroup
	var hotReads, coldReads atomic.Int64
	ticks := time.Tick(time.Second / ticksPerSecond)
	for range seconds * ticksPerSecond {
		<-ticks
		for range rate / ticksPerSecond {
			readers.Go(func() {
				if value, _ := client.GetCached(ctx, "banner"); value == "hello" {
					hotReads.Add(1)
				}
				client.GetCached(ctx, fmt.Sprint("user:", coldReads.Add(1)))
			})
		}
	}
	readers.Wait()

	// The cold keys do not exist, so every hit is a read of the hot key.
	_, hits, _ := strings.Cut(client.Info(ctx, "stats").Val(), "keyspace_hits:")
	var reachedRedis float64
	if _, err := fmt.Sscan(hits, &reachedRedis); err != nil {
		return err
	}
	percentSaved := 100 * (1 - reachedRedis/float64(hotReads.Load()))
	fmt.Printf("| %d | %d | %.0f | %.1f%% |\n", rate, hotReads.Load(), reachedRedis, percentSaved)
	return nil
}
