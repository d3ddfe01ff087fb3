package main

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

var memoryServices = map[string]service{
	"router":   {"repeated-setup", func() http.HandlerFunc { return router }},
	"squeezer": {"repeated-setup", func() http.HandlerFunc { return squeezer }},
	"tidy":     {"gc-forced", tidy},
	"cramped":  {"memory-limit-thrash", cramped},
	"atlas":    {"heap-scan", atlas},
	"hoarder":  {"memory-leak", hoarder},
	"notifier": {"goroutine-leak", func() http.HandlerFunc { return notifier }},
	"reader":   {"fd-leak", reader},
	"pinger":   {"connection-leak", pinger},
}

func router(w http.ResponseWriter, r *http.Request) {
	route := regexp.MustCompile(`^/(work|users/[a-z0-9_]{3,40}|orders/[0-9a-f]{32}(/items/\d{1,9})?|search/[\pL\pN]{1,60})$`) // want router
	fmt.Fprint(w, route.MatchString(r.URL.Path))
}

func squeezer(w http.ResponseWriter, _ *http.Request) {
	zip := gzip.NewWriter(w)
	defer zip.Close()
	fmt.Fprint(zip, "hello") // want squeezer
}

func tidy() http.HandlerFunc {
	index := grow(13)
	return func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, index.depth)
		runtime.GC() // want tidy
	}
}

func cramped() http.HandlerFunc {
	index := grow(20)
	debug.SetMemoryLimit(24 << 20)
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, len(products(100)), index.depth) }
}

func atlas() http.HandlerFunc {
	type place struct{ next, near *place }
	var all *place
	for range 6_000_000 {
		all = &place{all, all} // want atlas
	}
	return func(w http.ResponseWriter, r *http.Request) {
		tile := make([]byte, 256<<10+len(r.URL.Path))
		fmt.Fprint(w, len(tile), all.next != nil)
	}
}

func hoarder() http.HandlerFunc {
	var recent sync.Map
	return func(_ http.ResponseWriter, r *http.Request) {
		recent.Store(time.Now(), make([]byte, 8<<10)) // want hoarder
	}
}

func notifier(w http.ResponseWriter, _ *http.Request) {
	sent := make(chan bool)
	go func() {
		sent <- true // want notifier
	}()
	fmt.Fprint(w, "queued")
}

func reader() http.HandlerFunc {
	var open sync.Map
	return func(w http.ResponseWriter, _ *http.Request) {
		if time.Now().UnixMicro()%10 == 0 {
			file, _ := os.Open(os.Args[0]) // want reader
			open.Store(file, true)
		}
	}
}

func pinger() http.HandlerFunc {
	url := "http://" + startBackend(100, 0)
	return func(w http.ResponseWriter, _ *http.Request) {
		if time.Now().UnixMicro()%10 == 0 {
			if reply, err := http.Get(url); err == nil { // want pinger
				fmt.Fprint(w, reply.Status)
			}
		}
	}
}
