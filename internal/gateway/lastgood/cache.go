// Package lastgood keeps the last good reply to a request, for when its upstream can't
// answer. It never answers in place of one that can. One caller's reply goes to another
// only if it is public or the route says so.
package lastgood

import (
	"slices"
	"strconv"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/brunt-dev/brunt/internal/gateway/shared"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// MaxBody bounds that of a reply that is kept.
const MaxBody = 1 << 20

// Reply had status 200. It is not changed once it is kept.
type Reply struct {
	Header    message.Header
	Body      []byte
	At, Until time.Time
	Vary      []string
	Variant   key

	under    key
	sharedAt time.Time // when it, or one that it replaced, last went to Redis
}

// Age is the value of that header.
func (r *Reply) Age(now time.Time) string {
	return strconv.Itoa(int((max(now.Sub(r.At), 0) + seconds(r.Header.Get("Age"))).Seconds()))
}

// Cache is safe for concurrent use.
type Cache struct {
	local  *otter.Cache[key, *Reply]
	remote *remote // or nil
}

// New takes a nil store for a cache that is local only.
func New(memory int64, store *shared.Store) *Cache {
	c := &Cache{local: otter.Must(&otter.Options[key, *Reply]{
		MaximumWeight:    uint64(memory),
		Weigher:          func(_ key, r *Reply) uint32 { return uint32(r.size()) },
		ExpiryCalculator: untilUseless{},
	})}
	if store != nil {
		c.remote = newRemote(store)
	}
	return c
}

func (r *Reply) size() int {
	size := 400 + cap(r.Body)
	for _, f := range r.Header {
		size += 40 + len(f.Name) + len(f.Value)
	}
	return size
}

// untilUseless lets go of replies that are too old to be given. Left there, they would
// keep newer ones out, and each would hold on to the pages of the heap that it lies in.
type untilUseless struct{}

type entry = otter.Entry[key, *Reply]

func (untilUseless) ExpireAfterCreate(e entry) time.Duration {
	return max(time.Until(e.Value.Until), 1)
}
func (untilUseless) ExpireAfterRead(e entry) time.Duration { return e.ExpiresAfter() }

// ExpireAfterUpdate never shortens a stay, since a reply also leads to its variants, which may outlive it.
func (u untilUseless) ExpireAfterUpdate(e entry, _ *Reply) time.Duration {
	return max(u.ExpireAfterCreate(e), e.ExpiresAfter())
}

// Close ends the clearing of old replies, and the writing to Redis.
func (c *Cache) Close() {
	if c.local.StopAllGoroutines(); c.remote != nil {
		c.remote.stop()
	}
}

// Consider takes the head of an upstream's reply. If it may be kept, the result is for
// the caller to add the body to, and to Keep once that is whole.
func (c *Cache) Consider(q *Question, head *message.Head, now time.Time) *Reply {
	switch status := head.Status; {
	case status == 401 || status == 403:
		c.withdraw(q, q.caller)
		return nil
	case status == 404 || status == 410:
		c.withdraw(q, q.caller, q.anyone)
		return nil
	case status != 200 || q.forbidsKeeping() || head.Header.Get("Brunt-Degraded") != "":
		return nil
	}
	t := q.terms(head.Header)
	if t.life <= 0 || head.Length > MaxBody {
		c.forget(q, q.caller, q.anyone)
		return nil
	}
	r := &Reply{Header: slices.Clone(head.Header), Body: make([]byte, 0, max(head.Length, 0)), At: now, Until: now.Add(t.life), Vary: t.vary, under: q.caller}
	r.Header.Remove("Set-Cookie")
	if r.Header.Remove("Trailer"); t.public {
		c.forget(q, q.caller)
		r.under = q.anyone
	}
	r.Variant = q.variant(r.under, r.Vary)
	return r
}

// Keep puts a reply under its key, where the latest says what they vary by, and under its variant.
func (c *Cache) Keep(r *Reply) {
	keys := []key{r.under, r.Variant}[:1+min(len(r.Vary), 1)]
	if c.remote != nil {
		if before, found := c.local.GetIfPresent(keys[len(keys)-1]); found && r.At.Sub(before.sharedAt) < min(time.Second, r.Until.Sub(r.At)/4) {
			r.sharedAt = before.sharedAt
		} else {
			r.sharedAt = r.At
			c.remote.send(change{keys, r})
		}
	}
	for _, k := range keys {
		c.local.Set(k, r)
	}
}

// withdraw is forget for what another replica may have shared.
func (c *Cache) withdraw(q *Question, keys ...key) {
	if c.forget(q, keys...); c.remote != nil {
		c.remote.send(change{keys: keys})
	}
}

// forget reaches Redis only for what this replica had.
func (c *Cache) forget(q *Question, keys ...key) {
	for _, k := range keys {
		if r, found := c.local.Invalidate(k); found {
			variant := q.variant(k, r.Vary)
			if c.local.Invalidate(variant); c.remote != nil {
				c.remote.send(change{keys: []key{k, variant}})
			}
		}
	}
}

// Find looks here, and then in Redis. It returns nil if there is none, or it is too old.
func (c *Cache) Find(q *Question, now time.Time) *Reply {
	r := q.find(now, func(k key) *Reply {
		r, _ := c.local.GetIfPresent(k)
		return r
	})
	if r == nil && c.remote != nil {
		r = c.fetch(q, now)
	}
	return r
}

// fetch keeps what it reads from Redis, and the reply that led to a variant for as long as the variant.
func (c *Cache) fetch(q *Question, now time.Time) *Reply {
	var way []key
	found := q.find(now, func(k key) *Reply {
		r := c.remote.get(k)
		if r != nil {
			c.local.Set(k, r)
			way = append(way, k)
		}
		return r
	})
	for _, k := range way {
		if e, held := c.local.GetEntryQuietly(k); held && found != nil && e.ExpiresAt().Before(found.Until) {
			c.local.SetExpiresAfter(k, time.Until(found.Until))
		}
	}
	return found
}

func (q *Question) find(now time.Time, get func(key) *Reply) *Reply {
	for _, k := range [...]key{q.caller, q.anyone} {
		r := get(k)
		if r != nil && r.Variant != q.variant(k, r.Vary) {
			r = get(q.variant(k, r.Vary))
		}
		if r != nil && now.Before(r.Until) && now.Sub(r.At) <= q.policy.Stale {
			return r
		}
	}
	return nil
}
