package redisstore

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	readPrimariesEvery = time.Second
	// retryPrimariesAfter is shorter, because nothing that depends on a primary is trusted until that is known.
	retryPrimariesAfter = 100 * time.Millisecond
)

// PrimaryID takes the text of INFO replication. It returns the server's replication id, or "" if that is no primary.
// The id changes whenever a server is promoted or restarted. So a primary that has the same id as before still has
// every write that it has acknowledged in between.
func PrimaryID(info string) string {
	if !strings.Contains(info, "role:master") {
		return ""
	}
	_, rest, _ := strings.Cut(info, "master_replid:")
	id, _, _ := strings.Cut(rest, "\r\n")
	return strings.Clone(id)
}

// Primaries returns the sorted ids of servers that have been seen to be primaries, and not yet seen to be replaced.
// It is empty without WatchPrimaries. The caller must not change it.
func (s *Store) Primaries() []string {
	if ids := s.primaries.Load(); ids != nil {
		return *ids
	}
	return nil
}

// WatchPrimaries keeps Primaries up to date until Close. The first call waits up to 100 ms for the first result.
func (s *Store) WatchPrimaries() {
	s.watchOnce.Do(func() {
		tried := make(chan struct{})
		go s.watchPrimaries(sync.OnceFunc(func() { close(tried) }))
		select {
		case <-tried:
		case <-time.After(patience):
		}
	})
}

// watchPrimaries bypasses the breaker, so that one silent node of a cluster does not stop the calls to the others.
func (s *Store) watchPrimaries(afterEachTry func()) {
	var known map[string]string
	var warning sync.Once
	for {
		var err error
		known, err = s.readPrimaries(known)
		s.primaries.Store(new(slices.Sorted(maps.Values(known))))
		afterEachTry()
		pause := readPrimariesEvery
		if isForbidden(err) {
			warning.Do(func() {
				s.log.Warn("no stale response is served, because a failover can't be detected; let the Redis user run INFO",
					"error", err)
			})
		} else if err != nil {
			pause = retryPrimariesAfter
		}
		select {
		case <-time.After(pause):
		case <-s.connector.open.Done():
			return
		}
	}
}

func isForbidden(err error) bool {
	return err != nil && (redis.IsPermissionError(err) || strings.Contains(err.Error(), "unknown command"))
}

// readPrimaries takes and returns ids by address. A server that does not answer keeps the id that it had.
func (s *Store) readPrimaries(before map[string]string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(s.connector.open, longestCall)
	defer cancel()
	var mu sync.Mutex // guards found
	found := map[string]string{}
	read := func(ctx context.Context, server *redis.Client) error {
		address := server.Options().Addr
		info, err := server.Info(ctx, "replication").Result()
		id := PrimaryID(info)
		if err != nil {
			id = before[address]
		}
		mu.Lock()
		defer mu.Unlock()
		if id != "" {
			found[address] = id
		}
		return err
	}
	err := s.connector.run(func(client redis.Cmdable) error {
		switch client := client.(type) {
		case *redis.ClusterClient:
			return client.ForEachMaster(ctx, read)
		case *redis.Client:
			return read(ctx, client)
		}
		return errors.ErrUnsupported
	})
	if err != nil && len(found) == 0 {
		return before, err
	}
	return found, err
}
