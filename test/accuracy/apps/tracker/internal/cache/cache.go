// Package cache keeps sessions, counters and notifications in Redis.
package cache

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// Cache wraps a Redis client.
type Cache struct {
	client *redis.Client
}

// New returns a cache on the Redis server at addr.
func New(addr string) *Cache {
	return &Cache{client: redis.NewClient(&redis.Options{Addr: addr, PoolSize: 64})}
}

// Key names one object of a kind.
func Key(kind string, id int64) string {
	return kind + ":" + strconv.FormatInt(id, 10)
}

// Int returns the number at key, or 0 if there is none.
func (c *Cache) Int(ctx context.Context, key string) (int64, error) {
	value, err := c.client.Get(ctx, key).Int64()
	if errors.Is(err, redis.Nil) {
		return 0, nil
	}
	return value, err
}

// Ints is Int for several keys.
func (c *Cache) Ints(ctx context.Context, keys []string) ([]int64, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	values, err := c.client.MGet(ctx, keys...).Result()
	if err != nil {
		return nil, err
	}
	numbers := make([]int64, len(values))
	for i, value := range values {
		if text, ok := value.(string); ok {
			numbers[i], _ = strconv.ParseInt(text, 10, 64)
		}
	}
	return numbers, nil
}

// SetInt stores a number for a time.
func (c *Cache) SetInt(ctx context.Context, key string, value int64, ttl time.Duration) error {
	return c.client.Set(ctx, key, value, ttl).Err()
}

// Increment adds one to each counter.
func (c *Cache) Increment(ctx context.Context, keys ...string) error {
	pipe := c.client.Pipeline()
	for _, key := range keys {
		pipe.Incr(ctx, key)
	}
	_, err := pipe.Exec(ctx)
	return err
}
