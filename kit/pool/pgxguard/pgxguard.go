// Package pgxguard guards a pgxpool, as package pool describes. A pgxpool can't be resized.
package pgxguard

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/brunt-dev/brunt/kit/pool"
	"github.com/brunt-dev/brunt/kit/probe"
)

// Pool is a pgxpool.Pool, and the one within it is guarded too: pass that to code that wants one.
type Pool struct {
	*pgxpool.Pool
	guard *pool.Guard
}

// Open takes what pgxpool.New does. It connects only as needed.
func Open(ctx context.Context, connString string, o pool.Options) (*Pool, error) {
	config, err := pgxpool.ParseConfig(connString)
	if err != nil {
		return nil, err
	}
	return New(ctx, config, o)
}

// New takes what pgxpool.NewWithConfig does, and leaves config as it is. Its tracer and hooks still work.
func New(ctx context.Context, config *pgxpool.Config, o pool.Options) (*Pool, error) {
	guard := pool.NewGuard(o)
	inner, err := pgxpool.NewWithConfig(ctx, hooks{guard}.addTo(config.Copy()))
	if err != nil {
		return nil, err
	}
	p := &Pool{Pool: inner, guard: guard}
	guard.Watch(pool.Adapter{Name: "pgx", Stats: p.stats, CheckIdle: p.checkIdle, PingNew: p.pingNew})
	return p, nil
}

func (p *Pool) stats() probe.PoolStats {
	s := p.Stat()
	return probe.PoolStats{
		Size:   int(s.MaxConns()),
		InUse:  int(s.AcquiredConns() + s.ConstructingConns()),
		Idle:   int(s.IdleConns()),
		Waits:  s.EmptyAcquireCount(),
		Waited: s.EmptyAcquireWaitTime(),
	}
}

// Guarded is what the probe is told.
func (p *Pool) Guarded() probe.PoolStats { return p.guard.Stats() }

// Close ends the checks and the reporting, and closes the pool.
func (p *Pool) Close() {
	p.guard.Close()
	p.Pool.Close()
}

func (p *Pool) pingNew(ctx context.Context) error {
	config := p.Config()
	if config.BeforeConnect != nil {
		if err := config.BeforeConnect(ctx, config.ConnConfig); err != nil {
			return err
		}
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Ping(ctx)
}

// sweepKey marks the context with which checkIdle borrows.
type sweepKey struct{}

func (p *Pool) checkIdle(ctx context.Context) {
	g, config := p.guard, p.Config()
	spare := p.Stat().TotalConns() - max(config.MinConns, config.MinIdleConns)
	var checking sync.WaitGroup
	for _, conn := range p.AcquireAllIdle(context.WithValue(ctx, sweepKey{}, true)) {
		// The pool takes each of our checks for a use, so it is we who must retire what is idle.
		idleFor := time.Duration(g.Now() - recordOf(conn.Conn().PgConn()).used)
		retire := idleFor > config.MaxConnIdleTime && spare > 0
		if retire {
			spare--
		}
		checking.Go(func() {
			defer conn.Release()
			if retire || (hooks{g}).check(ctx, conn.Conn()) != nil {
				closing, cancel := context.WithTimeout(ctx, g.Options.CheckTimeout)
				defer cancel()
				conn.Conn().Close(closing)
			}
		})
	}
	checking.Wait()
}
