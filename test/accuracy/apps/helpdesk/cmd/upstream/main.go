// Command upstream stands for the outside services that the helpdesk calls. It reads ADDR and FAULTS.
package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"time"

	"accuracy.example/helpdesk/internal/faults"
)

const vocabulary = `Refund invoice order subscription address download cancel account payment card delivery parcel
	password settings profile billing receipt upgrade plan team export report browser device Open select choose confirm
	the your and then from with when will after before page button email days support contact change update review`

func main() {
	if err := faults.Load(os.Getenv("FAULTS")); err != nil {
		log.Fatal(err)
	}
	const ms = time.Millisecond
	mux := http.NewServeMux()
	mux.Handle("GET /crm/accounts/{id}", respond(18*ms, http.StatusOK, []byte(`{"plan":"business","seats":25}`)))
	mux.Handle("GET /files/{id}", respond(3*ms, http.StatusOK, bytes.Repeat([]byte("log line\n"), 7000)))
	mux.Handle("POST /audit", respond(3*ms, http.StatusOK, nil))
	mux.Handle("POST /mail", respond(14*ms, http.StatusAccepted, []byte(`{"queued":true}`)))
	mux.Handle("POST /surveys", respond(80*ms, http.StatusOK, []byte(`{"scheduled":true}`)))
	mux.Handle("POST /translate", respond(90*ms, http.StatusOK, []byte(`{"language":"de","text":"Guten Tag"}`)))
	mux.Handle("POST /webhooks", respond(5*ms, http.StatusAccepted, []byte(`{"subscribers":2}`)))

	// The full export is precomputed, while looking for changes is slow.
	export := respond(20*ms, http.StatusOK, articles())
	changes := respond(900*ms, http.StatusOK, []byte(`{"revision":1,"articles":[]}`))
	mux.HandleFunc("GET /cms/articles", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("since") {
			changes(w, r)
			return
		}
		export(w, r)
	})
	server := &http.Server{Addr: os.Getenv("ADDR"), Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func respond(delay time.Duration, status int, body []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		time.Sleep(delay)
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}
}

// articles generates the same knowledge base on every run.
func articles() []byte {
	words := strings.Fields(vocabulary)
	random := rand.New(rand.NewPCG(1, 2))
	list := make([]string, 300)
	for i := range list {
		body := make([]string, 450)
		for j := range body {
			body[j] = words[random.IntN(len(words))]
		}
		list[i] = fmt.Sprintf(`{"id":%d,"title":%q,"body":%q}`, i+1, strings.Join(body[:5], " "), strings.Join(body, " "))
	}
	return fmt.Appendf(nil, `{"revision":1,"articles":[%s]}`, strings.Join(list, ","))
}
