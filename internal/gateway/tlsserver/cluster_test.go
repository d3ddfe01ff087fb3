package tlsserver

import (
	"log/slog"
	"maps"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/redisstore"
)

func TestReplicasAgreeOnTicketKeysInACluster(t *testing.T) {
	var rings []*Keyring
	now := time.Now()
	for _, node := range backend.RedisCluster(t, 3) {
		settings := config.Redis{URL: "redis://" + node.Address, Secret: "what replicas share"}
		store, err := redisstore.Open(settings, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(store.Close)
		ring := NewKeyring(config.Tickets{Redis: true, Rotate: time.Hour}, store)
		backend.Eventually(t, "it syncs", func() bool { return ring.Sync(now) == nil })
		rings = append(rings, ring)
	}
	for i, ring := range rings {
		if len(ring.agreed) != 3 || !maps.Equal(ring.agreed, rings[0].agreed) {
			t.Errorf("replica %d has other keys than the first", i)
		}
	}
}
