// Command upstream is a mock of the shop's payment provider and carrier. It reads ADDR and FAULTS.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"accuracy.example/shop/internal/faults"
)

func main() {
	if err := faults.Load(os.Getenv("FAULTS")); err != nil {
		log.Fatal(err)
	}
	const rates = `{"EUR": 1, "USD": 1.09, "GBP": 0.86, "CHF": 0.94, "SEK": 11.2, "NOK": 11.7,
		"DKK": 7.46, "PLN": 4.27, "CZK": 25.1, "CAD": 1.51, "AUD": 1.66, "NZD": 1.83}`
	http.Handle("GET /v1/rates", answer(600*time.Millisecond, rates))
	http.Handle("POST /v1/charges", answer(90*time.Millisecond, `{"reference": "ch_1042"}`))
	http.Handle("GET /v1/parcels/{code}", answer(3*time.Millisecond, `{"status": "in transit"}`))
	log.Fatal(http.ListenAndServe(os.Getenv("ADDR"), nil))
}

func answer(delay time.Duration, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(delay)
		w.Header().Set("Content-Type", "application/json")
		io.WriteString(w, body)
	}
}
