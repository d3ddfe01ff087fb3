package lastgood

import (
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/redisstore"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

func openCache(t *testing.T, url string) *Cache {
	store, err := redisstore.Open(config.Redis{URL: url, Secret: "what replicas share"}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	c := New(1<<20, store)
	t.Cleanup(store.Close)
	t.Cleanup(c.Close)
	return c
}

func run(t *testing.T, server *backend.Server, words ...any) string {
	t.Helper()
	answer, err := server.RedisCommand(words...)
	if err != nil {
		t.Fatal(words, err)
	}
	return answer
}

func awaitAnswer(t *testing.T, server *backend.Server, want string, words ...any) {
	t.Helper()
	backend.Eventually(t, "Redis says "+want, func() bool { return strings.Contains(run(t, server, words...), want) })
}

// replicated is a primary and its standby.
type replicated struct {
	primary, standby *backend.Server
	url              string
	failOver         func() // stops the primary, and has the standby promoted
}

func withSentinel(t *testing.T) replicated {
	primary := backend.For(t)(backend.Redis())
	standby := backend.For(t)(primary.Replica())
	sentinel := backend.RedisSentinel(t, "main", primary)
	return replicated{primary, standby, "redis://" + sentinel.Address, primary.Stop}
}

func inCluster(t *testing.T) replicated {
	primary := backend.RedisCluster(t, 1)[0]
	bus, err := backend.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	host, busPort, _ := net.SplitHostPort(bus)
	standby := backend.For(t)(backend.Redis("--cluster-enabled", "yes", "--cluster-port", busPort))
	_, port, _ := net.SplitHostPort(standby.Address)
	run(t, primary, "cluster", "meet", host, port, busPort)
	awaitAnswer(t, standby, "cluster_state:ok", "cluster", "info")
	run(t, standby, "cluster", "replicate", run(t, primary, "cluster", "myid"))
	awaitAnswer(t, standby, "master_link_status:up", "info", "replication")
	return replicated{primary, standby, "redis://" + primary.Address + "?addr=" + standby.Address, func() {
		primary.Stop()
		run(t, standby, "cluster", "failover", "takeover")
	}}
}

// breakReplication lets the standby catch up, and then keeps every later write from it.
func (r replicated) breakReplication(t *testing.T) {
	run(t, r.primary, "set", "last", "write")
	awaitAnswer(t, r.primary, "state=online", "info", "replication")
	backend.Eventually(t, "the standby has caught up", func() bool {
		return run(t, r.standby, "dbsize") == run(t, r.primary, "dbsize")
	})
	run(t, r.primary, "acl", "setuser", "default", "-psync", "-sync")
	run(t, r.primary, "client", "kill", "type", "replica")
}

func awaitShared(t *testing.T, from, to *Cache, target string) {
	t.Helper()
	backend.Eventually(t, target+" is shared", func() bool {
		from.keep(target)
		return to.has(target)
	})
}

func awaitSent(t *testing.T, c *Cache) {
	t.Helper()
	backend.Eventually(t, "Redis is told", func() bool { return len(c.remote.nextBatch()) == 0 })
}

func TestAFailoverRevivesNothing(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) replicated{"sentinel": withSentinel, "cluster": inCluster} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redis := start(t)
			fetcher, reader, writer := openCache(t, redis.url), openCache(t, redis.url), openCache(t, redis.url)
			awaitShared(t, fetcher, reader, "/deleted")
			underWay := fetcher.askFor("/slow")
			redis.breakReplication(t)
			writer.Invalidate([]Resource{{Target: "/deleted"}, {Target: "/slow"}}, time.Minute)
			awaitSent(t, writer)
			writer.Close() // Nobody is left who could repeat the invalidation.

			redis.failOver()
			awaitShared(t, fetcher, reader, "/other")
			slow := fetcher.Consider(underWay, headOf(), time.Now())
			fetcher.Keep(slow)
			fetcher.remote.write(change{[]key{slow.under}, slow})
			for _, target := range []string{"/deleted", "/slow"} {
				if fetcher.has(target) || reader.has(target) {
					t.Errorf("%s was served after the failover", target)
				}
			}
			awaitShared(t, fetcher, reader, "/deleted")
		})
	}
}

func TestWhatWasToldToAReplacedPrimaryIsRepeated(t *testing.T) {
	t.Parallel()
	redis := withSentinel(t)
	late := openCache(t, redis.url)
	backend.Eventually(t, "the primary is known", func() bool { return len(late.remote.store.Primaries()) == 1 })
	redis.breakReplication(t)
	// One replica of the gateway already uses the new primary, while the other still writes to the old one.
	run(t, redis.standby, "replicaof", "no", "one")
	early := openCache(t, "redis://"+redis.standby.Address)
	awaitShared(t, early, early, "/deleted")
	late.Invalidate([]Resource{{Target: "/deleted"}}, time.Minute)
	late.Consider(late.askFor("/page", "Cookie", "ann"), &message.Head{Status: 403}, time.Now())
	awaitSent(t, late)

	// The sentinel is pointed at the new primary, as its own failover would do.
	sentinel := &backend.Server{Address: strings.TrimPrefix(redis.url, "redis://")}
	host, port, _ := net.SplitHostPort(redis.standby.Address)
	run(t, sentinel, "sentinel", "remove", "main")
	run(t, sentinel, "sentinel", "monitor", "main", host, port, 1)
	redis.primary.Stop()
	backend.Eventually(t, "the change is noticed", func() bool {
		return slices.Equal(late.remote.store.Primaries(), early.remote.store.Primaries())
	})
	awaitAnswer(t, redis.standby, late.remote.replica, "hkeys", late.remote.scopeName(everything))
	awaitSent(t, late)
	if early.has("/deleted") {
		t.Error("the withdrawn response was served")
	}
	backend.Eventually(t, "a public response is served", func() bool {
		early.Keep(early.Consider(early.askFor("/page"), headOf("Cache-Control", "public"), time.Now()))
		return early.Find(early.askFor("/page", "Cookie", "bob"), time.Now()) != nil
	})
	if early.Find(early.askFor("/page", "Cookie", "ann"), time.Now()) != nil {
		t.Error("it was served to the caller who was refused")
	}
}

func TestNothingIsServedIfAFailoverCouldNotBeDetected(t *testing.T) {
	t.Parallel()
	server := backend.For(t)(backend.Redis())
	c := openCache(t, "redis://"+server.Address)
	awaitShared(t, c, c, "/")
	run(t, server, "acl", "setuser", "default", "-info")
	if c.has("/") {
		t.Error("it was served")
	}
}
