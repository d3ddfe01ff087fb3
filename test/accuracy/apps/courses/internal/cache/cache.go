// Package cache keeps JSON values and leases in Redis.
package cache

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"accuracy.example/courses/internal/faults"
)

const leaseTime = 10 * time.Minute

// ErrLeased is returned when another request holds a lease.
var ErrLeased = errors.New("another request is in progress")

// Cache is a Redis client.
type Cache struct{ client *redis.Client }

func New(addr string) *Cache {
	return &Cache{client: redis.NewClient(&redis.Options{Addr: addr, PoolSize: 32})}
}

// Get decodes the value of key, and reports whether there is one.
func (c *Cache) Get(ctx context.Context, key string, value any) (bool, error) {
	data, err := c.client.Get(ctx, key).Bytes()
	if errors.Is(err, redis.Nil) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, json.Unmarshal(data, value)
}

func (c *Cache) Set(ctx context.Context, key string, value any, ttl time.Duration) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.client.Set(ctx, key, data, ttl).Err()
}

// Fetch returns the cached value of key, and loads and stores it on a miss.
func Fetch[T any](ctx context.Context, c *Cache, key string, load func() (T, error)) (T, error) {
	var value T
	found, err := c.Get(ctx, key, &value)
	if found || err != nil {
		return value, err
	}
	value, err = load()
	if err != nil {
		return value, err
	}
	return value, c.Set(ctx, key, value, time.Hour)
}

// Lease takes key for the caller alone, and renews it until release is called.
func (c *Cache) Lease(ctx context.Context, key string) (release func(), err error) {
	taken, err := c.client.SetNX(ctx, key, 1, leaseTime).Result()
	if err != nil {
		return nil, err
	}
	if !taken {
		return nil, ErrLeased
	}
	ctx = context.WithoutCancel(ctx)
	ticker := time.NewTicker(leaseTime / 2)
	done := make(chan struct{})
	if faults.On("attempt-lease") {
		go func() { // want attempt-lease
			for range ticker.C { // want attempt-lease
				c.client.Expire(ctx, key, leaseTime)
			}
		}()
	} else {
		go func() {
			for {
				select {
				case <-ticker.C:
					c.client.Expire(ctx, key, leaseTime)
				case <-done:
					return
				}
			}
		}()
	}
	return func() {
		ticker.Stop()
		close(done)
		c.client.Del(ctx, key)
	}, nil
}
