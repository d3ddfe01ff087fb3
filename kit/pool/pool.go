// Package pool is what the guards of connection pools share. Use it through
// sqlguard, pgxguard and redisguard, or NewTransport for HTTP.
//
// A guarded pool reports its waits and holds to the probe, refuses low-priority
// work before it is full, and finds its dead connections before a caller does.
package pool

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

// ErrBusy is the answer to low-priority work when a pool is nearly full.
var ErrBusy = errors.New("pool: too busy for low-priority work")

type lowKey struct{}

// LowPriority marks work that a guarded pool may refuse with ErrBusy.
func LowPriority(ctx context.Context) context.Context { return context.WithValue(ctx, lowKey{}, true) }

// Options configures a guarded pool. A zero field takes its default.
type Options struct {
	// Name reports the pool to the probe; by default "sql", "pgx" or "redis". Give each pool its own.
	Name string
	// ShedAt is the share of the pool in use from which low-priority work is refused; by default 0.85.
	ShedAt float64
	// CheckEvery is how often idle connections are checked in the background; by default 15 s.
	CheckEvery time.Duration
	// CheckAfter is how long a connection may be idle before it is checked on borrowing; by
	// default 1 s. Once any connection is found dead, each is checked on its next borrowing.
	CheckAfter time.Duration
	// CheckTimeout bounds a check, which may outlast its borrower's deadline; by default 1 s.
	CheckTimeout time.Duration
}

// Adapter is a Guard's view of a pool.
type Adapter struct {
	// Name is the default one.
	Name string
	// Stats gives what the pool knows of itself. It may be called from any goroutine.
	Stats func() probe.PoolStats
	// CheckIdle is called every CheckEvery. Its context ends when the Guard is closed.
	CheckIdle func(context.Context)
}

// Guard is for those who write an adapter. It is safe for concurrent use.
type Guard struct {
	// Options has its defaults filled in. Don't change it.
	Options Options

	adapter       Adapter
	epoch         time.Time
	borrows, held atomic.Int64
	refused, dead atomic.Int64
	inUseBefore   atomic.Pointer[int] // a check that is under way, and has borrowed what was idle
	suspectUpTo   atomic.Int64        // a Moment
	stop          context.CancelFunc
	checking      sync.WaitGroup
	unregister    func()
}

// NewGuard returns one that counts. Call Watch once there is a pool.
func NewGuard(o Options) *Guard {
	o.ShedAt, o.CheckEvery = cmp.Or(max(o.ShedAt, 0), 0.85), cmp.Or(max(o.CheckEvery, 0), 15*time.Second)
	o.CheckAfter, o.CheckTimeout = cmp.Or(max(o.CheckAfter, 0), time.Second), cmp.Or(max(o.CheckTimeout, 0), time.Second)
	return &Guard{Options: o, epoch: time.Now()}
}

// Watch reports the pool to the probe, and starts the goroutine that checks it. Call it once, before the pool is used.
func (g *Guard) Watch(a Adapter) {
	g.adapter, g.Options.Name = a, cmp.Or(g.Options.Name, a.Name)
	g.unregister = probe.RegisterPool(g.Options.Name, g.Stats)
	ctx, stop := context.WithCancel(context.Background())
	g.stop = stop
	g.checking.Go(func() {
		ticker := time.NewTicker(g.Options.CheckEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				g.inUseBefore.Store(new(a.Stats().InUse))
				a.CheckIdle(ctx)
				g.inUseBefore.Store(nil)
			case <-ctx.Done():
				return
			}
		}
	})
}

// Close undoes Watch, and waits for a check that is under way. It may be called again.
func (g *Guard) Close() {
	g.stop()
	g.checking.Wait()
	g.unregister()
}

// Stats is the pool's own figures, with the guard's.
func (g *Guard) Stats() probe.PoolStats {
	s := g.adapter.Stats()
	s.Borrows, s.Held, s.Refused, s.Dead = g.borrows.Load(), max(s.Held+time.Duration(g.held.Load()), 0), g.refused.Load(), g.dead.Load()
	return s
}

// Admit returns ctx, or for work that is refused, one that has ended with ErrBusy
// for its Err. A pool that is given that fails with it, and waits for nothing.
func (g *Guard) Admit(ctx context.Context) context.Context {
	if ctx.Value(lowKey{}) == nil {
		return ctx
	}
	if s := g.adapter.Stats(); s.Size == 0 || float64(*cmp.Or(g.inUseBefore.Load(), &s.InUse)) < g.Options.ShedAt*float64(s.Size) {
		return ctx
	}
	g.refused.Add(1)
	return refusal{ctx}
}

type refusal struct{ context.Context }

var ended = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (refusal) Done() <-chan struct{} { return ended }
func (refusal) Err() error            { return ErrBusy }

// Moment is a time on a Guard's clock. It is never zero.
type Moment time.Duration

// Now reads that clock.
func (g *Guard) Now() Moment { return Moment(time.Since(g.epoch)) + 1 }

// Returned counts a connection that was borrowed at that moment, and returns Now.
func (g *Guard) Returned(borrowed Moment) Moment {
	now := g.Now()
	g.borrows.Add(1)
	g.held.Add(int64(now - borrowed))
	return now
}

// FoundDead counts a connection, and casts doubt on all others: servers seldom drop just one.
func (g *Guard) FoundDead() {
	g.dead.Add(1)
	g.suspectUpTo.Store(int64(g.Now()))
}

// NeedsCheck reports whether a connection that last worked at that moment must be checked before it is lent.
func (g *Guard) NeedsCheck(worked Moment) bool {
	return int64(worked) <= g.suspectUpTo.Load() || time.Duration(g.Now()-worked) > g.Options.CheckAfter
}

// Check pings within CheckTimeout. The end of ctx can't cut it short, or a caller
// that gives up would cost the pool a connection.
func (g *Guard) Check(ctx context.Context, ping func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), g.Options.CheckTimeout)
	defer cancel()
	return ping(ctx)
}
