// Package cache stores JSON values and short-lived sets in Redis.
package cache

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/gomodule/redigo/redis"
)

// ErrMiss means that a key is absent.
var ErrMiss = errors.New("cache miss")

// Cache is a pooled Redis client.
type Cache struct{ pool *redis.Pool }

// New returns a client that connects on first use.
func New(addr string) *Cache {
	dial := func(ctx context.Context) (redis.Conn, error) {
		return redis.DialContext(ctx, "tcp", addr, redis.DialReadTimeout(5*time.Second))
	}
	return &Cache{pool: &redis.Pool{MaxIdle: 64, MaxActive: 64, Wait: true, DialContext: dial}}
}

func (c *Cache) do(ctx context.Context, command string, args ...any) (any, error) {
	conn, err := c.pool.GetContext(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Do(command, args...)
}

// Get decodes a key's value into out.
func (c *Cache) Get(ctx context.Context, key string, out any) error {
	data, err := redis.Bytes(c.do(ctx, "GET", key))
	if errors.Is(err, redis.ErrNil) {
		return ErrMiss
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(data, out)
}

// Set stores a value for ttl.
func (c *Cache) Set(ctx context.Context, key string, value any, ttl time.Duration) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = c.do(ctx, "SET", key, data, "PX", ttl.Milliseconds())
	return err
}

// Join adds a member to a set, extends the set's life to ttl, and returns its members.
func (c *Cache) Join(ctx context.Context, key, member string, ttl time.Duration) ([]string, error) {
	if _, err := c.do(ctx, "SADD", key, member); err != nil {
		return nil, err
	}
	if _, err := c.do(ctx, "PEXPIRE", key, ttl.Milliseconds()); err != nil {
		return nil, err
	}
	return redis.Strings(c.do(ctx, "SMEMBERS", key))
}

// Fetch returns a key's value, and on a miss stores the result of load.
func Fetch[T any](ctx context.Context, c *Cache, key string, ttl time.Duration, load func() (T, error)) (T, error) {
	var value T
	err := c.Get(ctx, key, &value)
	if !errors.Is(err, ErrMiss) {
		return value, err
	}
	value, err = load()
	if err != nil {
		return value, err
	}
	return value, c.Set(ctx, key, value, ttl)
}
