// Package pgxguard guards a pgxpool, as package pool describes. A pgxpool can't be resized.
package pgxguard

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"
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
func New(ctx context.Context, config *pgxpool.Config, o pool.Options) (_ *Pool, err error) {
	p, config := &Pool{guard: pool.NewGuard(o)}, config.Copy()
	tracer := multitracer.New()
	if config.ConnConfig.Tracer != nil {
		tracer = multitracer.New(config.ConnConfig.Tracer)
	}
	tracer.PoolAcquireTracers, tracer.PoolReleaseTracers = append(tracer.PoolAcquireTracers, hooks{p.guard}), append(tracer.PoolReleaseTracers, hooks{p.guard})
	if config.ConnConfig.Tracer = tracer; config.ShouldPing == nil {
		config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false } // prepare does
	}
	config.PrepareConn = hooks{p.guard}.prepare(*config)
	if p.Pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	p.guard.Watch(pool.Adapter{Name: "pgx", CheckIdle: p.checkIdle, Stats: func() probe.PoolStats {
		s := p.Stat()
		return probe.PoolStats{Size: int(s.MaxConns()), InUse: int(s.AcquiredConns() + s.ConstructingConns()), Idle: int(s.IdleConns()), Waits: s.EmptyAcquireCount(), Waited: s.EmptyAcquireWaitTime()}
	}})
	return p, nil
}

// Guarded is what the probe is told.
func (p *Pool) Guarded() probe.PoolStats { return p.guard.Stats() }

// Close ends the checks and the reporting, and closes the pool.
func (p *Pool) Close() {
	p.guard.Close()
	p.Pool.Close()
}

// record is ours of a connection, and belongs to whoever holds that.
type record struct {
	borrowed     pool.Moment // zero unless a caller has it
	used, worked pool.Moment
}

func recordOf(conn *pgx.Conn, g *pool.Guard) *record {
	const name = "brunt/pgxguard"
	r, known := conn.PgConn().CustomData()[name].(*record)
	if !known { // and of an age that we can't tell, so it is checked
		r = &record{used: g.Now()}
		conn.PgConn().CustomData()[name] = r
	}
	return r
}

type hooks struct{ *pool.Guard }

func (h hooks) TraceAcquireStart(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	return h.Admit(ctx)
}

func (h hooks) TraceAcquireEnd(_ context.Context, _ *pgxpool.Pool, data pgxpool.TraceAcquireEndData) {
	if data.Conn != nil {
		recordOf(data.Conn, h.Guard).borrowed = h.Now()
	}
}

func (h hooks) TraceRelease(_ *pgxpool.Pool, data pgxpool.TraceReleaseData) {
	if r := recordOf(data.Conn, h.Guard); r.borrowed != 0 {
		r.used = h.Returned(r.borrowed)
		if r.worked, r.borrowed = r.used, 0; data.Conn.IsClosed() {
			h.FoundDead()
		}
	}
}

type sweepKey struct{}

// prepare checks a connection if need be, and then does what the user's hooks do.
func (h hooks) prepare(theirs pgxpool.Config) func(context.Context, *pgx.Conn) (bool, error) {
	//lint:ignore SA1019 a user's config may still have it
	older := theirs.BeforeAcquire
	return func(ctx context.Context, conn *pgx.Conn) (bool, error) {
		switch r := recordOf(conn, h.Guard); {
		case ctx.Value(sweepKey{}) != nil:
			return true, nil
		case h.NeedsCheck(r.worked) && h.Check(ctx, conn.Ping) != nil:
			h.FoundDead()
			return false, nil
		case theirs.PrepareConn != nil:
			return theirs.PrepareConn(ctx, conn)
		}
		return older == nil || older(ctx, conn), nil
	}
}

func (p *Pool) checkIdle(ctx context.Context) {
	g, config := p.guard, p.Config()
	spare := p.Stat().TotalConns() - max(config.MinConns, config.MinIdleConns)
	var checking sync.WaitGroup
	for _, conn := range p.AcquireAllIdle(context.WithValue(ctx, sweepKey{}, true)) {
		r := recordOf(conn.Conn(), g)
		// The pool takes each of our checks for a use, so it is we who must retire what is idle.
		retire := time.Duration(g.Now()-r.used) > config.MaxConnIdleTime && spare > 0
		if retire {
			spare--
		}
		checking.Go(func() {
			defer conn.Release()
			switch {
			case retire:
				g.Check(ctx, conn.Conn().Close)
			case !g.NeedsCheck(r.worked):
			case g.Check(ctx, conn.Ping) == nil:
				r.worked = g.Now()
			default:
				g.Check(ctx, conn.Conn().Close)
				g.FoundDead()
			}
		})
	}
	checking.Wait()
}
