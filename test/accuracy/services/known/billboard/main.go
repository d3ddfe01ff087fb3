// Billboard reads one large sorted set, and one of many small keys, for each request.
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/kit/pool/redisguard"
)

func main() {
	store := redisguard.Open(&redis.Options{Addr: os.Getenv("REDIS_ADDR")}, redisguard.Options{})
	for i := range 20_000 {
		store.ZAdd(context.Background(), "board", redis.Z{Score: rand.Float64(), Member: i})
	}
	http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		last := store.ZRangeArgs(r.Context(), redis.ZRangeArgs{Key: "board", Start: 0, Stop: 1, ByScore: true, Offset: 19_990, Count: 10}).Val() // want
		fmt.Fprint(w, last, store.Get(r.Context(), fmt.Sprint("user:", rand.IntN(1e6))).Val())
	})
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}
