//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/brunt-dev/brunt/internal/chaos"
	"github.com/brunt-dev/brunt/test/rig"
)

// gatewayFile has a name and a timeout that change at each reload, so that upstreams are made and retired.
const gatewayFile = `listen:
  - address: PLAIN
  - {address: SECURE, tls: {cert: both.pem, key: both.pem}}
admin: ADMIN
probe: PROBE
access_log: /dev/null
limits: {stale_memory: 4MiB}
rate_limits: {each: {rate: 100/s, by: "header:X-User"}}
upstreams:
  api: {servers: [http://FIRST, http://SECOND], timeout: 1s, health: {path: /items/0}}
  upload-TURN: {servers: [h2c://SECOND], timeout: 1.TURNs}
  sockets: {servers: [http://SECOND]}
routes:
  - {match: GET /items/, upstream: api, tier: P2, rate_limit: each, degrade: {stale: 1m}, shadow: {upstream: upload-TURN, percent: 10}}
  - {match: POST /echo, upstream: upload-TURN, tier: P0}
  - {match: /ws, upstream: sockets}
`

const journeys = `base: http://FRONT
flows:
  - name: browse
    weight: 8
    steps:
      - {get: "/items/{{zipf 1000}}", headers: {X-User: "{{int 1 50}}"}, save: {next: next}}
      - {get: "https://TLSFRONT/items/{{next}}?at={{seq}}", http2: true, headers: {X-User: "{{uuid}}"}}
      - {post: "https://TLSFRONT/echo", body: "{{text 5000}}"}
  - name: talk
    steps:
      - websocket: /ws?room={{uuid}}
        steps: [{send: hello, reply: hello}, {hold: 3s}]
`

func newBackend() *httptest.Server {
	mux := http.NewServeMux()
	mux.Handle("/ws", roomsHub())
	mux.HandleFunc("GET /items/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"next":7,"text":"%2000s"}`, "")
	})
	mux.HandleFunc("POST /echo", func(w http.ResponseWriter, r *http.Request) { io.Copy(w, r.Body) })
	server := httptest.NewUnstartedServer(mux)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	return server
}

func soakGateway(ctx context.Context, watched *monitor) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var plain, secure, admin, probe string
	pem, err := rig.SelfSigned()
	if err := errors.Join(err, freeAddresses(&plain, &secure, &admin, &probe),
		os.WriteFile(filepath.Join(scratch, "both.pem"), pem, 0o600)); err != nil {
		return err
	}
	backend := newBackend().Listener.Addr().String()
	first, firstErr := startFaultProxy(ctx, backend, true, chaos.Fault{Errors: 0.6}, chaos.Fault{Truncations: 0.2},
		chaos.Fault{Slowdown: 20 * time.Millisecond}, chaos.Fault{Resets: 1})
	second, secondErr := startFaultProxy(ctx, backend, false, chaos.Fault{Resets: 0.02}, chaos.Fault{Reconnect: true}, chaos.Fault{Partition: chaos.Replies}, chaos.Fault{Bandwidth: 500e3}, chaos.Fault{Delay: 300 * time.Millisecond})
	front, frontErr := startFaultProxy(ctx, plain, false, clientFaults...)
	tlsFront, tlsErr := startFaultProxy(ctx, secure, false, chaos.Fault{Resets: 0.01},
		chaos.Fault{Reconnect: true, TLSFailures: 0.3, TLSStalls: 0.1}, chaos.Fault{Partition: chaos.Replies})
	file := filepath.Join(scratch, "gateway.yaml")
	addresses := strings.NewReplacer("PLAIN", plain, "SECURE", secure, "ADMIN", admin, "PROBE", probe,
		"FIRST", first, "SECOND", second, "TLSFRONT", tlsFront, "FRONT", front)
	write := func(turn int) error {
		text := strings.ReplaceAll(addresses.Replace(gatewayFile), "TURN", fmt.Sprint(turn))
		if turn%5 == 4 {
			text += "  - {match: /mistake, upstream: none}\n"
		}
		return os.WriteFile(file, []byte(text), 0o600)
	}
	if err := errors.Join(firstErr, secondErr, frontErr, tlsErr, write(0)); err != nil {
		return err
	}
	gateway := command(ctx, filepath.Join(*bin, "brunt-gateway"), "--config", file)
	stop, err := rig.StartListening(gateway, probe)
	if err != nil {
		return fmt.Errorf("the gateway: %w", err)
	}
	defer stop()
	go func() {
		for turn := 1; pause(ctx, 2*time.Second) && write(turn) == nil; turn++ {
			gateway.Process.Signal(syscall.SIGHUP)
		}
	}()
	if err := load(ctx, watched, process{"gateway", gateway.Process.Pid, probed(probe)},
		addresses.Replace(journeys), "200"); err != nil {
		return err
	}
	page, err := rig.Fetch("http://" + admin + "/metrics")
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, "brunt_gateway_reloads") {
			fmt.Print(line)
		}
	}
	return err
}
