package redisguard

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// maxCheck bounds a check by a client that has no ReadTimeout.
const maxCheck = 30 * time.Second

// checkIdle pings the idle connections of the main pool and of the one for pipelines. A ping has as long as any
// other command, so a server that is merely slow loses no connection.
func (c *Client) checkIdle(ctx context.Context) {
	stats := c.PoolStats()
	var checking sync.WaitGroup
	pingAll := func(idle uint32, send func(context.Context, *redis.Cmd) error) {
		together := newRendezvous(int(idle))
		for range idle {
			checking.Go(func() {
				pinging, cancel := context.WithTimeout(ctx, maxCheck)
				defer cancel()
				err := send(pinging, redis.NewCmd(pinging, "ping", together))
				if err != nil && !isAnswer(err) && ctx.Err() == nil {
					c.guard.FoundDead()
				}
			})
		}
	}
	pingAll(stats.IdleConns, func(ctx context.Context, ping *redis.Cmd) error { return c.Process(ctx, ping) })
	pingAll(pipelineStats(stats).IdleConns, func(ctx context.Context, ping *redis.Cmd) error {
		_, err := c.Pipelined(ctx, func(p redis.Pipeliner) error { return p.Process(ctx, ping) })
		return err
	})

	// Close waits for this function, and only then closes the connections, which ends any ping that has no answer.
	done := make(chan struct{})
	go func() {
		checking.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// rendezvous is a ping's argument that makes several pings take a connection each. go-redis encodes an argument
// while it holds the connection, and this one waits there for the others. Without it, a connection that had
// answered one ping would be lent for the next.
type rendezvous struct {
	missing  atomic.Int64
	complete chan struct{}
}

// maxRendezvous is how long a ping waits for others, whose connections callers may just have taken.
const maxRendezvous = 50 * time.Millisecond

func newRendezvous(pings int) *rendezvous {
	r := &rendezvous{complete: make(chan struct{})}
	r.missing.Store(int64(pings))
	return r
}

// MarshalBinary implements encoding.BinaryMarshaler.
func (r *rendezvous) MarshalBinary() ([]byte, error) {
	if r.missing.Add(-1) == 0 {
		close(r.complete)
	}
	select {
	case <-r.complete:
	case <-time.After(maxRendezvous):
	}
	return []byte("idle"), nil
}
