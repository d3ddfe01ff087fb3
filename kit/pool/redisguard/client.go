// Package redisguard guards go-redis clients, as package pool describes. It also
// finds hot keys and can keep them locally, and a Router spreads keys over regions,
// shards and replicas.
//
// go-redis looks at a connection's socket each time it lends one, which stands in for
// CheckAfter. Its pool can't be resized.
package redisguard

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/kit/pool"
	"github.com/brunt-dev/brunt/kit/probe"
)

const defaultName = "redis"

// Options configures a Client, or those of a Router. A zero field takes its default.
type Options struct {
	pool.Options
	// Hot is the commands a second that make a key hot; by default 100. A key is sure to be
	// found if it has that many more than 1% of all.
	Hot int
	// LocalTTL is how long GetCached keeps a hot key's value, and so how stale that can
	// be; by default it keeps none.
	LocalTTL time.Duration
}

// Client is a redis.Client, and the one within it is guarded too: pass that to code that wants one.
type Client struct {
	*redis.Client
	guard      *pool.Guard
	keys       *hotKeys
	cache      *cache
	unregister func()
	// For a Router.
	health  atomic.Int32
	recheck chan struct{} // asks for an early health check
	primary *Client
}

// Open takes what redis.NewClient does, and leaves that as it is. It connects only as needed.
// Two things differ: a context's deadline is obeyed, and unless MaxRetries is set, a write
// that may have been done is not sent again.
func Open(settings *redis.Options, o Options) *Client {
	return open(*settings, o, newCache(o))
}

func open(settings redis.Options, o Options, cache *cache) *Client {
	retrying := settings.MaxRetries == 0
	settings.ContextTimeoutEnabled = true
	settings.MaxRetries = cmp.Or(settings.MaxRetries, -1)
	c := &Client{
		Client:  redis.NewClient(&settings),
		guard:   pool.NewGuard(o.Options),
		keys:    newHotKeys(o.Hot),
		cache:   cache,
		recheck: make(chan struct{}, 1),
	}
	c.AddHook(hook{c, retrying})
	c.guard.Watch(pool.Adapter{Name: defaultName, Stats: c.stats, Usage: c.usage, CheckIdle: c.checkIdle})
	c.unregister = probe.RegisterGuard("keys "+c.guard.Options.Name, func() probe.Guard {
		figures := map[string]float64{"local_hits": float64(cache.hits.Load())}
		return probe.Guard{State: "counting", HotKeys: c.HotKeys(), Figures: figures}
	})
	return c
}

// stats covers both the main pool and the one that go-redis keeps for pipelines. Only pipelines can use the latter,
// and they spill over into the main one and wait there. So it adds to the size only as far as it is in use, and the
// whole is full exactly when callers have to wait.
func (c *Client) stats() probe.PoolStats {
	main := c.PoolStats()
	pipelines := pipelineStats(main)
	waited := time.Duration(main.WaitDurationNs + pipelines.WaitDurationNs)
	return probe.PoolStats{
		Size:   c.Options().PoolSize + inUse(pipelines),
		InUse:  inUse(main) + inUse(pipelines),
		Idle:   int(main.IdleConns + pipelines.IdleConns),
		Waits:  int64(main.WaitCount) + int64(pipelines.WaitCount),
		Waited: waited,
		Held:   -waited, // what the hook takes for holding includes the wait
	}
}

// usage describes the main pool, where callers wait.
func (c *Client) usage() (used, size int) { return inUse(c.PoolStats()), c.Options().PoolSize }

func pipelineStats(main *redis.PoolStats) *redis.PoolStats {
	if main.PipelineStats == nil {
		return new(redis.PoolStats)
	}
	return (*redis.PoolStats)(main.PipelineStats)
}

func inUse(s *redis.PoolStats) int { return max(int(s.TotalConns)-int(s.IdleConns), 0) }

// Guarded is what the probe is told of the pool. It includes the connections that go-redis keeps for pipelines.
func (c *Client) Guarded() probe.PoolStats { return c.guard.Stats() }

// HotKeys is up to ten of those that this client sent in the last whole second, the hottest
// first. A part of a name that may be a secret is left out.
func (c *Client) HotKeys() []probe.HotKey { return c.keys.hottest() }

// Close ends the checks and the reporting, and closes the client.
func (c *Client) Close() error {
	c.guard.Close()
	c.unregister()
	return c.Client.Close()
}

type hook struct {
	*Client
	retries bool
}

func (hook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h hook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return h.send(ctx, []redis.Cmder{cmd}, func() error {
			err := next(ctx, cmd)
			for try := 0; h.retries && try < retries && mayRetry(cmd, err); try++ {
				select {
				case <-time.After(rand.N(100 * time.Millisecond << try)):
				case <-ctx.Done():
					return err
				}
				cmd.SetErr(nil)
				err = next(ctx, cmd)
			}
			return err
		})
	}
}

func (h hook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return h.send(ctx, cmds, func() error { return next(ctx, cmds) })
	}
}

func (h hook) send(ctx context.Context, cmds []redis.Cmder, do func() error) error {
	if len(cmds) == 0 || kinds[cmds[0].Name()] == housekeeping && len(cmds) == 1 {
		return do()
	}
	if h.guard.Admit(ctx).Err() == pool.ErrBusy && kinds[cmds[0].Name()] != housekeeping {
		for _, cmd := range cmds {
			cmd.SetErr(pool.ErrBusy)
		}
		return pool.ErrBusy
	}
	began := h.guard.Now()
	err := do()
	h.guard.Returned(began)
	h.noteFailure(ctx, err)
	for _, cmd := range cmds {
		if key, has := keyOf(cmd); has {
			h.keys.count(key)
		}
		if kind := kinds[cmd.Name()]; kind != reads && kind != housekeeping {
			h.cache.forget(cmd)
		}
	}
	return err
}

// noteFailure leaves a timeout to the health check, since it may be only the caller's.
func (h hook) noteFailure(ctx context.Context, err error) {
	switch {
	case lostConnection(err):
		// One connection can be lost to a server that is well.
		h.guard.FoundDead()
		select {
		case h.recheck <- struct{}{}:
		default:
		}
	case couldNotConnect(err) && ctx.Err() == nil:
		h.guard.FoundDead()
		h.health.Store(down)
	}
}

// retries is as many as go-redis makes.
const retries = 3

func mayRetry(cmd redis.Cmder, err error) bool {
	if err == nil || kinds[cmd.Name()] == housekeeping {
		return false
	}
	neverDone := couldNotConnect(err) || redis.IsLoadingError(err)
	return neverDone || kinds[cmd.Name()] == reads && lostConnection(err)
}

// couldNotConnect is false of a timeout.
func couldNotConnect(err error) bool {
	failure, ofNetwork := errors.AsType[*net.OpError](err)
	return ofNetwork && failure.Op == "dial" && !failure.Timeout()
}

// lostConnection is false of a timeout, and of a connection that was never made.
func lostConnection(err error) bool {
	if failure, ofNetwork := errors.AsType[*net.OpError](err); ofNetwork {
		return failure.Op != "dial" && !failure.Timeout()
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
