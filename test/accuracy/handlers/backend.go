package main

import (
	"crypto/tls"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/brunt-dev/brunt/internal/demo"
)

const backendRole = "backend"

// backends keeps each one's pipe from being collected, which would end it.
var backends []func()

// startBackend starts a dependency that has so many workers, each taking so
// long. It is a process of its own, or it would show in the service's profiles.
// With the option "tls" it speaks that.
func startBackend(workers int, each time.Duration, options ...string) (address string) {
	address, stop, err := demo.Start(exec.Command(os.Args[0], append([]string{backendRole, strconv.Itoa(workers), each.String()}, options...)...))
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
	if slices.Contains(arguments, "tls") {
		borrowed := httptest.NewTLSServer(nil) // for its certificate
		borrowed.Close()
		listener = tls.NewListener(listener, borrowed.TLS)
	}
	fmt.Println(listener.Addr())
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		busy <- struct{}{}
		time.Sleep(each)
		<-busy
		fmt.Fprint(w, "42")
	}))
}
