// Package cache keeps JSON values and short leases in Redis.
package cache

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/singleflight"

	"accuracy.example/rentals/internal/faults"
)

// Errors that callers tell apart.
var (
	ErrMiss = errors.New("not in the cache")
	ErrHeld = errors.New("the same request is already in progress")
)

// Cache wraps a Redis client.
type Cache struct {
	Redis  *redis.Client
	Faults faults.Set
	loads  singleflight.Group
}

// Get decodes the value of key into out, or returns ErrMiss.
func (c *Cache) Get(ctx context.Context, key string, out any) error {
	data, err := c.Redis.Get(ctx, key).Bytes()
	if errors.Is(err, redis.Nil) {
		return ErrMiss
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(data, out)
}

// Set stores value under key for ttl.
func (c *Cache) Set(ctx context.Context, key string, value any, ttl time.Duration) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.Redis.Set(ctx, key, data, ttl).Err()
}

// Loader computes a value that the cache lacks.
type Loader[T any] func(context.Context) (T, error)

// Fetch returns the cached value, or loads and stores it. Concurrent misses share one load.
func Fetch[T any](ctx context.Context, c *Cache, key string, ttl time.Duration, load Loader[T]) (T, error) {
	var value T
	if err := c.Get(ctx, key, &value); !errors.Is(err, ErrMiss) {
		return value, err
	}
	shared, err, _ := c.loads.Do(key, func() (any, error) {
		ctx := context.WithoutCancel(ctx)
		loaded, err := load(ctx)
		if err != nil {
			return loaded, err
		}
		return loaded, c.Set(ctx, key, loaded, ttl)
	})
	return shared.(T), err
}

const leaseTTL = 15 * time.Second

var releaseScript = redis.NewScript(`
	if redis.call("GET", KEYS[1]) == ARGV[1] then return redis.call("DEL", KEYS[1]) end
	return 0`)

// Lease takes key for the caller alone, or returns ErrHeld. The lease is renewed until release is called.
func (c *Cache) Lease(ctx context.Context, key string) (release func(), err error) {
	owner := rand.Text()
	acquired, err := c.Redis.SetNX(ctx, key, owner, leaseTTL).Result()
	if err != nil {
		return nil, err
	}
	if !acquired {
		return nil, ErrHeld
	}
	ctx = context.WithoutCancel(ctx)
	ticker := time.NewTicker(leaseTTL / 3)
	released := make(chan struct{})
	if c.Faults.LeaseTicker {
		go c.renewOnTicks(ctx, key, ticker) // want lease-ticker
	} else {
		go c.renewUntil(ctx, key, ticker, released)
	}
	return func() {
		ticker.Stop()
		close(released)
		if err := releaseScript.Run(ctx, c.Redis, []string{key}, owner).Err(); err != nil {
			slog.Warn("releasing a lease failed", "key", key, "error", err)
		}
	}, nil
}

func (c *Cache) renewOnTicks(ctx context.Context, key string, ticker *time.Ticker) {
	for range ticker.C { // want lease-ticker
		c.Redis.Expire(ctx, key, leaseTTL)
	}
}

func (c *Cache) renewUntil(ctx context.Context, key string, ticker *time.Ticker, released <-chan struct{}) {
	for {
		select {
		case <-ticker.C:
			c.Redis.Expire(ctx, key, leaseTTL)
		case <-released:
			return
		}
	}
}
