package main

import (
	"fmt"
	"io"
	"net/http"
	"time"
)

// Each pair has the same queue for connections, for different reasons.
var dependencyServices = map[string]service{
	"small-pool":    {"pool-too-small", func() http.HandlerFunc { return orders(4, 200) }},
	"slow-database": {"slow-dependency", func() http.HandlerFunc { return orders(24, 4) }},
	"capped-client": {"pool-too-small", func() http.HandlerFunc { return scores(3, 200) }},
	"slow-service":  {"slow-dependency", func() http.HandlerFunc { return scores(0, 6) }},
}

func orders(poolSize, databaseWorkers int) http.HandlerFunc {
	db := openDatabase(databaseWorkers, 6*time.Millisecond)
	db.SetMaxOpenConns(poolSize)
	db.SetMaxIdleConns(poolSize)
	return func(w http.ResponseWriter, r *http.Request) {
		var total int
		err := db.QueryRowContext(r.Context(), "select count(*) from orders").Scan(&total) // want small-pool, want slow-database
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, total)
	}
}

func scores(maxConnections, serviceWorkers int) http.HandlerFunc {
	url := "http://" + startBackend(serviceWorkers, 8*time.Millisecond)
	client := &http.Client{Transport: &http.Transport{MaxConnsPerHost: maxConnections, MaxIdleConnsPerHost: 1000}}
	return func(w http.ResponseWriter, _ *http.Request) {
		reply, err := client.Get(url) // want capped-client, want slow-service
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer reply.Body.Close()
		io.Copy(w, reply.Body)
	}
}
