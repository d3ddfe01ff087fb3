// Command upstream stands in for the HR provider. No switch changes how it behaves.
package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"
	"time"

	"example.com/rota/internal/config"
)

func main() {
	mux := http.NewServeMux()
	mux.Handle("POST /entitlements", answerAfter(100*time.Millisecond))
	mux.Handle("POST /seals", answerAfter(35*time.Millisecond))
	mux.Handle("POST /imports", answerAfter(800*time.Millisecond))
	server := &http.Server{Addr: config.Load().Addr, Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func answerAfter(delay time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		time.Sleep(delay)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"reference": %q}`, rand.Text())
	}
}
