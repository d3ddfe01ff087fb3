// Package cache keeps JSON values in Redis.
package cache

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// Cache is a client of one Redis server.
type Cache struct {
	client *redis.Client
}

// New returns a cache on the server at addr.
func New(addr string) *Cache {
	return &Cache{client: redis.NewClient(&redis.Options{Addr: addr, PoolSize: 64})}
}

// Get decodes a key's value into dest, and reports whether there was one.
func (c *Cache) Get(ctx context.Context, key string, dest any) (bool, error) {
	data, err := c.client.Get(ctx, key).Bytes()
	if errors.Is(err, redis.Nil) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, json.Unmarshal(data, dest)
}

// Set stores a value until ttl has passed.
func (c *Cache) Set(ctx context.Context, key string, value any, ttl time.Duration) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.client.Set(ctx, key, data, ttl).Err()
}

// Fetch returns a key's value, and loads and stores it if it is missing.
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
