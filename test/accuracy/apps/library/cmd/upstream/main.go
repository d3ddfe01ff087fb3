// Upstream stands for the security gates, the card processor and the council's finance system.
package main

import (
	"log"
	"net/http"
	"os"
	"time"

	"accuracy.example/library/internal/faults"
)

func main() {
	if _, err := faults.Parse(os.Getenv("FAULTS")); err != nil {
		log.Fatal(err)
	}
	http.Handle("POST /gates/release", answerAfter(12*time.Millisecond))
	http.Handle("POST /cards/charge", answerAfter(12*time.Millisecond))
	http.Handle("POST /finance/balances", answerAfter(1100*time.Millisecond))
	log.Fatal(http.ListenAndServe(os.Getenv("ADDR"), nil))
}

func answerAfter(delay time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(delay)
		w.WriteHeader(http.StatusNoContent)
	}
}
