// Sessions waits briefly on a Redis list, through go-redis.
package main

import (
	"errors"
	"log"
	"net/http"
	"os"

	"github.com/redis/go-redis/v9"
)

func main() {
	client := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR"), PoolSize: 4})
	http.HandleFunc("/poll", func(w http.ResponseWriter, r *http.Request) {
		err := client.Do(r.Context(), "blpop", "notices", "0.006").Err() // want
		if err != nil && !errors.Is(err, redis.Nil) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	})
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}
