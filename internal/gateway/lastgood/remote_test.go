package lastgood

import (
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/internal/backend"
)

func TestChangesPastTheBacklogAreDroppedWithoutWaiting(t *testing.T) {
	stalled := &remote{changes: make(chan change, backlog)}
	for i := range backlog + 1 {
		stalled.send(change{keys: make([]key, i)})
	}
	close(stalled.changes)
	kept := 0
	for c := range stalled.changes {
		if len(c.keys) != kept {
			t.Fatalf("change %d is in place %d", len(c.keys), kept)
		}
		kept++
	}
	if kept != 256 {
		t.Errorf("%d were kept", kept)
	}
}

// replicas returns two caches that share a Redis.
func replicas(t *testing.T) (first, second *Cache, server *backend.Server) {
	server = backend.For(t)(backend.Redis())
	url := "redis://" + server.Address
	return openCache(t, url), openCache(t, url), server
}

func (c *Cache) keep(target string) { c.Keep(c.Consider(c.askFor(target), headOf(), time.Now())) }

func (c *Cache) has(target string) bool { return c.Find(c.askFor(target), time.Now()) != nil }

func TestAVariantFromRedisCanBeReachedForAllItsLife(t *testing.T) {
	first, second, server := replicas(t)
	awaitShared(t, first, second, "/other")
	french, german := first.askFor("/", "Accept-Language", "fr"), first.askFor("/", "Accept-Language", "de")
	var long, short *Response
	backend.Eventually(t, "the other replica finds it, by way of the later response", func() bool {
		long = first.Consider(french, headOf("Vary", "Accept-Language", "Cache-Control", "public"), time.Now())
		brief := headOf("Vary", "Accept-Language", "Cache-Control", "public, s-maxage=9")
		short = first.Consider(german, brief, time.Now())
		first.remote.write(change{[]key{long.under, long.Variant}, long})
		first.remote.write(change{[]key{short.under, short.Variant}, short})
		return second.Find(french, time.Now()) != nil
	})
	if leader, _ := second.local.GetEntryQuietly(short.under); leader.ExpiresAfter() <= 9*time.Second {
		t.Errorf("in memory, the way to it lasts %v of its %v", leader.ExpiresAfter(), time.Until(long.Until))
	}
	client := redis.NewClient(&redis.Options{Addr: server.Address})
	defer client.Close()
	if life := client.PTTL(t.Context(), first.remote.responseName(short.under)).Val(); life <= 9*time.Second {
		t.Errorf("in Redis, the way to it lasts %v of its %v", life, time.Until(long.Until))
	}
}

func TestAnInvalidationOutlastsAnOutageOfRedis(t *testing.T) {
	first, second, server := replicas(t)
	first.keep("/deleted")
	backend.Eventually(t, "it is kept", func() bool { return first.has("/deleted") })
	server.Stop()
	second.Invalidate([]Resource{{Target: "/deleted"}}, time.Minute)
	if first.has("/deleted") {
		t.Error("it was served while Redis was down")
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	backend.Eventually(t, "Redis is told", func() bool { return len(second.remote.nextBatch()) == 0 })
	backend.Eventually(t, "other responses are served again", func() bool {
		first.keep("/other")
		return first.has("/other")
	})
	if first.has("/deleted") {
		t.Error("it was served once Redis was back")
	}
}

func TestTooManyInvalidationsBecomeOneOfEverything(t *testing.T) {
	stalled := &remote{unsent: map[key]invalidation{}}
	for i := range maxUnsent + 1 {
		stalled.invalidate([]key{hash(nil, strconv.Itoa(i))}, time.Duration(maxUnsent-i), false)
	}
	if all := stalled.unsent[everything]; len(stalled.unsent) != 2 || all.remember != maxUnsent {
		t.Errorf("%d are waiting, and the one of everything is %v", len(stalled.unsent), all)
	}
}

func TestALostInvalidationRevivesNothing(t *testing.T) {
	first, second, server := replicas(t)
	awaitShared(t, first, second, "/other")
	old := first.Consider(first.askFor("/deleted"), headOf(), time.Now())
	old.At = old.At.Add(-2 * writtenWithin)
	backend.Eventually(t, "it is kept", func() bool {
		first.remote.write(change{[]key{old.under}, old})
		return second.has("/deleted")
	})
	deleted := []Resource{{Target: "/deleted"}}
	second.Invalidate(deleted, time.Minute)
	backend.Eventually(t, "Redis is told", func() bool { return len(second.remote.nextBatch()) == 0 })

	// This is what the restart of one node does to a cluster, where the response is on another.
	if _, err := server.RedisCommand("del", second.remote.scopeName(resourceScopes(deleted)[0])); err != nil {
		t.Fatal(err)
	}
	if second.has("/deleted") {
		t.Error("it was served with no record of its path")
	}
	backend.Eventually(t, "a later response for the path is served", func() bool {
		first.keep("/deleted?again")
		return second.has("/deleted?again")
	})
	if second.has("/deleted") {
		t.Error("it was served by a record that a later response made")
	}
}
