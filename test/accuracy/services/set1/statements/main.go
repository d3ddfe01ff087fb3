// Statements exports an account's entries as CSV.
package main

import (
	"hash/crc32"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"
)

type entry struct {
	day   string
	memo  string
	cents int
}

type ledger struct {
	sync.RWMutex
	accounts map[string][]entry
}

func (l *ledger) entries(account string) []entry {
	l.RLock()
	defer l.RUnlock()
	return l.accounts[account]
}

func render(entries []entry) string {
	out := "date,memo,cents,balance\n"
	balance := 0
	for _, e := range entries {
		balance += e.cents
		amount, total := strconv.Itoa(e.cents), strconv.Itoa(balance)
		out += e.day + "," + e.memo + "," + amount + "," + total + "\n" // want
	}
	return out
}

func (l *ledger) statement(w http.ResponseWriter, r *http.Request) {
	entries := l.entries(r.PathValue("id"))
	if entries == nil {
		http.NotFound(w, r)
		return
	}
	csv := render(entries)
	tag := strconv.Quote(strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(csv))), 16))
	w.Header().Set("ETag", tag)
	if r.Header.Get("If-None-Match") == tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	w.Header().Set("Content-Type", "text/csv")
	io.WriteString(w, csv)
}

func private(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "private, no-cache")
		next.ServeHTTP(w, r)
	})
}

func load() *ledger {
	memos := []string{"Card payment at grocery store", "Standing order to savings", "Incoming bank transfer"}
	first := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	l := &ledger{accounts: map[string][]entry{}}
	for id := range 50 {
		entries := make([]entry, 240)
		for i := range entries {
			entries[i] = entry{first.AddDate(0, 0, i).Format(time.DateOnly), memos[i%3], (id+i*317)%9000 - 4000}
		}
		l.accounts[strconv.Itoa(id)] = entries
	}
	return l
}

func main() {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /accounts/{id}/statement", load().statement)
	srv := &http.Server{Addr: os.Args[1], Handler: private(mux), ReadHeaderTimeout: 5 * time.Second}
	log.Fatal(srv.ListenAndServe())
}
