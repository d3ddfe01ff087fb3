// Package cache keeps copies of what the store has, in the process or in Redis. Nothing depends on it: a failure is a
// miss.
package cache

import (
	"context"
	"time"

	"github.com/maypok86/otter/v2"
)

// Life is how long a value is kept, and so how stale it can be if forgetting it failed, or crossed with a read.
const Life = 5 * time.Minute

const localBytes = 128 << 20

// Cache is safe for concurrent use. An empty value is none.
type Cache interface {
	Get(ctx context.Context, key string) string
	// GetAll has a value for each key.
	GetAll(ctx context.Context, keys []string) []string
	Set(ctx context.Context, values map[string]string)
	Forget(ctx context.Context, keys ...string)
	Close()
}

type local struct{ values *otter.Cache[string, string] }

// Local is one in the process.
func Local() Cache {
	return local{otter.Must(&otter.Options[string, string]{
		MaximumWeight: localBytes, Weigher: func(key, value string) uint32 {
			return uint32(len(key) + len(value) + 100)
		},
		ExpiryCalculator: otter.ExpiryWriting[string, string](Life),
	})}
}

func (l local) Get(_ context.Context, key string) string {
	value, _ := l.values.GetIfPresent(key)
	return value
}

func (l local) GetAll(ctx context.Context, keys []string) []string {
	values := make([]string, len(keys))
	for i, key := range keys {
		values[i] = l.Get(ctx, key)
	}
	return values
}

func (l local) Set(_ context.Context, values map[string]string) {
	for key, value := range values {
		l.values.Set(key, value)
	}
}

func (l local) Forget(_ context.Context, keys ...string) {
	for _, key := range keys {
		l.values.Invalidate(key)
	}
}

func (l local) Close() { l.values.StopAllGoroutines() }
