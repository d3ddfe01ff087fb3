package pgxguard

import (
	"context"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/brunt-dev/brunt/kit/pool"
)

// record is what we know of a connection. It belongs to whoever holds that.
type record struct {
	borrowed     pool.Moment // zero unless a caller has it
	used, worked pool.Moment
	interrupted  atomic.Bool // by the end of a context in this borrowing, which makes pgx close it
}

func recordOf(conn *pgconn.PgConn) *record {
	const name = "brunt/pgxguard"
	r, known := conn.CustomData()[name].(*record)
	if !known {
		r = new(record)
		conn.CustomData()[name] = r
	}
	return r
}

// interruptWatcher notes that a context has cut a call short.
type interruptWatcher struct {
	ctxwatch.Handler
	record *record
}

func (w interruptWatcher) HandleCancel(ctx context.Context) {
	w.record.interrupted.Store(true)
	w.Handler.HandleCancel(ctx)
}

// hooks tell a guard what a pool does.
type hooks struct{ guard *pool.Guard }

// addTo puts the hooks in config, around those that it has, and returns it.
func (h hooks) addTo(config *pgxpool.Config) *pgxpool.Config {
	tracer := multitracer.New()
	if config.ConnConfig.Tracer != nil {
		tracer = multitracer.New(config.ConnConfig.Tracer)
	}
	tracer.PoolAcquireTracers = append(tracer.PoolAcquireTracers, h)
	tracer.PoolReleaseTracers = append(tracer.PoolReleaseTracers, h)
	config.ConnConfig.Tracer = tracer

	buildWatcher := config.ConnConfig.BuildContextWatcherHandler
	config.ConnConfig.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return interruptWatcher{buildWatcher(conn), recordOf(conn)}
	}
	if config.ShouldPing == nil {
		config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false } // prepare does
	}
	config.AfterConnect = h.afterConnect(config.AfterConnect)
	config.PrepareConn = h.prepare(*config)
	return config
}

// afterConnect does what the user's hook does, and then notes that the connection works.
func (h hooks) afterConnect(users func(context.Context, *pgx.Conn) error) func(context.Context, *pgx.Conn) error {
	return func(ctx context.Context, conn *pgx.Conn) (err error) {
		if users != nil {
			err = users(ctx, conn)
		}
		r := recordOf(conn.PgConn())
		r.used = h.guard.Now()
		r.worked = r.used
		return err
	}
}

// prepare checks a connection if need be, and then does what the user's hooks do.
func (h hooks) prepare(users pgxpool.Config) func(context.Context, *pgx.Conn) (bool, error) {
	//lint:ignore SA1019 a user's config may still have it
	beforeAcquire := users.BeforeAcquire
	return func(ctx context.Context, conn *pgx.Conn) (bool, error) {
		if ctx.Value(sweepKey{}) != nil {
			return true, nil
		}
		if err := h.check(ctx, conn); err != nil {
			return false, ctx.Err() // with no error, the pool tries another connection
		}
		if users.PrepareConn != nil {
			return users.PrepareConn(ctx, conn)
		}
		return beforeAcquire == nil || beforeAcquire(ctx, conn), nil
	}
}

// check pings a connection that is in doubt. After an error it must not be used.
func (h hooks) check(ctx context.Context, conn *pgx.Conn) error {
	r := recordOf(conn.PgConn())
	if !h.guard.NeedsCheck(r.worked) {
		return nil
	}
	err := h.guard.Check(ctx, conn.Ping)
	if err == nil {
		r.worked = h.guard.Now()
	} else if err != ctx.Err() {
		h.guard.FoundDead()
	}
	return err
}

func (h hooks) TraceAcquireStart(
	ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireStartData,
) context.Context {
	return h.guard.Admit(ctx)
}

func (h hooks) TraceAcquireEnd(_ context.Context, _ *pgxpool.Pool, data pgxpool.TraceAcquireEndData) {
	if data.Conn != nil {
		r := recordOf(data.Conn.PgConn())
		r.borrowed = h.guard.Now()
		r.interrupted.Store(false)
	}
}

func (h hooks) TraceRelease(_ *pgxpool.Pool, data pgxpool.TraceReleaseData) {
	r := recordOf(data.Conn.PgConn())
	if r.borrowed == 0 {
		return
	}
	r.used = h.guard.Returned(r.borrowed)
	r.worked, r.borrowed = r.used, 0
	if data.Conn.IsClosed() && !r.interrupted.Load() {
		h.guard.FoundDead()
	}
}
