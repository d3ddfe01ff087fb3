package redisguard

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/kit/pool"
)

func adminOf(t *testing.T, server *backend.Server) *redis.Client {
	admin := redis.NewClient(&redis.Options{Addr: server.Address})
	t.Cleanup(func() { admin.Close() })
	return admin
}

func TestPipelinesAreCountedAndTheirConnectionsPinged(t *testing.T) {
	c, server := start(t, Options{Options: pool.Options{CheckEvery: time.Hour}})
	ctx, admin := t.Context(), adminOf(t, server)
	var blocked sync.WaitGroup
	for range 4 {
		blocked.Go(func() {
			c.Pipelined(ctx, func(p redis.Pipeliner) error { return p.BLPop(ctx, time.Minute, "jobs").Err() })
		})
	}
	for range 3 {
		blocked.Go(func() { c.BLPop(ctx, time.Minute, "jobs") })
	}
	backend.Eventually(t, "all were blocked", func() bool {
		return strings.Contains(admin.Info(ctx, "clients").Val(), "blocked_clients:7")
	})
	if s := c.Guarded(); s.InUse != 7 || s.Size != 14 {
		t.Errorf("%+v", s)
	}
	admin.RPush(ctx, "jobs", strings.Split("1234567", ""))
	blocked.Wait()
	backend.Eventually(t, "each was pinged", func() bool {
		c.checkIdle(ctx)
		return strings.Count(admin.ClientList(ctx).Val(), "cmd=ping") == 7
	})
	if s := c.Guarded(); s.InUse != 0 || s.Idle != 7 || s.Dead != 0 {
		t.Errorf("%+v", s)
	}
}

func TestAServerThatIsSlowOrDropsAConnectionIsNotDown(t *testing.T) {
	t.Parallel()
	started := backend.For(t)
	near, far := started(backend.Redis()), started(backend.Redis())
	topology := Topology{Fallback: "us", FallbackWrites: true, HealthEvery: time.Hour, Regions: map[string][]Shard{
		"eu": {{Primary: near.Address}},
		"us": {{Primary: far.Address}},
	}}
	o := Options{Options: pool.Options{CheckTimeout: 20 * time.Millisecond, CheckEvery: time.Hour}}
	router, err := NewRouter(topology, &redis.Options{ReadTimeout: time.Minute}, o)
	if err != nil {
		t.Fatal(err)
	}
	defer router.Close()
	ctx, admin, eu := t.Context(), adminOf(t, near), router.Region("eu")
	c := eu.shards[0].primary
	wantNear := func(when string) {
		if eu.Reader("a") != c || eu.Writer("a") != c {
			t.Errorf("%s, calls went to another region", when)
		}
	}
	backend.Eventually(t, "it had a connection", func() bool { return c.Guarded().Idle > 0 })

	admin.ClientPause(ctx, 300*time.Millisecond)
	c.checkIdle(ctx)
	if s := c.Guarded(); s.Dead != 0 || s.Idle == 0 {
		t.Errorf("after a slow ping: %+v", s)
	}
	admin.ClientPause(ctx, 300*time.Millisecond)
	c.examine(ctx, func() { wantNear("while it was slow") })

	lost := make(chan error)
	go func() { lost <- c.BLPop(ctx, time.Minute, "jobs").Err() }()
	backend.Eventually(t, "it blocked", func() bool {
		return strings.Contains(admin.Info(ctx, "clients").Val(), "blocked_clients:1")
	})
	admin.ClientKillByFilter(ctx, "type", "normal")
	if err := <-lost; !lostConnection(err) {
		t.Fatal(err)
	}
	wantNear("after a lost connection")
}

func TestAReplicaThatNeverHadTheDataIsNotRead(t *testing.T) {
	t.Parallel()
	started := backend.For(t)
	primary := started(backend.Redis())
	primary.Stop()
	replica := started(primary.Replica())
	shards := []Shard{{Primary: primary.Address, Replicas: []string{replica.Address}}}
	o := Options{Options: pool.Options{CheckTimeout: time.Minute}}
	router, err := NewRouter(Topology{Regions: map[string][]Shard{"eu": shards}}, nil, o)
	if err != nil {
		t.Fatal(err)
	}
	defer router.Close()
	if err := router.Region("eu").Reader("a").Get(t.Context(), "a").Err(); err == redis.Nil {
		t.Error("an empty replica said that the key does not exist")
	}
}
