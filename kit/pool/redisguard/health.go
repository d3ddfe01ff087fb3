package redisguard

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A server's health. One that has not been asked yet is taken to be well.
const (
	well int32 = iota
	// slow is a server that has taken longer than CheckTimeout to say how it is.
	slow
	// detached is a replica that has lost its primary, so its data may be old.
	detached
	down
)

// watch starts the health checks, and returns once each server has answered one or is late.
func (r *Router) watch(every time.Duration) {
	ctx, stop := context.WithCancel(context.Background())
	r.stop = stop
	var first sync.WaitGroup
	for _, c := range r.clients {
		first.Add(1)
		judged := sync.OnceFunc(first.Done)
		r.watching.Go(func() {
			ticker := time.NewTicker(every)
			defer ticker.Stop()
			for {
				c.examine(ctx, judged)
				select {
				case <-ticker.C:
				case <-c.recheck:
				case <-ctx.Done():
					return
				}
			}
		})
	}
	first.Wait()
}

// examine sets the server's health. It calls judged when it has done so, which for a slow server is twice.
func (c *Client) examine(ctx context.Context, judged func()) {
	defer judged()
	answer := make(chan int32, 1)
	go func() { answer <- c.askHealth(ctx) }()
	select {
	case health := <-answer:
		c.health.Store(health)
	case <-time.After(c.guard.Options.CheckTimeout):
		c.health.CompareAndSwap(well, slow)
		judged()
		health := <-answer
		if health == well {
			health = slow
		}
		c.health.Store(health)
	}
}

// askHealth waits as long as any other command would.
func (c *Client) askHealth(ctx context.Context) int32 {
	ctx, cancel := context.WithTimeout(ctx, maxCheck)
	defer cancel()
	used, size := c.usage()
	info, err := c.Info(ctx, "replication", "persistence").Result()
	if isAnswer(err) { // before Redis 7 it takes one section
		info, err = c.Info(ctx, "replication").Result()
	}
	if isAnswer(err) { // an access list may forbid it
		err = c.Ping(ctx).Err()
	}
	neverSynced := strings.Contains(info, "master_link_down_since_seconds:-1")
	switch {
	case err != nil && used >= size: // we may never have had a connection
		return c.health.Load()
	case err != nil || neverSynced || strings.Contains(info, "\nloading:1"):
		return down
	case strings.Contains(info, "master_link_status:down"):
		return detached
	}
	return well
}

// isAnswer reports whether err is an error that the server sent.
func isAnswer(err error) bool {
	_, is := errors.AsType[redis.Error](err)
	return is
}
