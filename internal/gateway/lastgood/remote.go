package lastgood

import (
	"bytes"
	"context"
	"encoding/gob"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/internal/gateway/shared"
)

// backlog is how many changes may wait for Redis. Any more are dropped.
const backlog = 256

// remote writes behind the requests' backs.
type remote struct {
	store   *shared.Store
	changes chan change
	stop    context.CancelFunc
}

// change with no reply is a removal.
type change struct {
	keys  []key
	reply *Reply
}

func newRemote(store *shared.Store) *remote {
	ctx, stop := context.WithCancel(context.Background())
	r := &remote{store, make(chan change, backlog), stop}
	go func() {
		for {
			select {
			case c := <-r.changes:
				r.write(c)
			case <-ctx.Done():
				return
			}
		}
	}()
	return r
}

func (r *remote) send(c change) {
	select {
	case r.changes <- c:
	default:
	}
}

func (r *remote) name(k key) string { return r.store.Key("reply", string(k[:])) }

func (r *remote) write(c change) {
	var encoded bytes.Buffer
	if c.reply != nil && gob.NewEncoder(&encoded).Encode(c.reply) != nil {
		return
	}
	shared.Ask(r.store, func(ctx context.Context, client *redis.Client) ([]redis.Cmder, error) {
		batch := client.Pipeline()
		for _, k := range c.keys {
			if name := r.name(k); c.reply == nil {
				batch.Del(ctx, name)
			} else {
				batch.Set(ctx, name, r.store.Seal(name, encoded.Bytes()), max(time.Until(c.reply.Until), time.Millisecond))
			}
		}
		return batch.Exec(ctx)
	})
}

func (r *remote) get(k key) *Reply {
	name, reply := r.name(k), new(Reply)
	sealed, _ := shared.Ask(r.store, func(ctx context.Context, client *redis.Client) ([]byte, error) { return client.Get(ctx, name).Bytes() })
	if encoded, ok := r.store.Unseal(name, sealed); !ok || gob.NewDecoder(bytes.NewReader(encoded)).Decode(reply) != nil {
		return nil
	}
	return reply
}
