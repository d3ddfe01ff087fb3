package main

import (
	"net/http"
	_ "net/http/pprof"
	"os"
)

// A build without the probe is observed through plain pprof.
func init() {
	if address := os.Getenv("PPROF_ADDR"); address != "" {
		go http.ListenAndServe(address, nil)
	}
}
