// Package lastgood keeps the last good response to a request, for when its upstream can't answer. It never answers in
// place of an upstream that can.
//
// A response is stored under its URL and its caller. The caller is the client's address, claims, certificate and
// request headers, except those that differ with every request. One caller's response goes to another only if it is
// public or the route says so.
//
// A response is withdrawn when the upstream contradicts it, even if it was still in flight at the time. A write or a
// 410 withdraws every response for the path. A 404, most other 4xx and an uncacheable 200 withdraw that caller's
// responses and the shared ones. A 401, 403, 451 or redirect also keeps that caller from getting what others fetch
// later. For these rules a caller is known by their Authorization or certificate, or else their cookies, or else their
// address and headers.
//
// With Redis, responses and withdrawals hold across replicas, and no response is served that Redis can't confirm. A
// failover can lose the latest writes, so a response is served only while its records are on the primaries that its
// request began with. Each replica reads the replication ids every second. When one changes, the replica repeats its
// refusals and, if it has withdrawn anything, withdraws every response. Until then, other replicas can miss those
// writes.
package lastgood

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/brunt-dev/brunt/internal/gateway/redisstore"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// MaxBody is the size limit for the body of a cached response.
const MaxBody = 1 << 20

// Response is a cached response with status 200. It is not changed once it is stored.
type Response struct {
	Header    message.Header
	Body      []byte
	At, Until time.Time // when the response was stored, and when it expires
	Asked     time.Time // when the request began
	Replica   string    // the gateway replica whose clock gave these times; empty without Redis
	Primaries []string  // the ids of the Redis primaries from before the request began
	Caller    key       // the caller whose request fetched the response
	Vary      []string
	Variant   key

	under    key
	scopes   []key
	sharedAt time.Time // when this response, or one that it replaced, was last written to Redis
}

// Age returns the value for the response's Age header.
func (r *Response) Age(now time.Time) string {
	return strconv.Itoa(int((max(now.Sub(r.At), 0) + seconds(r.Header.Get("Age"))).Seconds()))
}

// Cache is safe for concurrent use.
type Cache struct {
	local  *otter.Cache[key, *Response]
	scopes *otter.Cache[key, scope]
	remote *remote // or nil
	// storing has a digest of some keys under which a response is being stored at this moment.
	storing [256]atomic.Uint64
}

// New takes a nil store for a cache that is local only.
func New(memory int64, store *redisstore.Store) *Cache {
	forScopes := memory / 4
	c := &Cache{scopes: newScopes(forScopes), local: otter.Must(&otter.Options[key, *Response]{
		MaximumWeight:    uint64(memory - forScopes),
		Weigher:          func(_ key, r *Response) uint32 { return uint32(r.size()) },
		ExpiryCalculator: untilUseless{},
	})}
	if store != nil {
		c.remote = newRemote(store, c.refusals)
	}
	return c
}

func (r *Response) size() int {
	size := 600 + cap(r.Body)
	for _, f := range r.Header {
		size += 40 + len(f.Name) + len(f.Value)
	}
	return size
}

// untilUseless lets go of responses that are too old to be given. Left there, they would
// keep newer ones out, and each would hold on to the pages of the heap that it lies in.
type untilUseless struct{}

type entry = otter.Entry[key, *Response]

func (untilUseless) ExpireAfterCreate(e entry) time.Duration {
	return max(time.Until(e.Value.Until), 1)
}
func (untilUseless) ExpireAfterRead(e entry) time.Duration { return e.ExpiresAfter() }

// ExpireAfterUpdate never shortens a stay, since a response also leads to its variants, which may outlive it.
func (u untilUseless) ExpireAfterUpdate(e entry, _ *Response) time.Duration {
	return max(u.ExpireAfterCreate(e), e.ExpiresAfter())
}

// Close ends the clearing of old responses, and the writing to Redis.
func (c *Cache) Close() {
	c.local.StopAllGoroutines()
	c.scopes.StopAllGoroutines()
	if c.remote != nil {
		c.remote.close()
	}
}

// Consider takes the head of an upstream's response, and withdraws what that contradicts. If the response may be
// kept, the result is for the caller to add the body to, and to Keep once that is whole.
func (c *Cache) Consider(q *Lookup, head *message.Head, now time.Time) *Response {
	if head.Status != 200 {
		c.observeStatus(q, head.Status)
		return nil
	}
	if head.Header.Get("Brunt-Degraded") != "" {
		return nil
	}
	t := q.cachePolicy(head.Header)
	if t.life <= 0 || head.Length > MaxBody {
		c.supersede(q, false)
		return nil
	}
	if q.head || q.forbidsKeeping() {
		return nil
	}
	// The head's strings point into memory that may be much larger than they are, and that size would not count.
	r := &Response{Header: head.Header.Clone(), Body: make([]byte, 0, max(head.Length, 0))}
	for _, name := range t.vary {
		r.Vary = append(r.Vary, strings.Clone(name))
	}
	r.Header.Remove("Set-Cookie")
	r.Header.Remove("Trailer")
	r.Asked, r.At, r.Until = q.asked, now, now.Add(min(t.life, q.memory()-now.Sub(q.asked)))
	r.Caller, r.under = q.caller, q.caller
	if t.public {
		r.under = q.anyone
		c.dropOwn(q)
	}
	r.Variant, r.scopes = q.variant(r.under, r.Vary), q.scopes(r.under)
	if c.remote != nil {
		r.Replica = c.remote.replica
		r.Primaries = q.primaries
	}
	return r
}

// dropOwn withdraws a caller's own response, which would be preferred to the shared one that is replacing it.
func (c *Cache) dropOwn(q *Lookup) {
	_, found := c.local.Invalidate(q.caller)
	if found {
		c.invalidate([]key{q.callerScope}, q.memory(), false)
	}
}

// Keep puts a response under its key, where the latest says what they vary by, and under its variant.
func (c *Cache) Keep(r *Response) {
	if !c.validHere(r, r.scopes) {
		return
	}
	keys := []key{r.under}
	if len(r.Vary) > 0 {
		keys = append(keys, r.Variant)
	}
	if c.remote != nil {
		c.share(r, keys)
	}
	for _, k := range keys {
		c.store(k, r)
	}
}

// store skips a response if another is being stored under the same key, or all requests for a popular URL would wait
// for one lock. The one that is skipped may be the newer, by as long as the other takes to store.
func (c *Cache) store(k key, r *Response) {
	slot, digest := c.storingSlot(k)
	if slot.CompareAndSwap(0, digest) {
		defer slot.Store(0)
	} else if slot.Load() == digest {
		return
	}
	c.local.Set(k, r)
}

// storingSlot returns a digest that is never zero.
func (c *Cache) storingSlot(k key) (slot *atomic.Uint64, digest uint64) {
	return &c.storing[k[0]], binary.BigEndian.Uint64(k[1:]) | 1
}

// share sends a response to Redis, unless the one that it replaces went there just now and is still good.
func (c *Cache) share(r *Response, keys []key) {
	interval := min(time.Second, r.Until.Sub(r.At)/4)
	before, found := c.local.GetIfPresent(keys[len(keys)-1])
	recent := found && r.At.Sub(before.sharedAt) < interval
	if recent && slices.Equal(before.Primaries, r.Primaries) && c.validHere(before, r.scopes) {
		r.sharedAt = before.sharedAt
		return
	}
	r.sharedAt = r.At
	c.remote.send(change{keys, r})
}

// Find looks here, and then in Redis. It returns nil if there is no response, or it is too old, or it may have been
// invalidated. Any replica may have done that, so with Redis it finds nothing unless Redis answers.
func (c *Cache) Find(q *Lookup, now time.Time) *Response {
	found := c.find(q, now, func(k key) *Response {
		r, _ := c.local.GetIfPresent(k)
		return r
	})
	if found == nil && c.remote != nil {
		found = c.fetch(q, now)
	}
	return found
}

// fetch keeps what it reads from Redis, and the response that led to a variant for as long as the variant.
func (c *Cache) fetch(q *Lookup, now time.Time) *Response {
	read := map[key]*Response{}
	found := c.find(q, now, func(k key) *Response {
		r := c.remote.get(k)
		if r != nil {
			read[k] = r
		}
		return r
	})
	if found == nil {
		return nil
	}
	for k, r := range read {
		c.local.Set(k, r)
		if e, held := c.local.GetEntryQuietly(k); held && e.ExpiresAt().Before(found.Until) {
			c.local.SetExpiresAfter(k, time.Until(found.Until))
		}
	}
	return found
}

func (c *Cache) find(q *Lookup, now time.Time, get func(key) *Response) *Response {
	for _, k := range [...]key{q.caller, q.anyone} {
		r := get(k)
		if r != nil && r.Variant != q.variant(k, r.Vary) {
			r = get(q.variant(k, r.Vary))
		}
		if r != nil && now.Before(r.Until) && c.valid(q, k, r) {
			return r
		}
	}
	return nil
}

// valid reports whether the response under a key has not been invalidated, and is not barred to this caller.
func (c *Cache) valid(q *Lookup, under key, r *Response) bool {
	scopes := q.scopes(under)
	var marks []key
	if r.Caller != q.caller {
		if _, refused := c.scopes.GetIfPresent(q.refused); refused {
			return false
		}
		marks = []key{q.refused}
	}
	fetchedHere := c.remote == nil || r.Replica == c.remote.replica
	if fetchedHere && !c.validHere(r, scopes) {
		return false
	}
	return c.remote == nil || c.remote.valid(r, scopes, marks)
}
