//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/brunt-dev/brunt/internal/demo"
	"github.com/brunt-dev/brunt/test/rig"
)

const (
	emptyServer  = "an empty handler"
	jsonServer   = "a handler that encodes 100 records"
	queueServer  = "15,000 requests queued at a semaphore"
	busyServer   = "15,000 goroutines that each wake ten times a second"
	socketServer = "WebSockets"

	// largeCount is the number of connections or goroutines in the benchmarks that need very many.
	largeCount = 15_000
)

var observedServers = map[string]func() http.HandlerFunc{
	emptyServer: func() http.HandlerFunc { return counted(func(http.ResponseWriter, *http.Request) {}) },
	jsonServer: func() http.HandlerFunc {
		type record struct {
			ID    int
			Name  string
			Score float64
		}
		return counted(func(w http.ResponseWriter, _ *http.Request) {
			records := make([]record, 100)
			for i := range records {
				records[i] = record{i, "member " + strconv.Itoa(i), float64(i) / 7}
			}
			json.NewEncoder(w).Encode(records)
		})
	},
	collapsingServer: collapsing,
	bareBackend:      overloadBackend,
	limitedBackend:   limitedOverloadBackend,
	socketServer:     func() http.HandlerFunc { return holdSocket },
	queueServer: func() http.HandlerFunc {
		slots := make(chan struct{}, 50)
		return func(http.ResponseWriter, *http.Request) {
			slots <- struct{}{}
			time.Sleep(5 * time.Millisecond)
			<-slots
		}
	},
	busyServer: func() http.HandlerFunc {
		for range largeCount {
			go func() {
				for range time.Tick(100 * time.Millisecond) {
				}
			}()
		}
		return func(http.ResponseWriter, *http.Request) {}
	},
}

// counted also serves, at /count, the requests and CPU nanoseconds so far.
func counted(handler http.HandlerFunc) http.HandlerFunc {
	var served atomic.Int64
	http.HandleFunc("/count", func(w http.ResponseWriter, _ *http.Request) {
		var used syscall.Rusage
		syscall.Getrusage(syscall.RUSAGE_SELF, &used)
		fmt.Fprint(w, served.Load(), used.Utime.Nano()+used.Stime.Nano())
	})
	return func(w http.ResponseWriter, r *http.Request) {
		handler(w, r)
		served.Add(1)
	}
}

func (b *bench) withServer(name string, do func(address string) error) error {
	return b.withServerOn(b.serverCore, name, do)
}

func (b *bench) withServerOn(core int, name string, do func(address string) error) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	address, stop, err := demo.Start(rig.Pinned(core, self, "-serve", name))
	if err != nil {
		return err
	}
	defer stop()
	return do(address)
}
