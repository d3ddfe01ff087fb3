package redisstore

import (
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/internal/gateway/config"
)

const (
	// These are for each server.
	poolSize     = 32
	minIdleConns = 2
	noRetries    = -1
	// A master that vanishes without closing its connections redirects nobody, so the slots are also read this often.
	readSlotsEvery = 5 * time.Second
)

// connection is the client of one server, a cluster or a master behind sentinels.
type connection struct {
	client redis.UniversalClient
}

func (c *connection) close() { c.client.Close() }

func (c *connection) isCluster() bool {
	_, is := c.client.(*redis.ClusterClient)
	return is
}

func toOneServer(servers config.RedisServers) *connection {
	options := *servers.Options
	options.ContextTimeoutEnabled = true
	options.MaxRetries, options.DialerRetries = noRetries, 1
	options.PoolSize, options.MinIdleConns = poolSize, minIdleConns
	return &connection{redis.NewClient(&options)}
}

// groupOptions returns the options that sentinels and a cluster have in common.
func groupOptions(servers config.RedisServers) *redis.UniversalOptions {
	given := servers.Options
	return &redis.UniversalOptions{
		Addrs:                 servers.Addresses,
		Username:              given.Username,
		Password:              given.Password,
		DB:                    given.DB,
		TLSConfig:             given.TLSConfig,
		Protocol:              given.Protocol,
		ClientName:            given.ClientName,
		ConnMaxIdleTime:       given.ConnMaxIdleTime,
		ConnMaxLifetime:       given.ConnMaxLifetime,
		ContextTimeoutEnabled: true,
		MaxRetries:            noRetries,
		DialerRetries:         1,
		PoolSize:              poolSize,
		MinIdleConns:          minIdleConns,
	}
}

func toSentinels(servers config.RedisServers, master string) *connection {
	options := groupOptions(servers).Failover()
	options.MasterName = master
	options.SentinelUsername, options.SentinelPassword = options.Username, options.Password
	options.Username, options.Password = servers.MasterUsername, servers.MasterPassword
	return &connection{redis.NewFailoverClient(options)}
}

// toCluster ignores the URL's database, since a cluster has only one.
func toCluster(servers config.RedisServers) *connection {
	options := groupOptions(servers).Cluster()
	options.ClusterStateReloadInterval = readSlotsEvery
	return &connection{redis.NewClusterClient(options)}
}
