// Command upstream stands in for the roaming hub.
package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"
	"time"

	"example.com/voltway/internal/config"
)

func main() {
	cfg := config.Load()
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", answerAfter(0))
	mux.Handle("POST /readings", answerAfter(25*time.Millisecond))
	mux.Handle("POST /holds", answerAfter(120*time.Millisecond))
	mux.Handle("POST /funds", answerAfter(1400*time.Millisecond))
	server := &http.Server{Addr: cfg.Addr, Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	log.Fatal(server.ListenAndServe())
}

// answerAfter returns a new reference once the hub's usual delay has passed.
func answerAfter(delay time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			http.Error(w, "unreadable body", http.StatusBadRequest)
			return
		}
		time.Sleep(delay)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"reference":%q}`, rand.Text())
	}
}
