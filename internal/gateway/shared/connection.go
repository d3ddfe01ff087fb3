package shared

import (
	"context"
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

// connection gives one server, a cluster and a master behind sentinels the same type of client.
type connection struct {
	client  *redis.Client
	cluster *redis.ClusterClient // if not nil, it carries all of client's commands
}

func (c *connection) close() {
	c.client.Close()
	if c.cluster != nil {
		c.cluster.Close()
	}
}

// warmUp connects ahead of the first call. If it fails, that call will say why.
func (c *connection) warmUp(ctx context.Context) { c.client.Ping(ctx) }

func toOneServer(servers config.RedisServers) *connection {
	options := *servers.Options
	options.ContextTimeoutEnabled = true
	options.MaxRetries, options.DialerRetries = noRetries, 1
	options.PoolSize, options.MinIdleConns = poolSize, minIdleConns
	return &connection{client: redis.NewClient(&options)}
}

func toSentinels(servers config.RedisServers, master string) *connection {
	given := servers.Options
	return &connection{client: redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName:            master,
		SentinelAddrs:         servers.Addresses,
		SentinelUsername:      given.Username,
		SentinelPassword:      given.Password,
		Username:              servers.MasterUsername,
		Password:              servers.MasterPassword,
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
	})}
}

// toCluster ignores the URL's database, since a cluster has only one.
func toCluster(servers config.RedisServers) *connection {
	given := servers.Options
	cluster := redis.NewClusterClient(&redis.ClusterOptions{
		Addrs:                      servers.Addresses,
		Username:                   given.Username,
		Password:                   given.Password,
		TLSConfig:                  given.TLSConfig,
		Protocol:                   given.Protocol,
		ClientName:                 given.ClientName,
		ConnMaxIdleTime:            given.ConnMaxIdleTime,
		ConnMaxLifetime:            given.ConnMaxLifetime,
		ContextTimeoutEnabled:      true,
		MaxRetries:                 noRetries,
		DialerRetries:              1,
		PoolSize:                   poolSize,
		MinIdleConns:               minIdleConns,
		ClusterStateReloadInterval: readSlotsEvery,
	})
	client := redis.NewClient(&redis.Options{Addr: given.Addr})
	client.AddHook(viaCluster{cluster})
	return &connection{client: client, cluster: cluster}
}

// viaCluster is a redis.Hook that hands every command to a cluster's client, so its own client never connects.
type viaCluster struct{ cluster *redis.ClusterClient }

func (viaCluster) DialHook(next redis.DialHook) redis.DialHook { return next }

func (v viaCluster) ProcessHook(redis.ProcessHook) redis.ProcessHook { return v.cluster.Process }

func (v viaCluster) ProcessPipelineHook(redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, commands []redis.Cmder) error {
		batch := v.cluster.Pipeline()
		if isTransaction := commands[0].Name() == "multi"; isTransaction {
			batch = v.cluster.TxPipeline()
			commands = commands[1 : len(commands)-1] // It adds MULTI and EXEC again.
		}
		if err := batch.BatchProcess(ctx, commands...); err != nil {
			return err
		}
		_, err := batch.Exec(ctx)
		return err
	}
}
