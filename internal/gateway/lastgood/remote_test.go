package lastgood

import (
	"log/slog"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/shared"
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

func TestAVariantFromRedisCanBeReachedForAllItsLife(t *testing.T) {
	address := backend.For(t)(backend.Redis()).Address
	store, err := shared.Open(config.Redis{URL: "redis://" + address, Secret: "what replicas share"}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	first, second := New(1<<20, store), New(1<<20, store)
	defer first.Close()
	defer second.Close()
	french, german := askFor("/", "Accept-Language", "fr"), askFor("/", "Accept-Language", "de")
	var long, short *Reply
	backend.Eventually(t, "the other replica finds it, by way of the later reply", func() bool {
		long = first.Consider(french, headOf("Vary", "Accept-Language"), time.Now())
		short = first.Consider(german, headOf("Vary", "Accept-Language", "Cache-Control", "s-maxage=30"), time.Now())
		first.remote.write(change{[]key{long.Variant}, long})
		first.remote.write(change{[]key{short.under}, short})
		return second.Find(french, time.Now()) != nil
	})
	if leader, _ := second.local.GetEntryQuietly(short.under); leader.ExpiresAfter() <= 30*time.Second {
		t.Errorf("the way to it lasts %v of its %v", leader.ExpiresAfter(), time.Until(long.Until))
	}
}
