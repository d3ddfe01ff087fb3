package main

import (
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"
)

var waitingServices = map[string]service{
	"thumbnails": {"concurrency-cap", thumbnails},
	"converter":  {"concurrency-cap", func() http.HandlerFunc { return converter(4) }},
	"audit":      {"slow-consumer", audit},
	"chatty":     {"sync-logging", chatty},
	"journal":    {"fsync-per-write", journal},
	"dashboard":  {"pool-too-small", dashboard},
	"basket":     {"n-plus-one", basket},
	"forecast":   {"connection-churn", forecast},
	"prices":     {"cache-stampede", prices},
}

func thumbnails() http.HandlerFunc {
	slots := make(chan struct{}, 5)
	return func(w http.ResponseWriter, r *http.Request) {
		select { // want thumbnails
		case slots <- struct{}{}:
			defer func() { <-slots }()
			time.Sleep(10 * time.Millisecond)
		case <-r.Context().Done():
		}
	}
}

func converter(workers int) http.HandlerFunc {
	jobs := make(chan chan<- string)
	for range workers {
		go func() {
			for result := range jobs {
				time.Sleep(8 * time.Millisecond)
				result <- "converted"
			}
		}()
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		result := make(chan string, 1)
		jobs <- result // want converter
		io.WriteString(w, <-result)
	}
}

func audit() http.HandlerFunc {
	events := make(chan string, 16)
	db := openDatabase(100, 2*time.Millisecond)
	go func() {
		for event := range events {
			db.QueryRow("insert into audit values (?) returning id", event).Scan(new(int)) // want audit
		}
	}()
	return func(_ http.ResponseWriter, r *http.Request) {
		events <- r.URL.Path
	}
}

// collector sends each log line on, and waits for that.
type collector string

func (c collector) Write(line []byte) (int, error) {
	return len(line), fetch(http.DefaultClient, string(c))
}

func fetch(client *http.Client, url string) error {
	reply, err := client.Get(url) // want forecast, want prices
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	_, err = io.Copy(io.Discard, reply.Body)
	return err
}

func chatty() http.HandlerFunc {
	logger := slog.New(slog.NewJSONHandler(collector("http://"+startBackend(100, time.Millisecond)), nil))
	return func(_ http.ResponseWriter, r *http.Request) {
		logger.Info("served", "path", r.URL.Path) // want chatty
	}
}

func journal() http.HandlerFunc {
	var mu sync.Mutex
	file, err := os.CreateTemp("", "journal")
	if err != nil {
		log.Fatal(err)
	}
	os.Remove(file.Name())
	return func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintln(file, r.URL.Path)
		file.Sync() // want journal
	}
}

// dashboard does its queries on goroutines of their own.
func dashboard() http.HandlerFunc {
	db := openDatabase(200, 5*time.Millisecond)
	db.SetMaxOpenConns(4)
	db.SetMaxIdleConns(4)
	return func(http.ResponseWriter, *http.Request) {
		var panels sync.WaitGroup
		for range 2 {
			panels.Go(func() {
				db.QueryRow("select count(*) from orders").Scan(new(int)) // want dashboard
			})
		}
		panels.Wait()
	}
}

func basket() http.HandlerFunc {
	db := openDatabase(200, time.Millisecond)
	db.SetMaxOpenConns(10)
	db.SetMaxIdleConns(10)
	return func(_ http.ResponseWriter, r *http.Request) {
		for item := range 20 {
			db.QueryRowContext(r.Context(), "select price from items where id = ?", item).Scan(new(int)) // want basket
		}
	}
}

func forecast() http.HandlerFunc {
	url := "http://" + startBackend(1000, 0)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := fetch(client, url); err != nil { // want forecast
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	}
}

// prices caches for a second, and every request that finds it stale reloads it.
func prices() http.HandlerFunc {
	var mu sync.Mutex
	var loaded time.Time
	url := "http://" + startBackend(20, 50*time.Millisecond)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}
	return func(http.ResponseWriter, *http.Request) {
		mu.Lock()
		stale := time.Since(loaded) > time.Second
		mu.Unlock()
		if stale && fetch(client, url) == nil { // want prices
			mu.Lock()
			loaded = time.Now()
			mu.Unlock()
		}
	}
}
