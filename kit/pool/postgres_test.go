package pool_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/kit/pool"
	"github.com/brunt-dev/brunt/kit/pool/pgxguard"
	"github.com/brunt-dev/brunt/kit/pool/sqlguard"
	"github.com/brunt-dev/brunt/kit/probe"
)

const size = 10

// guarded is either adapter, with a pool of that size.
type guarded struct {
	query func(ctx context.Context, sql string) error
	hold  func() (release func())
	stats func() probe.PoolStats
}

var adapters = map[string]func(t *testing.T, url string, o pool.Options, maxIdle time.Duration) guarded{
	"sql": func(t *testing.T, url string, o pool.Options, maxIdle time.Duration) guarded {
		config, _ := pgx.ParseConfig(url)
		// Without the driver's own check, ours is the one that is tested.
		db := sqlguard.OpenDB(stdlib.GetConnector(*config,
			stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return false })), o)
		t.Cleanup(func() { db.Close() })
		db.Resize(size)
		db.SetConnMaxIdleTime(maxIdle)
		return guarded{
			func(ctx context.Context, sql string) error { return db.QueryRowContext(ctx, sql).Scan(new(any)) },
			func() func() {
				tx, _ := db.BeginTx(context.Background(), nil)
				return func() { tx.Commit() }
			},
			db.Guarded,
		}
	},
	"pgx": func(t *testing.T, url string, o pool.Options, maxIdle time.Duration) guarded {
		config, _ := pgxpool.ParseConfig(url)
		config.MaxConns, config.MaxConnIdleTime = size, maxIdle
		p, err := pgxguard.New(t.Context(), config, o)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(p.Close)
		return guarded{
			func(ctx context.Context, sql string) error { return p.QueryRow(ctx, sql).Scan(new(any)) },
			func() func() {
				conn, _ := p.Acquire(t.Context())
				return conn.Release
			},
			p.Guarded,
		}
	},
}

// take holds so many connections, until they are released.
func (g guarded) take(n int) (release func()) {
	var all []func()
	for range n {
		all = append(all, g.hold())
	}
	return func() {
		for _, release := range all {
			release()
		}
	}
}

// blackHole relays to a server. Once it is told to forget, the connections that it has go silent, as behind a NAT.
func blackHole(t *testing.T, to string) (address string, forget func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	var era atomic.Int64
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", to)
			if err != nil {
				client.Close()
				continue
			}
			context.AfterFunc(t.Context(), func() { client.Close(); server.Close() })
			go func() { io.Copy(client, server); client.Close() }()
			go func(born int64) {
				buffer := make([]byte, 4096)
				for n, err := client.Read(buffer); err == nil && era.Load() == born; n, err = client.Read(buffer) {
					server.Write(buffer[:n])
				}
			}(era.Load())
		}
	}()
	return listener.Addr().String(), func() { era.Add(1) }
}

func TestPostgres(t *testing.T) {
	for name, open := range adapters {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := backend.For(t)(backend.Postgres())
			ctx, never := t.Context(), time.Hour
			restart := func() {
				server.Stop()
				if server.Start() != nil {
					t.Fatal("it did not start again")
				}
			}

			t.Run("low priority is refused early, and waits and holds are counted", func(t *testing.T) {
				g := open(t, server.URL(), pool.Options{}, never)
				release := g.take(8)
				if err := g.query(pool.LowPriority(ctx), "select 1"); err != nil {
					t.Error("at 80%:", err)
				}
				ninth := g.take(1)
				if low, usual := g.query(pool.LowPriority(ctx), "select 1"), g.query(ctx, "select 1"); !errors.Is(low, pool.ErrBusy) || usual != nil {
					t.Error("at 90%:", low, usual)
				}
				time.AfterFunc(300*time.Millisecond, g.take(1))
				g.query(ctx, "select 1")
				release()
				ninth()
				if s := g.stats(); s.Refused != 1 || s.Borrows != 13 || s.Held < 3*time.Second || s.Waits == 0 ||
					s.Waited == 0 || s.InUse != 0 || s.Size != size {
					t.Errorf("%+v", s)
				}
			})

			t.Run("long-idle connections are checked on borrowing", func(t *testing.T) {
				g := open(t, server.URL(), pool.Options{
					CheckAfter: time.Millisecond, CheckEvery: never, CheckTimeout: 10 * time.Second,
				}, never)
				g.take(size)()
				restart()
				if g.query(ctx, "select 1") != nil || g.stats().Dead == 0 {
					t.Errorf("%+v", g.stats())
				}
			})

			t.Run("one dead connection casts doubt on all", func(t *testing.T) {
				g := open(t, server.URL(),
					pool.Options{CheckAfter: never, CheckEvery: never, CheckTimeout: 10 * time.Second}, never)
				g.take(size)()
				restart()
				var failures []error
				for range 2 * size {
					if err := g.query(ctx, "select 1"); err != nil {
						failures = append(failures, err)
					}
				}
				if len(failures) > 1 {
					t.Error(failures)
				}
			})

			t.Run("silent connections are found in the background", func(t *testing.T) {
				address, forget := blackHole(t, server.Address)
				g := open(t, fmt.Sprintf("postgres://postgres@%s/postgres?sslmode=disable", address),
					pool.Options{CheckAfter: 1, CheckEvery: 20 * time.Millisecond}, never)
				g.take(3)()
				forget()
				backend.Eventually(t, "they were dropped", func() bool { s := g.stats(); return s.Dead >= 3 && s.Idle == 0 })
				if err := g.query(ctx, "select 1"); err != nil {
					t.Error(err)
				}
			})

			t.Run("checks keep no connection from retiring", func(t *testing.T) {
				g := open(t, server.URL(), pool.Options{
					CheckAfter: 1, CheckEvery: 10 * time.Millisecond, CheckTimeout: 10 * time.Second,
				}, 500*time.Millisecond)
				g.take(3)()
				backend.Eventually(t, "they were closed", func() bool { s := g.stats(); return s.Idle+s.InUse == 0 })
				if s := g.stats(); s.Dead != 0 || s.Borrows != 3 {
					t.Errorf("%+v", s)
				}
			})

			t.Run("it recovers from a restart under load", func(t *testing.T) {
				g := open(t, server.URL(), pool.Options{CheckEvery: 50 * time.Millisecond}, never)
				loading, stop := context.WithCancel(ctx)
				var callers sync.WaitGroup
				var inARow atomic.Int64
				for range 2 * size {
					callers.Go(func() {
						for ; loading.Err() == nil; time.Sleep(5 * time.Millisecond) {
							inARow.Add(1)
							if g.query(ctx, "select 1") != nil {
								inARow.Store(0)
							}
						}
					})
				}
				defer callers.Wait()
				defer stop()
				backend.Eventually(t, "it was at work", func() bool { return inARow.Load() > 200 })
				restart()
				inARow.Store(0)
				backend.Eventually(t, "it was at work again", func() bool { return inARow.Load() > 1000 })
			})
		})
	}
}
