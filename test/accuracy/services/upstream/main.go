// Upstream is the HTTP dependency of the small services. It is a process of
// its own, or it would show in their profiles.
//
//	upstream PLAIN-ADDRESS TLS-ADDRESS
//
// A request to any path takes ?ms= milliseconds on one of ?workers= workers (by
// default there is no limit), and is answered with ?bytes= of JSON.
package main

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

var (
	mu    sync.Mutex
	pools = map[int]chan struct{}{} // by size; guarded by mu
)

func workerPool(workers int) chan struct{} {
	mu.Lock()
	defer mu.Unlock()
	if pools[workers] == nil {
		pools[workers] = make(chan struct{}, workers)
	}
	return pools[workers]
}

func serve(w http.ResponseWriter, r *http.Request) {
	number := func(name string) int {
		n, _ := strconv.Atoi(r.URL.Query().Get(name))
		return max(n, 0)
	}
	if workers := number("workers"); workers > 0 {
		busy := workerPool(workers)
		select {
		case busy <- struct{}{}:
			defer func() { <-busy }()
		case <-r.Context().Done():
			return
		}
	}
	time.Sleep(time.Duration(number("ms")) * time.Millisecond)
	fmt.Fprintf(w, `{"value":42,"text":%q}`, strings.Repeat("x", min(number("bytes"), 1<<20)))
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: upstream PLAIN-ADDRESS TLS-ADDRESS")
	}
	borrowed := httptest.NewTLSServer(nil) // for its certificate
	borrowed.Close()
	secure := &http.Server{Addr: os.Args[2], Handler: http.HandlerFunc(serve), TLSConfig: borrowed.TLS}
	go func() { log.Fatal(secure.ListenAndServeTLS("", "")) }()
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(serve)))
}
