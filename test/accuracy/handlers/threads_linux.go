package main

import (
	"log"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

func init() { register(map[string]service{"spooler": {"thread-pileup", spooler}}) }

// spooler takes a file lock, which blocks a thread where a mutex would not.
func spooler() http.HandlerFunc {
	spool, err := os.CreateTemp("", "spool")
	if err != nil {
		log.Fatal(err)
	}
	os.Remove(spool.Name())
	path := "/proc/self/fd/" + strconv.Itoa(int(spool.Fd()))
	return func(http.ResponseWriter, *http.Request) {
		defer runtime.KeepAlive(spool)
		file, err := os.Open(path)
		if err != nil {
			return
		}
		defer file.Close()
		syscall.Flock(int(file.Fd()), syscall.LOCK_EX) // want spooler
		time.Sleep(3 * time.Millisecond)
	}
}
