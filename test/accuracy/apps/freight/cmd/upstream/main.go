// Command upstream stands in for the label printer, the card gateway and the bank.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"accuracy.example/freight/internal/faults"
)

func main() {
	if _, err := faults.Parse(os.Getenv("FAULTS")); err != nil {
		log.Fatal(err)
	}
	http.Handle("POST /labels", respondAfter(10*time.Millisecond))
	http.Handle("POST /charges", respondAfter(75*time.Millisecond))
	http.Handle("POST /reconciliations", respondAfter(900*time.Millisecond))
	log.Fatal(http.ListenAndServe(os.Getenv("ADDR"), nil))
}

func respondAfter(delay time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		time.Sleep(delay)
		w.WriteHeader(http.StatusNoContent)
	}
}
