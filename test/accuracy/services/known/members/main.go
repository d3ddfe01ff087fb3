// Members now and then leaves a transaction of pgxpool's open.
package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgxpool"
)

func main() {
	pool, err := pgxpool.New(context.Background(), os.Getenv("DATABASE_URL")+"&pool_max_conns=10")
	if err != nil {
		log.Fatal(err)
	}
	var served atomic.Int64
	http.HandleFunc("/members", func(w http.ResponseWriter, r *http.Request) {
		tx, err := pool.Begin(r.Context()) // want
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		if served.Add(1)%100 == 0 {
			return
		}
		tx.Commit(r.Context())
	})
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}
