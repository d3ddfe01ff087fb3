// Handlers is a set of small services, each with one known bottleneck or none.
// A comment "want NAME" marks the line that a diagnosis of NAME should point to.
package main

import (
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"slices"
)

// service is one service.
type service struct {
	finding string // the right first finding; empty for a healthy one
	start   func() http.HandlerFunc
}

var services = map[string]service{}

func register(group map[string]service) { maps.Copy(services, group) }

// With no argument it lists the services. With one, it serves that service on a
// free port, prints the address, and ends when its standard input does.
func main() {
	register(lockServices)
	register(cpuServices)
	register(dependencyServices)
	register(waitingServices)
	register(memoryServices)
	register(connectionServices)
	register(healthyServices)
	if len(os.Args) < 2 {
		for _, name := range slices.Sorted(maps.Keys(services)) {
			fmt.Println(name, services[name].finding)
		}
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	if os.Args[1] == backendRole {
		log.Fatal(serveBackend(listener, os.Args[2:]))
	}
	p, known := services[os.Args[1]]
	if !known {
		log.Fatalf("there is no service %q", os.Args[1])
	}
	http.Handle("/work", p.start())
	fmt.Println(listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
