package redisguard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/kit/pool"
)

func start(t *testing.T, o Options) (*Client, *backend.Server) {
	t.Parallel()
	server := backend.For(t)(backend.Redis())
	c := Open(&redis.Options{Addr: server.Address, PoolSize: 10}, o)
	t.Cleanup(func() { c.Close() })
	return c, server
}

// gets is how many the server has had.
func gets(t *testing.T, c *Client) (n int) {
	_, after, _ := strings.Cut(c.Info(t.Context(), "commandstats").Val(), "cmdstat_get:calls=")
	fmt.Sscanf(after, "%d", &n)
	return n
}

func TestLowPriorityAndDeadlines(t *testing.T) {
	c, _ := start(t, Options{})
	ctx, low := t.Context(), pool.LowPriority(t.Context())
	var blocked sync.WaitGroup
	for range 9 {
		blocked.Go(func() { c.BLPop(ctx, time.Minute, "jobs") })
	}
	backend.Eventually(t, "nine were in use", func() bool { return c.Guarded().InUse == 9 })
	_, piped := c.Pipelined(low, func(p redis.Pipeliner) error { return p.Get(low, "a").Err() })
	if err := c.Get(low, "a").Err(); !errors.Is(err, pool.ErrBusy) || !errors.Is(piped, pool.ErrBusy) {
		t.Error(err, piped)
	}
	c.RPush(ctx, "jobs", strings.Split("123456789", ""))
	blocked.Wait()
	if err, s := c.Get(low, "a").Err(), c.Guarded(); err != redis.Nil || s.Refused != 2 || s.Borrows < 11 ||
		s.Held == 0 {
		t.Errorf("%v, %+v", err, s)
	}
	soon, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	if err := c.BLPop(soon, 30*time.Second, "jobs").Err(); err == nil || err == redis.Nil {
		t.Error("past its deadline:", err)
	}
}

func TestOnlyAReadIsSentAgain(t *testing.T) {
	c, server := start(t, Options{})
	ctx, admin := t.Context(), redis.NewClient(&redis.Options{Addr: server.Address})
	defer admin.Close()
	failed := make(chan error)
	go func() { failed <- c.BLPop(ctx, time.Minute, "jobs").Err() }()
	backend.Eventually(t, "it blocked", func() bool { return strings.Contains(admin.Info(ctx, "clients").Val(), "blocked_clients:1") })
	admin.ClientKillByFilter(ctx, "type", "normal")
	if !lostConnection(<-failed) {
		t.Error("a write was tried again")
	}
	tries := 0
	err := hook{c, true}.ProcessHook(func(ctx context.Context, cmd redis.Cmder) error {
		tries++
		if tries == 1 {
			return io.EOF
		}
		return nil
	})(ctx, redis.NewStringCmd(ctx, "get", "a"))
	if err != nil || tries != 2 {
		t.Error(err, tries)
	}
}

func TestARestart(t *testing.T) {
	c, server := start(t, Options{Options: pool.Options{CheckEvery: 10 * time.Millisecond}})
	c.Set(t.Context(), "a", 1, 0)
	backend.Eventually(t, "an idle connection was checked", func() bool {
		time.Sleep(30 * time.Millisecond)
		_, after, _ := strings.Cut(c.Info(t.Context(), "commandstats").Val(), "cmdstat_ping:calls=")
		return after != "" && !strings.HasPrefix(after, "1,")
	})
	server.Stop()
	if c.Set(t.Context(), "a", 1, 0).Err() == nil || server.Start() != nil {
		t.Fatal("it did not restart")
	}
	backend.Eventually(t, "it recovered", func() bool { return c.Set(t.Context(), "a", 1, 0).Err() == nil })
}

func TestAHotKeyIsLoadedOnce(t *testing.T) {
	c, _ := start(t, Options{Hot: 3, LocalTTL: time.Hour})
	ctx := t.Context()
	c.Set(ctx, "hot", "old", 0)
	ask := func(key, want string, wantErr error) {
		var all sync.WaitGroup
		for range 300 {
			all.Go(func() {
				if value, err := c.GetCached(ctx, key); value != want || err != wantErr {
					t.Errorf("%s is %q, %v", key, value, err)
				}
			})
		}
		all.Wait()
	}
	ask("hot", "old", nil)
	c.MSet(ctx, "other", 1, "hot", "new")
	ask("hot", "new", nil)
	ask("absent", "", redis.Nil)
	// A key is cold until it has been asked three times in a second.
	if n := gets(t, c); n < 7 || n > 20 {
		t.Errorf("%d of 900 reached Redis", n)
	}
	before := gets(t, c)
	for i := range 50 {
		c.GetCached(ctx, fmt.Sprint("cold", i%25))
	}
	if n := gets(t, c) - before; n != 50 {
		t.Errorf("%d of 50 cold reads reached Redis", n)
	}
}

func TestAnothersWriteIsSeenInTime(t *testing.T) {
	c, server := start(t, Options{Hot: 1, LocalTTL: 50 * time.Millisecond})
	other := redis.NewClient(&redis.Options{Addr: server.Address})
	defer other.Close()
	c.GetCached(t.Context(), "a")
	other.Set(t.Context(), "a", "new", 0)
	time.Sleep(50 * time.Millisecond)
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	c.GetCached(gone, "a") // its load goes on for the next
	if value, err := c.GetCached(t.Context(), "a"); value != "new" {
		t.Error(value, err)
	}
	backend.Eventually(t, "a key was reported", func() bool { c.Get(t.Context(), "a"); return len(c.HotKeys()) == 1 })
}

func TestHotKeysAmongMillions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, random := newHotKeys(0), rand.New(rand.NewPCG(1, 1))
		for range 200_000 {
			key := fmt.Sprint("user:", random.Uint32())
			switch percentile := random.IntN(100); {
			case percentile < 3:
				key = "session:s3cr3t"
			case percentile < 13:
				key = "banner:7"
			}
			h.count(key)
			if len(h.counts) > counters {
				t.Fatal("it grew")
			}
		}
		time.Sleep(time.Second)
		if keys := h.hottest(); len(keys) != 2 || keys[0].Key != "banner:7" || keys[0].Share < 0.09 ||
			keys[0].Share > 0.103 || keys[1].Key != "session:…" {
			t.Error(keys)
		}
		time.Sleep(time.Second)
		if h.hottest() != nil || h.count("banner:7") {
			t.Error("it stayed hot")
		}
	})
}

func TestNoSecretIsShown(t *testing.T) {
	for key, want := range map[string]string{"rate:9f86d081884c7d659a2f:hits": "rate:…:hits", "user:ada@example.com": "user:…", "API_KEY/abc": "API_KEY/…", "leaderboard_of_the_week:3": "leaderboard_of_the_week:3"} {
		if got := shown(key); got != want {
			t.Errorf("%s is shown as %s", key, got)
		}
	}
	if key, has := keyOf(redis.NewCmd(t.Context(), "auth", "hunter2")); has {
		t.Error(key)
	}
}

func TestRandomTokensAreLeftOutAndWordsStay(t *testing.T) {
	for _, key := range []string{"user:1234567", "{eu}:userProfile:v2", "page/products/42", "GET /top-ten.json"} {
		if got := shown(key); got != key {
			t.Errorf("%s is shown as %s", key, got)
		}
	}
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	random := rand.New(rand.NewPCG(3, 3))
	for _, alphabet := range []string{letters, letters + "+/", letters + "-_", "0123456789abcdef"} {
		for range 300 {
			token := make([]byte, 16+random.IntN(30))
			for i := range token {
				token[i] = alphabet[random.IntN(len(alphabet))]
			}
			if got := shown("cart:" + string(token)); len(got) > len("cart:…")+len(token)/2 {
				t.Errorf("%s is shown as %s", token, got)
			}
		}
	}
}
