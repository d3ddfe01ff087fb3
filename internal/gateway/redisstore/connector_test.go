package redisstore

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/gateway/config"
)

func open(t *testing.T, url string) *Store {
	store, err := Open(config.Redis{URL: url, Secret: "what replicas share"}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(store.Close)
	return store
}

func run(t *testing.T, server *backend.Server, words ...any) string {
	t.Helper()
	answer, err := server.RedisCommand(words...)
	if err != nil {
		t.Fatal(words, err)
	}
	return answer
}

var appendScript = redis.NewScript(`return redis.call('APPEND', KEYS[1], 'c')`)

// awaitEveryKindOfCall waits until a pipeline, a transaction, a script and a command all work, on keys in many slots.
func awaitEveryKindOfCall(t *testing.T, store *Store) {
	t.Helper()
	for i := range 12 {
		key := store.Key("test", fmt.Sprint(i))
		backend.Eventually(t, "each kind of call works", func() bool {
			got, _ := Ask(store, func(ctx context.Context, client redis.Cmdable) (string, error) {
				batch := client.Pipeline()
				batch.Eval(ctx, `return redis.call('SET', KEYS[1], 'a')`, []string{key})
				batch.Set(ctx, key+" in another slot", "", time.Minute)
				if _, err := batch.Exec(ctx); err != nil {
					return "", err
				}
				transaction := client.TxPipeline()
				transaction.Append(ctx, key, "b")
				if _, err := transaction.Exec(ctx); err != nil {
					return "", err
				}
				if err := appendScript.Run(ctx, client, []string{key}).Err(); err != nil {
					return "", err
				}
				return client.Get(ctx, key).Result()
			})
			return got == "abc"
		})
	}
}

func TestACluster(t *testing.T) {
	t.Parallel()
	nodes := backend.RedisCluster(t, 3)
	down, _ := backend.FreeAddress()
	for _, node := range nodes {
		run(t, node, "acl", "setuser", "ann", "on", ">sesame", "~*", "+@all", "-@dangerous")
	}
	for name, url := range map[string]string{
		"one node":                    "redis://" + nodes[0].Address,
		"a database number":           "redis://" + nodes[1].Address + "/1",
		"the first node is down":      "redis://" + down + "?addr=" + nodes[2].Address,
		"a user who may not run INFO": "redis://ann:sesame@" + nodes[0].Address,
	} {
		t.Run(name, func(t *testing.T) { awaitEveryKindOfCall(t, open(t, url)) })
	}
	for _, node := range nodes {
		if run(t, node, "dbsize") == "0" {
			t.Errorf("%s got no key", node.Address)
		}
	}
}

func TestAClusterThatIsDownAtTheStart(t *testing.T) {
	t.Parallel()
	nodes := backend.RedisCluster(t, 2)
	nodes[0].Stop()
	store := open(t, "redis://"+nodes[0].Address)
	_, err := Ask(store, func(ctx context.Context, client redis.Cmdable) (string, error) {
		return client.Ping(ctx).Result()
	})
	if err == nil {
		t.Error("it answered")
	}
	if err := nodes[0].Start(); err != nil {
		t.Fatal(err)
	}
	awaitEveryKindOfCall(t, store)
}

func TestSentinelsThroughAFailover(t *testing.T) {
	t.Parallel()
	master := backend.For(t)(backend.Redis())
	replica := backend.For(t)(master.Replica())
	sentinel := backend.RedisSentinel(t, "main", master)
	for _, server := range []*backend.Server{master, replica} {
		run(t, server, "acl", "setuser", "ann", "on", ">sesame", "~*", "+@all")
	}
	down, _ := backend.FreeAddress()
	stores := []*Store{
		open(t, "redis://"+sentinel.Address),
		open(t, "redis://:not-needed-by-the-sentinel@"+sentinel.Address+"?master_name=main"),
		open(t, "redis://"+down+"/1?master_name=main&username=ann&password=sesame&addr="+sentinel.Address),
	}
	for _, store := range stores {
		awaitEveryKindOfCall(t, store)
	}
	master.Stop()
	for _, store := range stores {
		awaitEveryKindOfCall(t, store)
	}
	if role := run(t, replica, "role"); !strings.HasPrefix(role, "[master") {
		t.Errorf("the replica's role is %s", role)
	}

	host, port, _ := net.SplitHostPort(backend.For(t)(backend.Redis()).Address)
	run(t, sentinel, "sentinel", "monitor", "other", host, port, 1)
	servers, _ := config.ParseRedisURL("redis://" + sentinel.Address)
	if _, err := discover(t.Context(), servers); err == nil || !strings.Contains(err.Error(), "master_name") {
		t.Errorf("with two masters and no name: %v", err)
	}
}
