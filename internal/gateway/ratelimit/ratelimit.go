// Package ratelimit counts requests by key, in fixed memory. All that it keeps of a key
// is the time when its allowance will be whole again (the generic cell rate algorithm).
package ratelimit

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/redisstore"
)

// A limit has room for 262,144 keys, in 4 MiB. A new key takes the place of that one
// in its set which has used least, so a flood of new keys frees no heavy user.
const (
	sets, ways = 1 << 15, 8
	locks      = 64
)

// Limit is safe for concurrent use.
type Limit struct {
	config.RateLimit
	store *redisstore.Store
	seed  maphash.Seed
	epoch time.Time
	locks [locks]sync.Mutex // each guards every 64th set
	sets  *[sets][ways]cell
}

type cell struct {
	key   uint64
	whole time.Duration // since epoch
}

// New uses store if the limit is shared.
func New(c config.RateLimit, store *redisstore.Store) *Limit {
	return &Limit{RateLimit: c, store: store, seed: maphash.MakeSeed(), epoch: time.Now(), sets: new([sets][ways]cell)}
}

// Take counts a request, or else returns how long it should wait. It keeps nothing of the key's memory.
func (l *Limit) Take(key string) (wait time.Duration) {
	hash := maphash.String(l.seed, key)
	// What is too much for one replica is too much for all, so a flood never reaches Redis.
	wait = l.charge(hash, l.Interval)
	if wait > 0 || !l.Shared {
		return wait
	}
	wait = l.takeShared(key)
	if wait > 0 {
		l.charge(hash, -l.Interval)
	}
	return wait
}

func (l *Limit) allowance() time.Duration { return time.Duration(l.Burst) * l.Interval }

func (l *Limit) charge(key uint64, cost time.Duration) (wait time.Duration) {
	now, set, lock := time.Since(l.epoch), &l.sets[key%sets], &l.locks[key%locks]
	lock.Lock()
	defer lock.Unlock()
	c := &set[0]
	for i := range set {
		if set[i].key == key {
			c = &set[i]
			break
		} else if set[i].whole < c.whole {
			c = &set[i]
		}
	}
	if c.key != key {
		*c = cell{key: key}
	}
	whole := max(c.whole, now) + cost
	wait = whole - now - l.allowance()
	if wait > 0 {
		return wait
	}
	c.whole = whole
	return 0
}

// take is charge, in microseconds of Redis's clock, so that those of the replicas don't matter.
var take = redis.NewScript(`
local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]
local whole = math.max(tonumber(redis.call('GET', KEYS[1])) or 0, now) + tonumber(ARGV[1])
local wait = whole - now - tonumber(ARGV[2])
if wait > 0 then return wait end
redis.call('SET', KEYS[1], string.format('%.0f', whole), 'PX', string.format('%.0f', (whole - now) / 1000 + 1))
return 0`)

// takeShared lets the request pass if Redis fails: the local count has allowed it.
func (l *Limit) takeShared(key string) time.Duration {
	// The call may outlast the request, so it must not read the request's key.
	keys := []string{l.store.Key("rate", l.Name+" "+key)}
	wait, _ := redisstore.Ask(l.store, func(ctx context.Context, client redis.Cmdable) (int64, error) {
		return take.Run(ctx, client, keys, l.Interval.Microseconds(), l.allowance().Microseconds()).Int64()
	})
	return time.Duration(wait) * time.Microsecond
}
