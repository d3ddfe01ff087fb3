package main

import (
	"encoding/json"
	"net/http"
	"sync"
)

// Each looks like an ailing patient, and has room to spare at the clinic's ceiling.
var healthyPatients = map[string]patient{
	"counter":     {"", counter},
	"roomy-pool":  {"", func() http.HandlerFunc { return orders(50, 200) }},
	"fast-client": {"", func() http.HandlerFunc { return scores(0, 200) }},
}

func counter() http.HandlerFunc {
	var mu sync.Mutex
	visits := map[string]int{}
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		visits[r.URL.Path]++
		n := visits[r.URL.Path]
		mu.Unlock()
		json.NewEncoder(w).Encode(map[string]int{"visits": n})
	}
}
