package cache

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/kit/pool"
	"github.com/brunt-dev/brunt/kit/pool/redisguard"
)

const (
	// HotLife is how long a hot key's value stays in the process, and so how late another node's change to it can show.
	HotLife = time.Second
	// After a failure, reads go straight to the store for this long, rather than each wait for its own.
	rest    = time.Second
	timeout = time.Second
)

// RedisOptions say which server, and how it is reached.
type RedisOptions struct {
	Name, URL string
	// Guarded puts its pool under redisguard.
	Guarded bool
	// Hot does that too, and keeps the keys that are read most in the process as well.
	Hot bool
}

type remote struct {
	name     string
	client   *redis.Client
	get      func(context.Context, string) (string, error)
	close    func() error
	failedAt atomic.Int64
}

// Redis fails if the server doesn't answer.
func Redis(ctx context.Context, o RedisOptions) (Cache, error) {
	settings, err := redis.ParseURL(o.URL)
	if err != nil { // its text can have the password
		return nil, errors.New("the address of Redis is like redis://user:password@host:6379/0")
	}
	settings.DialTimeout, settings.ReadTimeout, settings.DialerRetries = timeout, timeout, 1
	r := &remote{name: o.Name}
	if o.Guarded || o.Hot {
		guarded := redisguard.Open(settings, redisguard.Options{
			Options:  pool.Options{Name: o.Name},
			LocalTTL: HotLife,
			Hot:      10,
		})
		r.client, r.close = guarded.Client, guarded.Close
		if o.Hot {
			r.get = guarded.GetCached
		}
	} else {
		r.client = redis.NewClient(settings)
		r.close = r.client.Close
	}
	if r.get == nil {
		r.get = func(ctx context.Context, key string) (string, error) { return r.client.Get(ctx, key).Result() }
	}
	if err := r.client.Ping(ctx).Err(); err != nil {
		r.Close()
		return nil, fmt.Errorf("%s: %w", o.Name, err)
	}
	return r, nil
}

func (r *remote) resting() bool { return time.Now().UnixNano()-r.failedAt.Load() < int64(rest) }

func (r *remote) note(ctx context.Context, err error) {
	if err != nil && !errors.Is(err, redis.Nil) && ctx.Err() == nil && !r.resting() {
		r.failedAt.Store(time.Now().UnixNano())
		log.Printf("%s: %v", r.name, err)
	}
}

func (r *remote) Get(ctx context.Context, key string) string {
	if r.resting() {
		return ""
	}
	value, err := r.get(ctx, key)
	r.note(ctx, err)
	return value
}

func (r *remote) GetAll(ctx context.Context, keys []string) []string {
	values := make([]string, len(keys))
	if len(keys) > 0 && !r.resting() {
		found, err := r.client.MGet(ctx, keys...).Result()
		r.note(ctx, err)
		for i, value := range found {
			values[i], _ = value.(string)
		}
	}
	return values
}

func (r *remote) Set(ctx context.Context, values map[string]string) {
	if r.resting() {
		return
	}
	pipeline := r.client.Pipeline()
	for key, value := range values {
		pipeline.Set(ctx, key, value, Life)
	}
	_, err := pipeline.Exec(ctx)
	r.note(ctx, err)
}

func (r *remote) Forget(ctx context.Context, keys ...string) {
	r.note(ctx, r.client.Del(ctx, keys...).Err())
}

func (r *remote) Close() { r.close() }
