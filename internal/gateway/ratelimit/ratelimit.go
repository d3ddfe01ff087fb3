// Package ratelimit counts requests by key, in fixed memory. All that it keeps of a key
// is the time when its allowance will be whole again (the generic cell rate algorithm).
package ratelimit

import (
	"context"
	"hash/maphash"
	"math"
	"sync"
	"sync/atomic"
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
	locks [locks]sync.Mutex // each is held to add a key to every 64th set
	sets  *[sets][ways]cell
}

// cell is charged without a lock, since all requests may have the same key.
type cell struct {
	key   atomic.Uint64
	whole atomic.Int64 // the time since epoch, or changingKey
}

// changingKey keeps a cell from being charged while it passes from one key to another.
const changingKey = math.MinInt64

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
	for {
		c, before := l.find(key)
		now := time.Since(l.epoch)
		if c == nil {
			if l.add(key, now+cost) {
				return 0
			}
			continue
		}
		after := max(before, now) + cost
		wait = after - now - l.allowance()
		if wait > 0 {
			return wait
		}
		if c.whole.CompareAndSwap(int64(before), int64(after)) {
			return 0
		}
	}
}

// find returns the key's cell and its time, or nil.
func (l *Limit) find(key uint64) (*cell, time.Duration) {
	set := &l.sets[key%sets]
	for i := range set {
		c := &set[i]
		if c.key.Load() != key {
			continue
		}
		whole := c.whole.Load()
		// The key is read again, since the time is another key's if the cell has just changed hands.
		if whole != changingKey && c.key.Load() == key {
			return c, time.Duration(whole)
		}
	}
	return nil, 0
}

// add gives a new key a cell, with its first charge, which any burst has room for. It reports false if another request
// has just added that key, or charged the one that it was to replace.
func (l *Limit) add(key uint64, whole time.Duration) bool {
	lock := &l.locks[key%locks]
	lock.Lock()
	defer lock.Unlock()
	if c, _ := l.find(key); c != nil {
		return false
	}
	c, replaced := l.leastUsed(key % sets)
	if !c.whole.CompareAndSwap(replaced, changingKey) {
		return false
	}
	c.key.Store(key)
	// A charge that was meant for the previous key must fail, even if the clock is too coarse to have moved.
	if int64(whole) == replaced {
		whole--
	}
	c.whole.Store(int64(whole))
	return true
}

// leastUsed returns that cell of a set, and its time. It needs the set's lock.
func (l *Limit) leastUsed(set uint64) (found *cell, whole int64) {
	for i := range ways {
		c := &l.sets[set][i]
		if own := c.whole.Load(); found == nil || own < whole {
			found, whole = c, own
		}
	}
	return found, whole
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
