// Upstream is a mock of the platform's payment, tax, video, caption and learning record APIs.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"time"

	"accuracy.example/courses/internal/faults"
)

func main() {
	if err := faults.Set(os.Getenv("FAULTS")); err != nil {
		log.Fatal(err)
	}
	http.Handle("POST /payments/charges", respond(90*time.Millisecond, `{"reference":"ch_4711"}`))
	http.Handle("GET /tax/quote", respond(30*time.Millisecond, `{"rate":0.19}`))
	http.Handle("GET /video/{id}", respond(time.Millisecond, `{"state":"ready"}`))
	http.Handle("POST /records/statements", respond(3*time.Millisecond, `{}`))
	http.Handle("GET /captions/{id}", captions())
	log.Fatal(http.ListenAndServe(os.Getenv("ADDR"), nil))
}

func respond(delay time.Duration, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		time.Sleep(delay)
		io.WriteString(w, body)
	}
}

// captions serves two calls at a time. Only every fourth lesson has captions.
func captions() http.HandlerFunc {
	slots := make(chan struct{}, 2)
	return func(w http.ResponseWriter, r *http.Request) {
		slots <- struct{}{}
		time.Sleep(8 * time.Millisecond)
		<-slots
		id, err := strconv.Atoi(r.PathValue("id"))
		if err != nil || id%4 != 0 {
			http.NotFound(w, r)
			return
		}
		io.WriteString(w, `{"cues":["Welcome back.","Today we look at an example."]}`)
	}
}
