// Command upstream stands for the tax, payment, promotion and mail providers.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"accuracy.example/rentals/internal/faults"
)

func main() {
	if _, err := faults.Parse(os.Getenv("FAULTS")); err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("POST /tax/token", respond(5*time.Millisecond, `{"token":"sample"}`))
	mux.Handle("POST /tax/assess", respond(4*time.Millisecond, `{"cents":1200}`))
	mux.Handle("POST /payments/charge", respond(80*time.Millisecond, `{"status":"paid"}`))
	mux.Handle("POST /promotions/export", respond(650*time.Millisecond, `{"porto":10,"split":15,"galway":5}`))
	mux.Handle("POST /mail/send", respond(10*time.Millisecond, `{"status":"queued"}`))
	log.Fatal(http.ListenAndServe(os.Getenv("ADDR"), mux))
}

// respond returns a handler that sends body after a delay.
func respond(delay time.Duration, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		time.Sleep(delay)
		w.Header().Set("Content-Type", "application/json")
		io.WriteString(w, body)
	}
}
