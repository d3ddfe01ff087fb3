//go:build linux

package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/brunt-dev/brunt/bench/rig"
	"github.com/brunt-dev/brunt/bench/soak/sweep"
	"github.com/brunt-dev/brunt/kit/hub"
	"github.com/brunt-dev/brunt/kit/probe"
)

// roomsHub passes each message on to the sender's room.
func roomsHub() http.Handler {
	var h *hub.Hub[string]
	h = hub.New(hub.Options[string]{
		Heartbeat: 2 * time.Second, Timeout: 2 * time.Second, // so that a partition makes dead peers
		Authenticate: func(r *http.Request) (string, error) { return r.FormValue("room"), nil },
		OnOpen:       func(c *hub.Conn[string]) { c.Join(c.Data) },
		OnMessage:    func(c *hub.Conn[string], kind hub.Kind, data []byte) { h.Publish(c.Data, kind, data) },
	})
	return h
}

func serveHub(address string) error {
	sweep.OnSignal()
	mux := http.NewServeMux()
	mux.Handle("/ws", roomsHub())
	mux.Handle("/debug/", probe.Handler(probe.Options{}))
	return (&http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe()
}

// visits has users who talk in rooms that last, and users who idle in rooms that are never used again.
const visits = `base: http://%s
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
      - websocket: /ws?room={{uuid}}
        steps:
          - {send: "{{text 20000}}", reply: true}
          - hold: 40s
`

func soakHub(ctx context.Context, watched *ward) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var address string
	if err := freeAddresses(&address); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	server := command(ctx, self, "-hub", address)
	stop, err := rig.StartListening(server, address)
	if err != nil {
		return fmt.Errorf("the hub: %w", err)
	}
	defer stop()
	front, err := troubled(ctx, address, false, clientFaults...)
	if err != nil {
		return err
	}
	return load(ctx, watched, patient{"hub", server.Process.Pid, probed(address)}, fmt.Sprintf(visits, front), "90")
}
