package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

var lockServices = map[string]service{
	"leaderboard": {"lock-contention", leaderboard},
	"ledger":      {"lock-contention", func() http.HandlerFunc { return new(ledger).post }},
	"rates":       {"io-under-lock", rates},
	"sessions":    {"io-under-lock", sessions},
}

// leaderboard sorts under a lock, with a plain Unlock and work after it.
func leaderboard() http.HandlerFunc {
	var mu sync.Mutex
	scores := rand.Perm(10_000)
	return func(w http.ResponseWriter, _ *http.Request) {
		ranked := make([]int, len(scores))
		mu.Lock() // want leaderboard
		copy(ranked, scores)
		slices.Sort(ranked)
		mu.Unlock()
		fmt.Fprint(w, ranked[:10])
	}
}

// ledger hashes under a lock that is taken through a helper.
type ledger struct {
	mu    sync.RWMutex
	block [1 << 20]byte
}

func (l *ledger) locked(do func()) {
	l.mu.Lock() // want ledger
	defer l.mu.Unlock()
	do()
}

func (l *ledger) post(w http.ResponseWriter, _ *http.Request) {
	var sum [sha256.Size]byte
	l.locked(func() {
		sum = sha256.Sum256(l.block[:])
		copy(l.block[:], sum[:])
	})
	fmt.Fprintf(w, "%x", sum)
}

// rates calls another service with its lock held.
func rates() http.HandlerFunc {
	var mu sync.Mutex
	var latest []byte
	url := "http://" + startBackend(100, 2*time.Millisecond)
	return func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock() // want rates
		defer mu.Unlock()
		reply, err := http.Get(url)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer reply.Body.Close()
		latest, _ = io.ReadAll(reply.Body)
		w.Write(latest)
	}
}

// sessions mostly reads, but one request in five queries with the write lock held.
func sessions() http.HandlerFunc {
	var mu sync.RWMutex
	cache := map[int]string{}
	db := openDatabase(100, 4*time.Millisecond)
	refresh := func(id int) {
		mu.Lock() // want sessions
		defer mu.Unlock()
		var name string
		if db.QueryRow("select name from sessions where id = ?", id).Scan(&name) == nil {
			cache[id] = name
		}
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		id := rand.IntN(100)
		if id%5 == 0 {
			refresh(id)
		}
		mu.RLock()
		name := cache[id]
		mu.RUnlock()
		fmt.Fprint(w, name)
	}
}
