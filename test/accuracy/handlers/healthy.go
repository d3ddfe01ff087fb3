package main

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"sync"
)

// Each looks like a service with a fault, and has room to spare at the suite's highest rate.
var healthyServices = map[string]service{
	"counter":      {"", counter},
	"roomy-pool":   {"", func() http.HandlerFunc { return orders(50, 200) }},
	"idle-workers": {"", func() http.HandlerFunc { return converter(100) }},
	"warm-cache":   {"", warmCache},
	"fast-client":  {"", func() http.HandlerFunc { return scores(0, 200) }},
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

// warmCache fills up like a leak, and then stops.
func warmCache() http.HandlerFunc {
	var pages sync.Map
	return func(w http.ResponseWriter, _ *http.Request) {
		key := rand.IntN(2000)
		if _, cached := pages.Load(key); !cached {
			pages.Store(key, make([]byte, 32<<10))
		}
	}
}
