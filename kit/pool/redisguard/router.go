package redisguard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// Shard is a primary and its replicas, by address.
type Shard struct {
	// Name places it among its region's shards, so keep that when its servers change; by default Primary.
	Name     string
	Primary  string
	Replicas []string
}

// Topology says which servers there are.
type Topology struct {
	// Regions has each one's shards. Adding a shard to n moves 1 ÷ (n+1) of a region's keys, all to the new one.
	Regions map[string][]Shard
	// Fallback is the region for any name that is not in Regions, and for reads when a
	// key's shard is down. With only one region, it is that one.
	Fallback string
	// FallbackWrites sends writes there too when a key's primary is down. That suits a
	// cache: what is written there does not come back.
	FallbackWrites bool
	// HealthEvery is how often each server is asked how it is; by default 1 s. A failure to connect counts at once.
	HealthEvery time.Duration
}

// Router is safe for concurrent use. It promotes no replica.
type Router struct {
	regions  map[string]*Region
	fallback *Region
	clients  []*Client
	stop     context.CancelFunc
	watching sync.WaitGroup
}

// Region is some of a Router's shards.
type Region struct {
	shards         []*shard
	fallback       *Region // nil for the fallback itself
	fallbackWrites bool
}

type shard struct {
	seed     uint64
	primary  *Client
	replicas []*Client
	turn     atomic.Uint32
}

// NewRouter opens a Client for each server, with settings (which may be nil) but for the address.
// It returns once each has been asked how it is, or CheckTimeout has passed. A server that is down is no error.
func NewRouter(t Topology, settings *redis.Options, o Options) (*Router, error) {
	if err := t.check(); err != nil {
		return nil, fmt.Errorf("redisguard: %w", err)
	}
	r := &Router{regions: map[string]*Region{}}
	for name, shards := range t.Regions {
		region := &Region{fallbackWrites: t.FallbackWrites}
		for _, s := range shards {
			cache, first := newCache(o), len(r.clients)
			for _, address := range append([]string{s.Primary}, s.Replicas...) {
				own, named := *cmp.Or(settings, new(redis.Options)), o
				own.Addr, own.DialerRetries, named.Name = address, cmp.Or(own.DialerRetries, 1), strings.Join([]string{cmp.Or(o.Name, defaultName), name, address}, " ")
				r.clients = append(r.clients, open(own, named, cache))
				r.clients[len(r.clients)-1].primary = r.clients[first]
			}
			region.shards = append(region.shards, &shard{
				seed:     hash(cmp.Or(s.Name, s.Primary)),
				primary:  r.clients[first],
				replicas: slices.Clone(r.clients[first+1:]),
			})
		}
		r.regions[name] = region
		if name == t.Fallback || len(t.Regions) == 1 {
			r.fallback = region
		}
	}
	for _, region := range r.regions {
		if region != r.fallback {
			region.fallback = r.fallback
		}
	}
	r.watch(cmp.Or(max(t.HealthEvery, 0), time.Second))
	return r, nil
}

func (t Topology) check() error {
	needsFallback := len(t.Regions) > 1 || t.Fallback != ""
	if len(t.Regions) == 0 || t.Regions[t.Fallback] == nil && needsFallback {
		return errors.New("there must be a region, and of several, Fallback must name one")
	}
	for name, shards := range t.Regions {
		seen := map[string]bool{}
		for _, s := range shards {
			if seen[cmp.Or(s.Name, s.Primary)] || s.Primary == "" || slices.Contains(s.Replicas, "") {
				return fmt.Errorf("in the region %q, a shard lacks an address, or two have one name", name)
			}
			seen[cmp.Or(s.Name, s.Primary)] = true
		}
		if len(shards) == 0 {
			return fmt.Errorf("the region %q has no shard", name)
		}
	}
	return nil
}

// Close closes all the clients. Don't close one by itself.
func (r *Router) Close() (err error) {
	r.stop()
	for _, c := range r.clients {
		err = errors.Join(err, c.Close())
	}
	r.watching.Wait() // last, since closing a client is what ends a health check that gets no answer
	return err
}

// Region is the one of that name, or the fallback.
func (r *Router) Region(name string) *Region { return cmp.Or(r.regions[name], r.fallback) }

// Writer is the primary of the key's shard. Keys with the same text between { and } share a shard.
// Read from it too what must be fresh.
func (r *Region) Writer(key string) *Client {
	primary := r.shardOf(key).primary
	if r.fallbackWrites && r.fallback != nil && primary.health.Load() == down {
		return r.fallback.Writer(key)
	}
	return primary
}

// Reader is the healthy replicas of the key's shard in turn. Failing that, it is the first that there is of a
// healthy primary, a slow replica, a slow primary, a replica that has lost the primary, and the fallback's Reader.
// A replica's data may be stale.
func (r *Region) Reader(key string) *Client {
	s := r.shardOf(key)
	for _, health := range [...]int32{well, slow, detached} {
		if c := s.replica(health); c != nil {
			return c
		}
		if s.primary.health.Load() == health {
			return s.primary
		}
	}
	if r.fallback != nil {
		return r.fallback.Reader(key)
	}
	return s.primary
}

func (s *shard) replica(health int32) *Client {
	for range s.replicas {
		if c := s.replicas[s.turn.Add(1)%uint32(len(s.replicas))]; c.health.Load() == health {
			return c
		}
	}
	// Other callers may have taken all the turns of those that would do.
	if i := slices.IndexFunc(s.replicas, func(c *Client) bool { return c.health.Load() == health }); i >= 0 {
		return s.replicas[i]
	}
	return nil
}

// shardOf is by rendezvous hashing. Where users' keys are depends on it, so it must never change.
func (r *Region) shardOf(key string) *shard {
	if _, after, opened := strings.Cut(key, "{"); opened {
		if tag, _, closed := strings.Cut(after, "}"); closed && tag != "" {
			key = tag
		}
	}
	sum := hash(key)
	return slices.MaxFunc(r.shards, func(a, b *shard) int { return cmp.Compare(mix(sum^a.seed), mix(sum^b.seed)) })
}

// hash is FNV-1a, mixed.
func hash(text string) uint64 {
	sum := uint64(14695981039346656037)
	for i := range len(text) {
		sum = (sum ^ uint64(text[i])) * 1099511628211
	}
	return mix(sum)
}

// mix is the last step of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
