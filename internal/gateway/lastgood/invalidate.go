package lastgood

import (
	"slices"
	"strings"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/brunt-dev/brunt/internal/gateway/router"
)

// Responses are not invalidated one by one, since nobody knows all the callers and variants that there are.
// Each belongs to a few scopes, such as its path, and may be served only if none of them has been invalidated since
// its request began. That also covers a response that was still on its way at the time.
//
// In memory, a scope has an entry that says since when it has been valid, and an invalidation removes the entry.
// So an entry that is evicted can only cost a response, and never revive one. In Redis, it is the invalidation
// that is recorded, because a request can't wait for Redis before it begins.

// maxInFlight is how much of a response's time on its way is not counted in its age. It bounds how long
// an invalidation has to be remembered.
const maxInFlight = time.Minute

// scope is the entry of one that is valid, or the mark of a refused caller.
type scope struct {
	since  time.Time
	life   time.Duration // after its last use
	isMark bool
}

// scopeSize is about what an entry takes.
const scopeSize = 160

func newScopes(memory int64) *otter.Cache[key, scope] {
	life := func(e otter.Entry[key, scope]) time.Duration { return e.Value.life }
	return otter.Must(&otter.Options[key, scope]{
		MaximumSize:      int(max(memory/scopeSize, 1)),
		ExpiryCalculator: otter.ExpiryAccessingFunc(life),
	})
}

// Resource is a Host header and a request target.
type Resource struct{ Host, Target string }

// resourceScopes leaves out the query, and all else that some server would ignore.
func resourceScopes(resources []Resource) (scopes []key) {
	for _, r := range resources {
		path, _, _ := strings.Cut(r.Target, "?")
		path = strings.TrimSuffix(router.Fold(router.Loosest(path)), "/")
		scope := hash(nil, "resource", router.Hostname(r.Host), path)
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

func (q *Lookup) memory() time.Duration { return q.policy.Stale + maxInFlight }

// watch gives each of a request's scopes an entry, and returns a time that is no earlier than any of them.
func (c *Cache) watch(q *Lookup) time.Time {
	for _, k := range append(q.scopes(q.caller), q.sharedScope) {
		_, found := c.scopes.GetIfPresent(k)
		if !found {
			c.scopes.SetIfAbsent(k, scope{since: time.Now(), life: q.memory()})
		}
	}
	return time.Now()
}

// validHere reports whether this replica has not invalidated a response that it fetched itself.
func (c *Cache) validHere(r *Response, scopes []key) bool {
	for _, k := range scopes {
		s, found := c.scopes.GetIfPresent(k)
		if !found || s.since.After(r.Asked) {
			return false
		}
	}
	return true
}

// Invalidate withdraws the responses for those resources, of every caller, query and variant. longest is the longest
// that any route serves a stale response. It waits up to 100 ms for Redis, and goes on trying in the background.
func (c *Cache) Invalidate(resources []Resource, longest time.Duration) {
	c.invalidate(resourceScopes(resources), longest+maxInFlight, true)
}

func (c *Cache) invalidate(scopes []key, remember time.Duration, wait bool) {
	for _, k := range scopes {
		c.scopes.Invalidate(k)
	}
	if c.remote != nil {
		c.remote.invalidate(scopes, remember, wait)
	}
}

// refuse withdraws what a caller could have been served, and bars them from what others fetch later.
func (c *Cache) refuse(q *Lookup, more []key) {
	scopes := slices.Concat([]key{q.callerScope, q.sharedScope, q.refused}, more)
	c.invalidate(scopes, q.memory(), true)
	c.scopes.Set(q.refused, scope{since: time.Now(), life: q.memory(), isMark: true})
}

// refusals returns the marks of the callers whom this replica has seen refused, as Redis is to keep them.
func (c *Cache) refusals() map[key]invalidation {
	marks := map[key]invalidation{}
	for k, s := range c.scopes.All() {
		left := s.life - time.Since(s.since)
		if s.isMark && left > 0 {
			marks[k] = invalidation{s.since, left}
		}
	}
	return marks
}

// supersede withdraws what a caller could have been served, because the upstream now says something else.
func (c *Cache) supersede(q *Lookup, wait bool) {
	c.invalidate([]key{q.callerScope, q.sharedScope}, q.memory(), wait)
}

// observeStatus takes any status but 200.
func (c *Cache) observeStatus(q *Lookup, status int) {
	switch status {
	case 206, 304, 408, 412, 416, 429: // These say nothing against the response that is kept.
	case 401:
		c.refuse(q, q.credentials)
	case 301, 302, 303, 307, 308, 403, 451: // A redirect may be to a login.
		c.refuse(q, nil)
	case 410:
		c.invalidate(q.resources, q.memory(), true)
	default:
		if status < 500 {
			c.supersede(q, true)
		}
	}
}
