package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/brunt-dev/brunt/internal/demo"
)

const backendRole = "backend"

// backends keeps each one's pipe from being collected, which would end it.
var backends []func()

// startBackend starts a dependency that has so many workers, each taking so
// long. It is a process of its own, or it would show in the patient's profiles.
func startBackend(workers int, each time.Duration) (address string) {
	address, stop, err := demo.Start(exec.Command(os.Args[0], backendRole, strconv.Itoa(workers), each.String()))
	if err != nil {
		log.Fatal(err)
	}
	backends = append(backends, stop)
	return address
}

func serveBackend(listener net.Listener, arguments []string) error {
	workers, _ := strconv.Atoi(arguments[0])
	each, _ := time.ParseDuration(arguments[1])
	busy := make(chan struct{}, workers)
	fmt.Println(listener.Addr())
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		busy <- struct{}{}
		time.Sleep(each)
		<-busy
		fmt.Fprint(w, "42")
	}))
}
