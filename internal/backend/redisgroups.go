package backend

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// RedisCommand runs one command on a Redis or a sentinel that needs no password, and returns its answer as text.
func (s *Server) RedisCommand(words ...any) (string, error) {
	client := redis.NewClient(&redis.Options{Addr: s.Address, Protocol: 2})
	defer client.Close()
	answer, err := client.Do(context.Background(), words...).Result()
	return fmt.Sprint(answer), err
}

func (s *Server) mustRun(t testing.TB, words ...any) string {
	t.Helper()
	answer, err := s.RedisCommand(words...)
	if err != nil {
		t.Fatal(words, err)
	}
	return answer
}

// RedisCluster starts a cluster of so many masters, with equal shares of the slots, and returns once all agree that it
// is whole. It lasts as long as t, which is skipped if Redis is not installed.
func RedisCluster(t testing.TB, masters int) []*Server {
	t.Helper()
	const slots = 16384
	var nodes []*Server
	for i := range masters {
		bus, err := FreeAddress()
		if err != nil {
			t.Fatal(err)
		}
		host, busPort, _ := net.SplitHostPort(bus)
		node := For(t)(Redis("--cluster-enabled", "yes", "--cluster-port", busPort))
		node.mustRun(t, "cluster", "addslotsrange", i*slots/masters, (i+1)*slots/masters-1)
		_, port, _ := net.SplitHostPort(node.Address)
		for _, earlier := range nodes {
			earlier.mustRun(t, "cluster", "meet", host, port, busPort)
		}
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		Eventually(t, "the cluster is whole", func() bool {
			return strings.Contains(node.mustRun(t, "cluster", "info"), "cluster_state:ok")
		})
	}
	return nodes
}

// RedisSentinel starts a sentinel that watches master under that name, and fails it over by itself alone once it has
// been silent for a second. It returns when the sentinel knows a replica, so master must have one.
// It lasts as long as t.
func RedisSentinel(t testing.TB, name string, master *Server) *Server {
	t.Helper()
	Eventually(t, "a replica follows the master", func() bool {
		return strings.Contains(master.mustRun(t, "info", "replication"), "state=online")
	})
	s, port, err := newServer()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	masterHost, masterPort, _ := net.SplitHostPort(master.Address)
	settings := strings.Join([]string{
		"bind 127.0.0.1",
		"port " + port,
		"dir " + s.dir,
		fmt.Sprintf("sentinel monitor %s %s %s 1", name, masterHost, masterPort),
		fmt.Sprintf("sentinel down-after-milliseconds %s 1000", name),
		fmt.Sprintf("sentinel failover-timeout %s 3000\n", name),
	}, "\n")
	file := filepath.Join(s.dir, "sentinel.conf")
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	s.command = []string{"redis-server", file, "--sentinel"}
	s.ready = func() bool {
		replicas, _ := s.RedisCommand("sentinel", "replicas", name)
		return strings.Contains(replicas, "master-link-status ok")
	}
	if err := s.Start(); err != nil {
		t.Fatal(err)
	}
	return s
}
