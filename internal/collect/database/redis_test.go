package database_test

import (
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/collect/redis"
	"github.com/brunt-dev/brunt/internal/evidence"
)

func TestRedisCommands(t *testing.T) {
	t.Parallel()
	running := backend.For(t)(backend.Redis("--requirepass", "open-sesame", "--slowlog-log-slower-than", "100"))
	client := goredis.NewClient(&goredis.Options{Addr: running.Address, Password: "open-sesame"})
	defer client.Close()
	if err := client.Eval(t.Context(), "for i = 1, 20000 do redis.call('SET', 'k' .. i, i) end return 0", nil).Err(); err != nil {
		t.Fatal(err)
	}
	server, err := redis.New("redis://:open-sesame@" + running.Address + "/3")
	source := connect(t, server, err)
	defer repeat(t, 1, func() error { return client.Keys(t.Context(), privateValue+"*").Err() })()

	seen := watchUntil(t, source, "a slow command", func(d *evidence.Database) bool {
		return len(d.Statements) > 0 && d.Statements[0].LongestSeconds > 0
	})
	if keys := seen.Statements[0]; len(seen.Statements) != 1 || keys.Text != "KEYS" || keys.Calls == 0 ||
		keys.Busy == 0 || seen.Cores == 0 {
		t.Errorf("it saw %s", asJSON(seen))
	}
	if strings.Contains(asJSON(seen), privateValue) {
		t.Errorf("a key was kept: %s", asJSON(seen))
	}
}
