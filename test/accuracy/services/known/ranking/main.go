// Ranking updates one row, which PostgreSQL lets one transaction do at a time.
package main

import (
	"context"
	"log"
	"net/http"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
)

func main() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL")+"&pool_max_conns=20")
	if err == nil {
		_, err = pool.Exec(ctx, "drop table if exists votes; create unlogged table votes as select 0 as total")
	}
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("POST /vote", func(w http.ResponseWriter, r *http.Request) {
		const vote = "with counted as (update votes set total = total + 1 returning total) select pg_sleep(0.002) from counted"
		if _, err := pool.Exec(context.WithoutCancel(r.Context()), vote); err != nil { // want
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}
