// Guarded uses the kit, and starts no probe of its own.
package main

import (
	"net/http"
	"os"
	"time"

	"github.com/brunt-dev/brunt/kit/limiter"
)

func main() {
	l := limiter.New(limiter.Options{Name: "api", Max: 2, MaxWait: 5 * time.Millisecond})
	http.ListenAndServe(os.Args[1], l.Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(20 * time.Millisecond) }), nil))
}
