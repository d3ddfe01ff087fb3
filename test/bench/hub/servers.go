//go:build linux

package main

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/brunt-dev/brunt/internal/demo"
	"github.com/brunt-dev/brunt/kit/hub"
	"github.com/brunt-dev/brunt/kit/hub/natsrelay"
	"github.com/brunt-dev/brunt/kit/probe"
	"github.com/brunt-dev/brunt/test/rig"
)

// Every server echoes messages at /echo. Clients of /room share one room, and each message goes to all of them.
const echoPath, roomPath = "/echo", "/room"

const (
	hubName        = "kit/hub"
	hubWithNATS    = "kit/hub with NATS"
	hubWithDeflate = "kit/hub with deflate"
	hubPortable    = "kit/hub with deflate, on the portable path"
)

// server is a WebSocket server that runs in a child process.
type server struct {
	address, scheme string
	pid             int
	stop            func()
}

func (s server) url(path string) string { return s.scheme + "://" + s.address + path }

func (s server) cpuSeconds() float64 {
	p, err := probe.ReadProcess(s.pid)
	if err != nil {
		return 0
	}
	return p.CPUSeconds
}

func startServer(name, scheme, natsURL string) (s server, err error) {
	command := rig.Pinned(serverCore, os.Args[0], "serve", name, scheme, natsURL)
	command.Stderr = os.Stderr
	s.address, s.stop, err = demo.Start(command)
	if err == nil {
		s.scheme, s.pid = scheme, command.Process.Pid
	}
	return s, err
}

func serve(name, scheme, natsURL string) (err error) {
	var pem []byte
	if scheme == "wss" {
		pem, err = rig.SelfSigned()
		if err != nil {
			return err
		}
	}
	listener, err := demo.Listen()
	if err != nil {
		return err
	}
	var handler http.Handler
	switch name {
	case nbioName:
		return serveNbio(listener, pem)
	case gorilla, gorillaWithWriters, coder:
		handler = &blockingServer{library: name}
	default:
		handler, err = hubHandler(name, natsURL)
		if err != nil {
			return err
		}
	}
	return serveHTTP(listener, pem, handler)
}

func serveHTTP(listener net.Listener, pem []byte, handler http.Handler) error {
	if pem != nil {
		certificate, err := tls.X509KeyPair(pem, pem)
		if err != nil {
			return err
		}
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}})
	}
	return http.Serve(listener, handler)
}

func hubHandler(name, natsURL string) (http.Handler, error) {
	var publish func(string, hub.Kind, []byte) error
	options := hub.Options[bool]{
		Authenticate: func(r *http.Request) (inRoom bool, _ error) { return r.URL.Path == roomPath, nil },
		OnOpen: func(c *hub.Conn[bool]) {
			if c.Data {
				c.Join("room")
			}
		},
		OnMessage: func(c *hub.Conn[bool], kind hub.Kind, data []byte) {
			if c.Data {
				publish("room", kind, data)
			} else {
				c.Send(kind, data)
			}
		},
	}
	if name == hubWithDeflate || name == hubPortable {
		// Autobahn's largest message is 16 MiB. In the compression cases, kosoku throws an exception if a response is
		// not compressed.
		options.MaxMessage = 16 << 20
		options.Deflate = true
		options.DeflateFrom = 1
		options.Portable = name == hubPortable
	}
	h := hub.New(options)
	publish = h.Publish
	if name == hubWithNATS {
		conn, err := nats.Connect(natsURL, nats.NoEcho())
		if err != nil {
			return nil, err
		}
		relay, err := natsrelay.Start(conn, natsrelay.Options{Deliver: h.Publish})
		if err != nil {
			return nil, err
		}
		publish = relay.Publish
	}
	mux := http.NewServeMux()
	mux.Handle("/", h)
	mux.HandleFunc("/members", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, len(h.Members("room"))) })
	return mux, nil
}
