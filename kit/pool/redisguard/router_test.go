package redisguard

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/backend"
)

func TestShardingIsEvenStableAndConsistent(t *testing.T) {
	r := new(Region)
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		r.shards = append(r.shards, &shard{seed: hash(name)})
	}
	fewer, each, places := &Region{shards: r.shards[:4]}, make([]int, 5), ""
	for i := range 50_000 {
		key := fmt.Sprint("user:", i)
		at := slices.Index(r.shards, r.shardOf(key))
		each[at]++
		if at < 4 && fewer.shardOf(key) != r.shards[at] || r.shardOf("likes:{"+key+"}:1") != r.shards[at] {
			t.Fatalf("%s moved between old shards, or its tag leads elsewhere", key)
		}
		places += fmt.Sprint(at)[:max(min(20-i, 1), 0)]
	}
	if slices.Min(each) < 9700 || slices.Max(each) > 10_300 {
		t.Error(each)
	}
	if places != "03321423203032222422" {
		t.Errorf("stored keys would be lost: %s", places)
	}
}

func TestBadTopologies(t *testing.T) {
	one := []Shard{{Primary: "127.0.0.1:1"}}
	for _, regions := range []map[string][]Shard{
		nil, {"a": nil}, {"a": one, "b": one}, {"a": {one[0], one[0]}}, {"a": {{Name: "x"}}},
	} {
		if _, err := NewRouter(Topology{Regions: regions}, nil, Options{}); err == nil {
			t.Error(regions)
		}
	}
}

func TestRouting(t *testing.T) {
	t.Parallel()
	started := backend.For(t)
	primary, far := started(backend.Redis()), started(backend.Redis())
	one, two := started(primary.Replica()), started(primary.Replica())
	topology := Topology{Fallback: "us", HealthEvery: 20 * time.Millisecond, Regions: map[string][]Shard{
		"eu": {{Primary: primary.Address, Replicas: []string{one.Address, two.Address}}}, "us": {{Primary: far.Address}},
	}}
	router, err := NewRouter(topology, nil, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer router.Close()
	topology.FallbackWrites = true
	cache, _ := NewRouter(topology, nil, Options{Hot: 1, LocalTTL: time.Hour})
	defer cache.Close()
	ctx, eu := t.Context(), router.Region("eu")
	readsGoTo := func(servers ...*backend.Server) {
		t.Helper()
		backend.Eventually(t, "reads went where they should", func() bool {
			seen := map[string]bool{}
			for range 6 {
				seen[eu.Reader("a").Options().Addr] = true
			}
			return len(seen) == len(servers) &&
				!slices.ContainsFunc(servers, func(s *backend.Server) bool { return !seen[s.Address] })
		})
	}
	if err := eu.Writer("a").Set(ctx, "a", "1", 0).Err(); err != nil ||
		router.Region("mars").Writer("a").Options().Addr != far.Address {
		t.Fatal(err)
	}
	readsGoTo(one, two)
	for range 20 {
		soon, cancel := context.WithTimeout(ctx, 5*time.Millisecond)
		eu.Writer("a").BLPop(soon, time.Second, "jobs")
		cancel()
		if eu.Writer("a").health.Load() == down {
			t.Error("a caller's deadline marked the server down")
		}
	}
	cache.Region("eu").Reader("a").GetCached(ctx, "a")
	if gets(t, eu.Writer("a")) != 1 {
		t.Error("a hot key was not loaded from the primary")
	}
	backend.Eventually(t, "a replica had the value", func() bool { return eu.Reader("a").Get(ctx, "a").Val() == "1" })
	one.Stop()
	readsGoTo(two)
	two.Stop()
	readsGoTo(primary)
	one.Start()
	readsGoTo(one)

	primary.Stop()
	backend.Eventually(t, "a cache's writes fell back", func() bool { return cache.Region("eu").Writer("a").Options().Addr == far.Address })
	readsGoTo(one)
	if eu.Writer("a").Options().Addr != primary.Address {
		t.Error("writes fell back unasked")
	}
	one.Stop()
	readsGoTo(far)
	primary.Start()
	readsGoTo(primary)
}
