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
	// CheckTimeout is how long a check may take, even past its borrower's deadline, before it is late; by default 1 s.
	// A late check ends with that deadline. It counts against the connection only if the server answers a new one
	// sooner or, with Redis, if the client's ReadTimeout passes.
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
	// PingNew opens a connection outside the pool, pings it and closes it. It lets Check tell a slow server from a
	// dead connection, and may be nil.
	PingNew func(context.Context) error
	// Usage is what ShedAt applies to. If it is nil, that is the InUse and Size of Stats.
	Usage func() (inUse, size int)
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
	lastTook      atomic.Int64        // the time.Duration of the last borrowing or check
	watching      context.Context     // ends at Close
	stop          context.CancelFunc
	checking      sync.WaitGroup
	unregister    func()

	mu        sync.Mutex
	comparing *comparison // guarded by mu; nil unless one is under way
}

// NewGuard returns one that counts. Call Watch once there is a pool.
func NewGuard(o Options) *Guard {
	o.ShedAt, o.CheckEvery = cmp.Or(max(o.ShedAt, 0), 0.85), cmp.Or(max(o.CheckEvery, 0), 15*time.Second)
	o.CheckAfter, o.CheckTimeout = cmp.Or(max(o.CheckAfter, 0), time.Second), cmp.Or(max(o.CheckTimeout, 0), time.Second)
	return &Guard{Options: o, epoch: time.Now()}
}

// Watch reports the pool to the probe, and starts the goroutine that checks it. Call it once, before the pool is used.
func (g *Guard) Watch(a Adapter) {
	g.adapter = a
	g.Options.Name = cmp.Or(g.Options.Name, a.Name)
	g.unregister = probe.RegisterPool(g.Options.Name, g.Stats)
	g.watching, g.stop = context.WithCancel(context.Background())
	g.checking.Go(g.checkPeriodically)
}

func (g *Guard) checkPeriodically() {
	ticker := time.NewTicker(g.Options.CheckEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			inUse, _ := g.usage()
			g.inUseBefore.Store(&inUse)
			g.adapter.CheckIdle(g.watching)
			g.inUseBefore.Store(nil)
		case <-g.watching.Done():
			return
		}
	}
}

func (g *Guard) usage() (inUse, size int) {
	if g.adapter.Usage != nil {
		return g.adapter.Usage()
	}
	s := g.adapter.Stats()
	return s.InUse, s.Size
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
	s.Borrows = g.borrows.Load()
	s.Held = max(s.Held+time.Duration(g.held.Load()), 0)
	s.Refused = g.refused.Load()
	s.Dead = g.dead.Load()
	return s
}

// Admit returns ctx, or for work that is refused, one that has ended with ErrBusy
// for its Err. A pool that is given that fails with it, and waits for nothing.
func (g *Guard) Admit(ctx context.Context) context.Context {
	if ctx.Value(lowKey{}) == nil {
		return ctx
	}
	inUse, size := g.usage()
	if before := g.inUseBefore.Load(); before != nil {
		inUse = *before
	}
	if size == 0 || float64(inUse) < g.Options.ShedAt*float64(size) {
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
	g.lastTook.Store(int64(now - borrowed))
	return now
}
