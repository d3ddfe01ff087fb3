// Playlists picks the next songs of a radio station.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"sync"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
)

type song struct {
	Title   string `json:"title"`
	Seconds int    `json:"seconds"`
}

// rotation yields each item once, starting at from.
func rotation[T any](items []T, from int) <-chan T {
	out := make(chan T)
	go func() { // want
		defer close(out)
		for i := range items {
			out <- items[(from+i)%len(items)] // want
		}
	}()
	return out
}

func mix(songs []song, want int) []song {
	var queue []song
	for s := range rotation(songs, rand.IntN(len(songs))) {
		if s.Seconds > 420 {
			continue // too long for daytime
		}
		if queue = append(queue, s); len(queue) == want {
			break
		}
	}
	return queue
}

type radio struct {
	stations map[string][]song

	mu    sync.Mutex
	plays map[string]int
}

func (rd *radio) count(queue []song) {
	rd.mu.Lock()
	defer rd.mu.Unlock()
	for _, s := range queue {
		rd.plays[s.Title]++
	}
}

func (rd *radio) next(w http.ResponseWriter, r *http.Request) {
	songs := rd.stations[chi.URLParam(r, "station")]
	want, err := strconv.Atoi(r.URL.Query().Get("count"))
	if songs == nil || err != nil || want < 1 {
		http.Error(w, "give a station and a count", http.StatusBadRequest)
		return
	}
	// Most listeners hear the running order; the rest get a mix of their own.
	queue := songs[:min(want, len(songs))]
	if rand.IntN(4) == 0 {
		queue = mix(songs, want)
	}
	rd.count(queue)
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(queue)
}

func main() {
	rd := &radio{stations: map[string][]song{}, plays: map[string]int{}}
	for _, genre := range []string{"jazz", "folk", "baroque"} {
		for i := range 300 {
			rd.stations[genre] = append(rd.stations[genre], song{fmt.Sprintf("%s no. %d", genre, i+1), 120 + i*53%400})
		}
	}
	r := chi.NewRouter()
	r.Use(middleware.Recoverer, middleware.Heartbeat("/ping"))
	r.Get("/stations/{station}/next", rd.next)
	log.Fatal(http.ListenAndServe(os.Args[1], r))
}
