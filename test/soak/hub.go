//go:build linux

package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/brunt-dev/brunt/kit/hub"
	"github.com/brunt-dev/brunt/kit/probe"
	"github.com/brunt-dev/brunt/test/rig"
)

// roomsHub passes each message on to the sender's room.
func roomsHub() http.Handler {
	var h *hub.Hub[string]
	h = hub.New(hub.Options[string]{
		// These are short so that the hub detects dead peers during a partition.
		Heartbeat:    2 * time.Second,
		Timeout:      2 * time.Second,
		Authenticate: func(r *http.Request) (string, error) { return r.FormValue("room"), nil },
		OnOpen:       func(c *hub.Conn[string]) { c.Join(c.Data) },
		OnMessage:    func(c *hub.Conn[string], kind hub.Kind, data []byte) { h.Publish(c.Data, kind, data) },
	})
	return h
}

func serveHub(address, tlsAddress string) error {
	pem, err := rig.SelfSigned()
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(pem, pem)
	if err != nil {
		return err
	}
	secure, err := tls.Listen("tcp", tlsAddress, &tls.Config{Certificates: []tls.Certificate{pair}})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/ws", roomsHub())
	mux.Handle("/debug/", probe.Handler(probe.Options{}))
	server := &http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(secure)
	return server.ListenAndServe()
}

// hubScenario has users who talk in long-lived rooms, and users who idle over TLS in rooms that are used only once.
const hubScenario = `base: http://%s
flows:
  - name: talk
    weight: 2
    steps:
      - websocket: /ws?room={{int 1 100}}
        steps:
          - repeat: 3
            steps:
              - think: 500ms..1500ms
              - {send: "from-{{user}}. {{text 200}}", reply: "from-{{user}}."}
  - name: idle
    steps:
      - websocket: wss://%s/ws?room={{uuid}}
        steps:
          - {send: "{{text 20000}}", reply: true}
          - hold: 40s
`

func soakHub(ctx context.Context, watched *monitor) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var address, tlsAddress string
	if err := freeAddresses(&address, &tlsAddress); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	server := command(ctx, self, "-hub", address, "-hub-tls", tlsAddress)
	stop, err := rig.StartListening(server, address)
	if err != nil {
		return fmt.Errorf("the hub: %w", err)
	}
	defer stop()
	front, err := startFaultProxy(ctx, address, false, clientFaults...)
	if err != nil {
		return err
	}
	tlsFront, err := startFaultProxy(ctx, tlsAddress, false, clientFaults...)
	if err != nil {
		return err
	}
	scenario := fmt.Sprintf(hubScenario, front, tlsFront)
	return runLoad(ctx, watched, process{"hub", server.Process.Pid, readFromProbe(address)}, scenario, "90")
}
