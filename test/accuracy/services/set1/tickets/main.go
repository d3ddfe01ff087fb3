// Tickets issues signed tickets and journals them.
package main

import (
	"bufio"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html/template"
	"log"
	"net/http"
	"os"
	"regexp"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
)

var (
	seatPattern = regexp.MustCompile(`^[A-Z]{1,2}\d{1,3}$`)
	page        = template.Must(template.New("ticket").Parse(
		`<h1>Event {{.Event}}</h1><p>Seat {{.Seat}}</p><code>{{.Serial}}.{{.Seal}}</code>`))
)

type ticket struct{ Event, Seat, Serial, Seal string }

// recent holds the latest values by key, dropping the oldest.
type recent[V any] struct {
	mu     sync.Mutex
	keys   [512]string
	next   int
	values map[string]V
}

func (r *recent[V]) add(key string, v V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.values, r.keys[r.next])
	r.keys[r.next], r.values[key] = key, v
	r.next = (r.next + 1) % len(r.keys)
}

type office struct {
	key     []byte
	issued  recent[ticket]
	journal chan ticket
}

func (o *office) write(f *os.File) {
	w := bufio.NewWriterSize(f, 64<<10)
	tick := time.Tick(time.Second)
	for {
		select {
		case t := <-o.journal:
			fmt.Fprintln(w, t.Serial, t.Event, t.Seat)
		case <-tick:
			if err := w.Flush(); err != nil {
				log.Fatal(err)
			}
		}
	}
}

func (o *office) issue(w http.ResponseWriter, r *http.Request) {
	var in struct {
		Seat string `json:"seat"`
	}
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil || !seatPattern.MatchString(in.Seat) {
		http.Error(w, "bad seat", http.StatusBadRequest)
		return
	}
	t := ticket{Event: chi.URLParam(r, "event"), Seat: in.Seat, Serial: rand.Text()}
	mac := hmac.New(sha256.New, o.key)
	fmt.Fprintln(mac, t.Serial, t.Event, t.Seat)
	t.Seal = hex.EncodeToString(mac.Sum(nil))
	o.issued.add(t.Serial, t)
	o.journal <- t
	w.Header().Set("Content-Type", "text/html")
	page.Execute(w, t)
}

func main() {
	f, err := os.CreateTemp("", "tickets-*.log")
	if err != nil {
		log.Fatal(err)
	}
	os.Remove(f.Name()) // the journal lasts as long as the process
	o := &office{key: []byte(rand.Text()), journal: make(chan ticket, 8192)}
	o.issued.values = map[string]ticket{}
	go o.write(f)

	r := chi.NewRouter()
	r.Use(middleware.RequestID, middleware.Recoverer, middleware.NoCache)
	r.Post("/events/{event}/tickets", o.issue)
	log.Fatal(http.ListenAndServe(os.Args[1], r))
}
