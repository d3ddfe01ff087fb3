//go:build linux

// Hooked is a service with a database, for measuring what the hooks of --build cost. Its argument is the address to
// listen at. /count gives the requests that it has served and its CPU nanoseconds.
package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"sync/atomic"
	"syscall"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"
)

type line struct {
	Product int    `json:"product"`
	Name    string `json:"name"`
}

type service struct {
	db    *sql.DB
	cache *redis.Client
}

func main() {
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(10)
	db.SetMaxIdleConns(10)
	s := service{db: db, cache: redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR")})}
	var served atomic.Int64
	http.HandleFunc("GET /empty", func(http.ResponseWriter, *http.Request) { served.Add(1) })
	http.HandleFunc("GET /orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		lines, err := s.order(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		json.NewEncoder(w).Encode(lines)
		served.Add(1)
	})
	http.HandleFunc("GET /count", func(w http.ResponseWriter, _ *http.Request) {
		var used syscall.Rusage
		syscall.Getrusage(syscall.RUSAGE_SELF, &used)
		fmt.Fprint(w, served.Load(), used.Utime.Nano()+used.Stime.Nano())
	})
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}

// order makes one call to Redis and two to PostgreSQL.
func (s service) order(r *http.Request) ([]line, error) {
	ctx := r.Context()
	visits, err := s.cache.Incr(ctx, "visits:"+r.PathValue("id")).Result()
	if err != nil {
		return nil, err
	}
	var customer int64
	if err := s.db.QueryRowContext(ctx, "SELECT $1::bigint % 1000", visits).Scan(&customer); err != nil {
		return nil, err
	}
	rows, err := s.db.QueryContext(ctx,
		"SELECT n, 'product ' || n FROM generate_series($1::int, $1::int + 19) n", customer)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var lines []line
	for rows.Next() {
		var l line
		if err := rows.Scan(&l.Product, &l.Name); err != nil {
			return nil, err
		}
		lines = append(lines, l)
	}
	return lines, rows.Err()
}
