//go:build linux

// Cramped runs with a low limit on descriptors.
package main

import (
	"log"
	"net/http"
	"os"
	"syscall"
	"time"
)

func main() {
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: 64}); err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(30 * time.Millisecond) })))
}
