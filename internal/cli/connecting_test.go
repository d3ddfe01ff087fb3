package cli

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/brunt-dev/brunt/internal/store"
)

// result runs a command line in this process.
func result(t *testing.T, line string) *store.Run {
	t.Helper()
	var stdout, stderr bytes.Buffer
	Main(t.Context(), slices.Insert(strings.Fields(line), 1, "--json", "--store", t.TempDir()), &stdout, &stderr)
	run := new(store.Run)
	if err := json.Unmarshal(stdout.Bytes(), run); err != nil {
		t.Fatalf("%s: %s", line, &stderr)
	}
	return run
}

func unstarted(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Parallel()
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	return server
}

func TestCertificatesResolvingAndResumption(t *testing.T) {
	server := unstarted(t, func(http.ResponseWriter, *http.Request) {})
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	own, file := server.TLS.Certificates[0], filepath.Join(t.TempDir(), "both.pem")
	key, _ := x509.MarshalPKCS8PrivateKey(own.PrivateKey)
	os.WriteFile(file, slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), 0o600)
	// That is the name on httptest's certificate.
	site := fmt.Sprint("example.com:", server.Listener.Addr().(*net.TCPAddr).Port)
	line := fmt.Sprintf("run -n 10 -c 1 --no-observe https://%s/ --resolve %s:127.0.0.1", site, site)

	for _, lacking := range []string{" --cert " + file, " --cacert " + file} {
		if run := result(t, line+lacking); run.Requests.OK != 0 || run.Errors["tls"] == 0 {
			t.Errorf("with only%s: %v", lacking, run.ErrorDetails)
		}
	}
	line += " --cert " + file + " --cacert " + file
	if c := result(t, line).Connections; c.Opened != 1 || *c.Reused != 0.9 || *c.Resumed != 0 {
		t.Errorf("kept: %+v", c)
	}
	if c := result(t, line+" --no-keepalive").Connections; c.Opened != 10 || *c.Reused != 0 || *c.Resumed != 0.9 ||
		*c.Handshake.P50 <= 0 || *c.Connect.Max <= 0 {
		t.Errorf("not kept: %+v", c)
	}
}

func TestSourceAddresses(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has all of 127/8")
	}
	var sources sync.Map
	server := unstarted(t, func(_ http.ResponseWriter, r *http.Request) { sources.Store(r.RemoteAddr[:len("127.0.0.1")], true) })
	server.Start()
	result(t, "run -n 4 -c 1 --no-observe --no-keepalive --source-address 127.0.0.2,127.0.0.3 "+server.URL)
	for address, want := range map[string]bool{"127.0.0.1": false, "127.0.0.2": true, "127.0.0.3": true} {
		if _, used := sources.Load(address); used != want {
			t.Errorf("%s: %v", address, used)
		}
	}
}

func TestFindByConnections(t *testing.T) {
	// A step has one second to read the heap. This process shares its heap with every other test,
	// and can take longer than that to describe it, so the page is written beforehand.
	heap := httptest.NewRecorder()
	pprof.Index(heap, httptest.NewRequest("GET", "/debug/pprof/heap?debug=1", nil))
	var held atomic.Int64
	server := unstarted(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/debug/pprof/heap" && r.FormValue("debug") == "1" {
			w.Write(heap.Body.Bytes())
			return
		}
		if strings.HasPrefix(r.URL.Path, "/debug/pprof/") {
			pprof.Index(w, r)
			return
		}
		if r.URL.Path != "/ws" {
			return
		}
		defer held.Add(-1)
		if held.Add(1) > 12 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if conn, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			defer conn.Close()
			conn.ReadMessage()
		}
	})
	server.Start()
	const flags = "find --by connections --slo p99<2s --hold 1s "
	t.Run("WebSocket", func(t *testing.T) {
		t.Parallel()
		if c := result(t, flags+"--no-observe -c 14 ws"+server.URL[4:]+"/ws").Capacity; c.Rate != 12 || *c.FailsAt != 13 || !c.Conclusive {
			t.Errorf("%+v", c)
		}
	})
	t.Run("HTTP", func(t *testing.T) {
		t.Parallel()
		run := result(t, flags+"-c 100 "+server.URL)
		if c := run.Capacity; c.Rate != 100 || c.FailsAt != nil || run.Unit != "connections" ||
			c.Steps[0].Service.Goroutines < 100 || c.Steps[0].Service.HeapBytes == 0 {
			t.Errorf("%+v, %+v", c, c.Steps[0].Service)
		}
	})
}

func TestStreamCap(t *testing.T) {
	server := unstarted(t, func(http.ResponseWriter, *http.Request) { time.Sleep(100 * time.Millisecond) })
	server.EnableHTTP2, server.Config.HTTP2 = true, &http.HTTP2Config{MaxConcurrentStreams: 2}
	server.StartTLS()
	line := "run -k --http2 --no-observe -R 40 -d 1s " + server.URL
	if run := result(t, line+" -c 1"); len(run.Findings) != 1 || run.Findings[0].ID != "stream-cap" {
		t.Errorf("%+v, %q", run.Findings, run.Warnings)
	}
	if run := result(t, line); len(run.Findings) != 0 || run.Connections.Opened < 2 {
		t.Errorf("with connections to spare: %+v, %+v", run.Findings, run.Connections)
	}
}

func TestReplayKeepsBursts(t *testing.T) {
	var mu sync.Mutex
	var arrived []time.Time
	server := unstarted(t, func(http.ResponseWriter, *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		arrived = append(arrived, time.Now())
	})
	server.Start()
	file := filepath.Join(t.TempDir(), "envoy.log")
	line := func(second int) string {
		return fmt.Sprintf("[2026-03-02T10:00:%02d.000Z] \"GET / HTTP/1.1\" 200\n", second)
	}
	os.WriteFile(file, []byte(line(0)+strings.Repeat(line(6), 20)), 0o600)
	began := time.Now()
	result(t, "replay --no-observe --speed 2 "+file+" --to "+server.URL)
	if len(arrived) != 21 || arrived[1].Sub(began) < 3*time.Second ||
		arrived[20].Sub(arrived[1]) > arrived[1].Sub(arrived[0]) {
		t.Errorf("from %v: %v", began, arrived)
	}
}
