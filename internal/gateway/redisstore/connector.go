package redisstore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/singleflight"

	"github.com/brunt-dev/brunt/internal/gateway/config"
)

// connector finds out whether the servers are one Redis, a cluster or sentinels, and keeps the client that suits them.
// Redis may be down at the start, so that is tried again at each call until it succeeds.
type connector struct {
	servers   config.RedisServers
	current   atomic.Pointer[connection] // nil until the kind is known
	discovery singleflight.Group
	open      context.Context // ends at close
	cancel    context.CancelFunc
	replacing sync.Mutex // is held to change current, and to close
}

func newConnector(servers config.RedisServers) *connector {
	c := &connector{servers: servers}
	c.open, c.cancel = context.WithCancel(context.Background())
	go c.connect() // The first request should not have to wait for this.
	return c
}

func (c *connector) close() {
	c.replacing.Lock()
	defer c.replacing.Unlock()
	c.cancel()
	if current := c.current.Load(); current != nil {
		current.close()
	}
}

// run gives call a client. It calls it again if what seemed to be one Redis redirects it, as a cluster's node does.
// That happens if the user may not run INFO, or if a cluster has taken the place of one server.
func (c *connector) run(call func(redis.Cmdable) error) error {
	current, err := c.connect()
	if err != nil {
		return err
	}
	err = call(current.client)
	if _, moved := redis.IsMovedError(err); !moved || current.isCluster() {
		return err
	}
	current = c.replace(current, toCluster(c.servers))
	if current == nil {
		return err
	}
	return call(current.client)
}

// connect takes at most longestCall. Callers that come meanwhile share its result.
func (c *connector) connect() (*connection, error) {
	if current := c.current.Load(); current != nil {
		return current, nil
	}
	_, err, _ := c.discovery.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(c.open, longestCall)
		defer cancel()
		found, err := discover(ctx, c.servers)
		if err != nil {
			return nil, err
		}
		if c.replace(nil, found) == nil {
			return nil, redis.ErrClosed
		}
		found.client.Ping(ctx) // This connects ahead of the first call, which will say why if it fails.
		return nil, nil
	})
	return c.current.Load(), err
}

// replace puts next in the place of old, unless another has already taken it. It closes whichever is not needed, and
// returns the one in use, or nil after close.
func (c *connector) replace(old, next *connection) *connection {
	c.replacing.Lock()
	defer c.replacing.Unlock()
	if c.open.Err() != nil {
		next.close()
		return nil
	}
	if !c.current.CompareAndSwap(old, next) {
		next.close()
	} else if old != nil {
		old.close()
	}
	return c.current.Load()
}

// discover asks all the servers at once what they are, and goes by the first answer.
func discover(ctx context.Context, servers config.RedisServers) (*connection, error) {
	if servers.MasterName != "" {
		return toSentinels(servers, servers.MasterName), nil
	}
	type answer struct {
		identity
		err error
	}
	answers := make(chan answer, len(servers.Addresses))
	for _, address := range servers.Addresses {
		go func() {
			found, err := identify(ctx, *servers.Options, address)
			answers <- answer{found, err}
		}()
	}
	var failures []error
	for range servers.Addresses {
		switch a := <-answers; {
		case a.err != nil:
			failures = append(failures, a.err)
		case a.isClusterNode:
			return toCluster(servers), nil
		case a.watchedMaster != "":
			return toSentinels(servers, a.watchedMaster), nil
		default:
			return toOneServer(servers), nil
		}
	}
	return nil, errors.Join(failures...)
}

// identity is what a server is. It is zero for a Redis that stands alone.
type identity struct {
	isClusterNode bool
	watchedMaster string // for a sentinel
}

func identify(ctx context.Context, options redis.Options, address string) (identity, error) {
	options.Addr = address
	options.DB = 0 // Clusters and sentinels refuse to select another.
	options.ContextTimeoutEnabled, options.MaxRetries, options.DialerRetries = true, noRetries, 1
	client := redis.NewClient(&options)
	defer client.Close()

	info, err := client.Info(ctx, "server").Result()
	if _, isRefusal := errors.AsType[redis.Error](err); isRefusal && !isTemporary(err) {
		return identity{}, nil // An ACL or a proxy may forbid INFO and allow all that we need.
	}
	if err != nil {
		return identity{}, err
	}
	// The field is redis_mode, or in Valkey server_mode.
	if !strings.Contains(info, "_mode:sentinel") {
		return identity{isClusterNode: strings.Contains(info, "_mode:cluster")}, nil
	}
	masters := redis.NewMapStringStringSliceCmd(ctx, "sentinel", "masters")
	if err := client.Process(ctx, masters); err != nil {
		return identity{}, err
	}
	if count := len(masters.Val()); count != 1 {
		return identity{}, fmt.Errorf("the sentinel watches %d masters; add master_name=NAME to the URL", count)
	}
	return identity{watchedMaster: masters.Val()[0]["name"]}, nil
}

// isTemporary reports whether a server's refusal may end, so that it is worth asking again.
func isTemporary(err error) bool {
	return redis.IsAuthError(err) || redis.IsLoadingError(err) || redis.IsMaxClientsError(err)
}
