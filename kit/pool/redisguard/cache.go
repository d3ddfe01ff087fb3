package redisguard

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	largestValue = 1 << 20
	loadWithin   = 5 * time.Second
)

// cache has the values of hot keys. The clients of one shard share it, so that a
// write to the primary is seen by reads of the replicas.
type cache struct {
	ttl   time.Duration
	asked *hotKeys // whether or not Redis was
	hits  atomic.Int64

	mu      sync.Mutex
	entries map[string]*entry // guarded by mu; at most counters
}

// entry is a value, or one that is being loaded. It doesn't change once loaded is closed.
type entry struct {
	began  time.Time
	loaded chan struct{}
	value  string
	err    error
}

func newCache(o Options) *cache {
	return &cache{ttl: o.LocalTTL, asked: newHotKeys(o.Hot), entries: map[string]*entry{}}
}

// GetCached is Get, but a hot key's value, or its absence, is loaded once for all
// who ask, and kept for LocalTTL. A write through this client, or through its shard of a
// Router, ends that at once; another's is seen within LocalTTL. It keeps up to 128 values of 1 MiB.
func (c *Client) GetCached(ctx context.Context, key string) (string, error) {
	var e *entry
	if c.cache.ttl > 0 && c.cache.asked.count(key) {
		from := c
		if c.primary != nil && c.primary.health.Load() != down { // a replica may not have our own write yet
			from = c.primary
		}
		e = c.cache.entryFor(key, from.Client)
	}
	if e == nil {
		return c.Get(ctx, key).Result()
	}
	select {
	case <-e.loaded:
		return e.value, e.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (c *cache) stale(e *entry) bool {
	select {
	case <-e.loaded:
		return time.Since(e.began) >= c.ttl
	default:
		return false
	}
}

// entryFor returns nil if there is no room.
func (c *cache) entryFor(key string, from *redis.Client) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[key]; e != nil && !c.stale(e) {
		c.hits.Add(1)
		return e
	}
	maps.DeleteFunc(c.entries, func(_ string, e *entry) bool { return c.stale(e) })
	if len(c.entries) >= counters {
		return nil
	}
	e := &entry{began: time.Now(), loaded: make(chan struct{})}
	c.entries[key] = e
	// Apart from the first caller, whose giving up must not fail the others.
	go func() {
		defer close(e.loaded)
		ctx, cancel := context.WithTimeout(context.Background(), loadWithin)
		defer cancel()
		e.value, e.err = from.Get(ctx, key).Result()
		c.mu.Lock()
		defer c.mu.Unlock()
		isUncacheable := e.err != nil && e.err != redis.Nil || len(e.value) > largestValue
		if isUncacheable && c.entries[key] == e {
			delete(c.entries, key)
		}
	}()
	return e
}

// forget drops whatever a command may have changed.
func (c *cache) forget(cmd redis.Cmder) {
	if c.ttl <= 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if name := cmd.Name(); name == "flushdb" || name == "flushall" || name == "swapdb" {
		clear(c.entries)
	}
	for _, arg := range cmd.Args() {
		switch key := arg.(type) {
		case string:
			delete(c.entries, key)
		case []byte:
			delete(c.entries, string(key))
		}
	}
}
