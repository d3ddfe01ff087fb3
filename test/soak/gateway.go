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

const gatewayScenario = `base: http://FRONT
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

// gatewayAddresses holds the addresses that the gateway listens on.
type gatewayAddresses struct{ plain, secure, admin, probe string }

func soakGateway(ctx context.Context, watched *monitor) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var listen gatewayAddresses
	pem, pemErr := rig.SelfSigned()
	addressErr := freeAddresses(&listen.plain, &listen.secure, &listen.admin, &listen.probe)
	writeErr := os.WriteFile(filepath.Join(scratch, "both.pem"), pem, 0o600)
	if err := errors.Join(pemErr, addressErr, writeErr); err != nil {
		return err
	}
	placeholders, proxyErr := startGatewayProxies(ctx, listen)
	config := filepath.Join(scratch, "gateway.yaml")
	template := placeholders.Replace(gatewayFile)
	if err := errors.Join(proxyErr, writeConfig(config, template, 0)); err != nil {
		return err
	}
	gateway := command(ctx, filepath.Join(*bin, "brunt-gateway"), "--config", config)
	stop, err := rig.StartListening(gateway, listen.probe)
	if err != nil {
		return fmt.Errorf("the gateway: %w", err)
	}
	defer stop()
	go reloadRepeatedly(ctx, gateway.Process, config, template)

	server := process{name: "gateway", pid: gateway.Process.Pid, runtime: readFromProbe(listen.probe)}
	if err := runLoad(ctx, watched, server, placeholders.Replace(gatewayScenario), "200"); err != nil {
		return err
	}
	return printReloadMetrics(listen.admin)
}

// startGatewayProxies starts the backend, and fault proxies on both sides of the gateway. The replacer that it returns
// fills in the addresses in gatewayFile and gatewayScenario.
func startGatewayProxies(ctx context.Context, listen gatewayAddresses) (*strings.Replacer, error) {
	backend := newBackend().Listener.Addr().String()
	first, firstErr := startFaultProxy(ctx, backend, true,
		chaos.Fault{Errors: 0.6},
		chaos.Fault{Truncations: 0.2},
		chaos.Fault{Slowdown: 20 * time.Millisecond},
		chaos.Fault{Resets: 1})
	second, secondErr := startFaultProxy(ctx, backend, false,
		chaos.Fault{Resets: 0.02},
		chaos.Fault{Reconnect: true},
		chaos.Fault{Partition: chaos.Replies},
		chaos.Fault{Bandwidth: 500e3},
		chaos.Fault{Delay: 300 * time.Millisecond})
	front, frontErr := startFaultProxy(ctx, listen.plain, false, clientFaults...)
	tlsFront, tlsErr := startFaultProxy(ctx, listen.secure, false,
		chaos.Fault{Resets: 0.01},
		chaos.Fault{Reconnect: true, TLSFailures: 0.3, TLSStalls: 0.1},
		chaos.Fault{Partition: chaos.Replies})
	placeholders := strings.NewReplacer(
		"PLAIN", listen.plain, "SECURE", listen.secure, "ADMIN", listen.admin, "PROBE", listen.probe,
		"FIRST", first, "SECOND", second, "TLSFRONT", tlsFront, "FRONT", front)
	return placeholders, errors.Join(firstErr, secondErr, frontErr, tlsErr)
}

// writeConfig writes one version of the gateway's config. Every fifth version is invalid, so that some reloads fail.
func writeConfig(path, template string, version int) error {
	text := strings.ReplaceAll(template, "TURN", fmt.Sprint(version))
	if version%5 == 4 {
		text += "  - {match: /mistake, upstream: none}\n"
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

// reloadRepeatedly has the gateway load a new version of its config every two seconds, until ctx ends.
func reloadRepeatedly(ctx context.Context, gateway *os.Process, path, template string) {
	for version := 1; sleep(ctx, 2*time.Second); version++ {
		if err := writeConfig(path, template, version); err != nil {
			return
		}
		gateway.Signal(syscall.SIGHUP)
	}
}

func printReloadMetrics(admin string) error {
	page, err := rig.Fetch("http://" + admin + "/metrics")
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, "brunt_gateway_reloads") {
			fmt.Print(line)
		}
	}
	return err
}
