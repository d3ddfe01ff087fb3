package redisguard_test

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/kit/pool/redisguard"
)

func ExampleOpen() {
	cache := redisguard.Open(&redis.Options{Addr: "127.0.0.1:6379", PoolSize: 40},
		redisguard.Options{LocalTTL: 100 * time.Millisecond})
	defer cache.Close()
	// Use it as any redis.Client. What may be 100 ms old goes as cache.GetCached(ctx, "banner").
	fmt.Println(cache.Guarded().Size)
	// Output: 40
}

func ExampleRouter() {
	router, err := redisguard.NewRouter(redisguard.Topology{
		Regions: map[string][]redisguard.Shard{
			"eu": {{Name: "1", Primary: "127.0.0.1:7001", Replicas: []string{"127.0.0.1:7002"}}, {Name: "2", Primary: "127.0.0.1:7003"}},
			"us": {{Primary: "127.0.0.1:7004"}},
		},
		Fallback: "us",
	}, nil, redisguard.Options{})
	if err != nil {
		panic(err)
	}
	defer router.Close()

	ctx, eu, key := context.Background(), router.Region("eu"), "profile:7"
	eu.Writer(key).Set(ctx, key, "Ada", time.Hour)
	fmt.Println(eu.Reader(key).Get(ctx, key).Result())
}
