//go:build linux

// Doorman checks each connection before it accepts the next, and keeps none alive.
package main

import (
	"log"
	"net"
	"net/http"
	"os"
	"syscall"
	"time"
)

type checking struct{ net.Listener }

func (l checking) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	time.Sleep(2 * time.Millisecond) // want
	return conn, err
}

func main() {
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	raw, _ := listener.(*net.TCPListener).SyscallConn()
	raw.Control(func(fd uintptr) { syscall.Listen(int(fd), 16) })
	server := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})}
	server.SetKeepAlivesEnabled(false)
	log.Fatal(server.Serve(checking{listener}))
}
