// Command upstream is a mock of the third-party APIs that the tracker calls. It reads ADDR and FAULTS.
package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"accuracy.example/tracker/internal/faults"
	"accuracy.example/tracker/internal/provider"
)

const (
	unfurlsPerSecond = 5
	handshakeCost    = 1500 * time.Microsecond
)

type handshakeKey struct{}

func main() {
	if err := faults.Load(os.Getenv("FAULTS")); err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", answer(0, "ready"))
	mux.Handle("GET /policy/{id}/{state}", answer(110*time.Millisecond, "allowed"))
	mux.Handle("GET /pulls/{number}", answer(45*time.Millisecond, "merged"))
	mux.Handle("GET /unfurl", withQuota(unfurlsPerSecond, answer(2*time.Millisecond, "Release notes")))
	mux.Handle("POST /render", answer(20*time.Millisecond, "<p>Rendered</p>"))
	mux.Handle("POST /mail", answer(400*time.Millisecond, "sent"))
	mux.Handle("POST /logs", answer(500*time.Microsecond, "stored"))
	if faults.On("spam-backend") {
		mux.Handle("POST /spam", withWorkers(2, answer(45*time.Millisecond, "ham")))
	} else {
		mux.Handle("POST /spam", answer(2*time.Millisecond, "ham"))
	}
	server := &http.Server{
		Addr:              os.Getenv("ADDR"),
		Handler:           withHandshake(mux),
		ReadHeaderTimeout: 10 * time.Second,
		ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
			return context.WithValue(ctx, handshakeKey{}, new(sync.Once))
		},
	}
	log.Fatal(server.ListenAndServe())
}

func answer(delay time.Duration, text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		time.Sleep(delay)
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(provider.Result{OK: true, Text: text})
	}
}

// withHandshake spends the CPU time of a TLS handshake on each connection's first request.
func withHandshake(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Context().Value(handshakeKey{}).(*sync.Once).Do(func() {
			var sum [sha256.Size]byte
			for start := time.Now(); time.Since(start) < handshakeCost; {
				sum = sha256.Sum256(sum[:])
			}
		})
		next.ServeHTTP(w, r)
	}
}

// withQuota refuses the requests beyond a number each second.
func withQuota(perSecond int64, next http.Handler) http.HandlerFunc {
	var used atomic.Int64
	go func() {
		for range time.Tick(time.Second) {
			used.Store(0)
		}
	}()
	return func(w http.ResponseWriter, r *http.Request) {
		if used.Add(1) > perSecond {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "quota exceeded", http.StatusTooManyRequests)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// withWorkers serves a number of requests at once, and queues the rest.
func withWorkers(count int, next http.Handler) http.HandlerFunc {
	slots := make(chan struct{}, count)
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case slots <- struct{}{}:
			next.ServeHTTP(w, r)
			<-slots
		case <-r.Context().Done():
		}
	}
}
