package gateway

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/brunt-dev/brunt/internal/backend"
)

// replicaPair is two gateways before one backend, which share a rate limit and stale responses.
type replicaPair struct {
	a, b  *rig
	down  atomic.Bool
	users int
}

func newReplicaPair(t *testing.T, redisOfA, redisOfB *backend.Server) *replicaPair {
	p := &replicaPair{a: newRig(t, ways[0]), b: newRig(t, ways[0])}
	file := p.a.upstream("breaker: false", p.a.backend(func(w http.ResponseWriter, _ *http.Request) {
		if p.down.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})) + `rate_limits: {each: {rate: 5/h, by: 'header:User'}}
routes: [{match: /, upstream: api, rate_limit: each}, {match: /stale, upstream: api, degrade: {stale: 1m}}]
`
	p.a.run(file + redisAt(redisOfA))
	p.b.run(file + redisAt(redisOfB))
	return p
}

// awaitSharing waits for a run of users who all share. On a cluster, their keys are on different nodes.
func (p *replicaPair) awaitSharing() {
	const run = 12
	inARow := 0
	p.a.eventually("they count together", func() bool {
		p.users++
		inARow++
		if p.a.allowed(4, "/", user(p.users))+p.b.allowed(4, "/", user(p.users)) != 5 {
			inARow = 0
		}
		return inARow == run
	})
	inARow = 0
	p.a.eventually("they share stale responses", func() bool {
		p.users++
		inARow++
		p.a.get("/stale", "Host: shop", user(p.users))
		p.down.Store(true)
		defer p.down.Store(false)
		// The response is written to Redis after it was sent, so the other replica may need several tries.
		for range 50 {
			if p.b.get("/stale", "Host: shop", user(p.users)).Header.Get("Brunt-Degraded") == "stale" {
				return inARow == run
			}
		}
		inARow = 0
		return false
	})
}

func TestReplicasShareThroughACluster(t *testing.T) {
	t.Parallel()
	nodes := backend.RedisCluster(t, 3)
	newReplicaPair(t, nodes[0], nodes[1]).awaitSharing()
}

func TestReplicasShareThroughASentinelAndItsFailover(t *testing.T) {
	t.Parallel()
	master := backend.For(t)(backend.Redis())
	backend.For(t)(master.Replica())
	sentinel := backend.RedisSentinel(t, "main", master)
	pair := newReplicaPair(t, sentinel, sentinel)
	pair.awaitSharing()
	master.Stop()
	pair.awaitSharing()
}
