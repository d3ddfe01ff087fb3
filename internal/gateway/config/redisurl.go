package config

import (
	"errors"
	"net"
	"net/url"

	"github.com/redis/go-redis/v9"
)

// RedisServers is what a Redis URL says. Its servers may be one Redis, nodes of a cluster, or sentinels.
type RedisServers struct {
	Options   *redis.Options // for the first server
	Addresses []string       // the first server's address, and any that addr parameters give
	// MasterName is the master that the sentinels watch. It is empty if the URL does not say.
	MasterName string
	// MasterUsername and MasterPassword default to the sentinels' credentials, unless the URL gives others.
	MasterUsername, MasterPassword string
}

// ParseRedisURL reads a URL as redis.ParseURL does, and also the parameters addr, master_name, username and password,
// which mean what they do to redis.ParseFailoverURL. Its errors quote nothing from the URL.
func ParseRedisURL(text string) (RedisServers, error) {
	malformed := errors.New("write a URL such as redis://127.0.0.1:6379 or rediss://:password@host:6379/0")
	parsed, err := url.Parse(text)
	if err != nil {
		return RedisServers{}, malformed
	}
	query, common := parsed.Query(), parsed.Query()
	for _, name := range []string{"addr", "master_name", "username", "password"} {
		common.Del(name)
	}
	parsed.RawQuery = common.Encode()
	options, err := redis.ParseURL(parsed.String())
	if err != nil {
		return RedisServers{}, malformed
	}

	servers := RedisServers{
		Options:        options,
		Addresses:      []string{options.Addr},
		MasterName:     query.Get("master_name"),
		MasterUsername: options.Username,
		MasterPassword: options.Password,
	}
	if query.Has("username") || query.Has("password") {
		if servers.MasterName == "" {
			return RedisServers{}, errors.New("the parameters username and password need master_name; " +
				"without sentinels, write redis://user:password@host:6379")
		}
		servers.MasterUsername, servers.MasterPassword = query.Get("username"), query.Get("password")
	}
	for _, address := range query["addr"] {
		host, port, err := net.SplitHostPort(address)
		if err != nil || host == "" || port == "" {
			return RedisServers{}, errors.New("write each further server as a parameter addr=HOST:PORT")
		}
		servers.Addresses = append(servers.Addresses, address)
	}
	return servers, nil
}
