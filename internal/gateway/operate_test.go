package gateway

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/scenario/accesslog"
)

func TestReloadsUnderLoadLoseNothing(t *testing.T) {
	everyWay(t, func(r *rig) {
		servers := []string{r.backend(echo), r.backend(echo)}
		config := func(i int) string {
			return r.upstream(fmt.Sprintf("timeout: %ds", 30+i), servers[i%2]) + oneRoute + fmt.Sprintf("access_log: access.log\nresponse_headers: {set: {Config: %d}}", i)
		}
		r.run(config(0))
		var served atomic.Int64
		var stop atomic.Bool
		var users sync.WaitGroup
		for range 4 {
			users.Go(func() {
				for ; !stop.Load(); served.Add(1) {
					response, err := r.client.Do(r.request("POST", "/", strings.NewReader("body")))
					if err != nil || response.StatusCode != 200 || string(must(io.ReadAll(response.Body))) != "body" {
						r.Errorf("%v, %v", response, err)
					}
				}
			})
		}
		for i := range 100 {
			r.must(r.reload(config(i + 1)))
			for before := served.Load(); served.Load() < before+2; {
				time.Sleep(time.Millisecond)
			}
		}
		stop.Store(true)
		users.Wait()
		r.same("the last config", r.get("/").Header.Get("Config"), 100)
		r.client.CloseIdleConnections()
		r.drain()
		r.same("lines", strings.Count(string(must(os.ReadFile(filepath.Join(r.dir, "access.log")))), "\n"), served.Load()+1)
	})
}

func TestABadReloadChangesNothing(t *testing.T) {
	r := plainRig(t)
	r.runBefore(says("old"))
	other := r.upstream("", r.backend(says("new"))) + oneRoute
	for _, text := range []string{"routes: {", other + "probe: " + r.address, other + "access_log: " + r.dir} {
		r.same(text, []any{r.reload(text) != nil, r.get("/"), r.metric("last_reload_ok")}, "[true 200 old 0]")
	}
}

func TestDrainLetsRequestsEnd(t *testing.T) {
	everyWay(t, func(r *rig) {
		var arrivals atomic.Int64
		release, answered, drained := make(chan bool), make(chan string, 1), make(chan int, 1)
		r.runBefore(func(w http.ResponseWriter, _ *http.Request) {
			arrivals.Add(1)
			<-release
			io.WriteString(w, "done")
		})
		r.dial("")
		go func() {
			defer close(answered)
			answered <- r.get("/").String()
		}()
		r.eventually("the request arrives", func() bool { return arrivals.Load() > 0 })
		go func() { drained <- r.drain() }()
		r.eventually("it is no longer ready", func() bool { return r.askAdmin("/healthz").StatusCode == 503 })
		close(release)
		r.same("all", []any{<-answered, <-drained, arrivals.Load()}, "[200 done 0 1]")
	})
}

func TestTheAccessLogIsOneThatReplayReads(t *testing.T) {
	r := plainRig(t)
	r.run(r.upstream("", r.backend(echo)) + oneRoute + "access_log: access.log")
	r.get("/a/%2F?page=2&access_token=hunter2", "User-Agent: \"é\u009b", "Authorization: hunter2")
	r.await(`requests_total{code="2xx",route="/"}`, 1)
	r.client.CloseIdleConnections()
	r.drain()
	path := filepath.Join(r.dir, "access.log")
	if text := must(os.ReadFile(path)); !json.Valid(text) || strings.Contains(string(text), "hunter2") ||
		strings.Contains(string(text), "\u009b") {
		t.Errorf("the log has %s", text)
	}
	e := slices.Collect((&accesslog.Log{Path: path}).Entries())[0]
	r.same("entry", []any{e.Method, e.Target, e.Status, e.Headers, time.Since(e.At) < time.Hour}, "[GET /a/%2F?page=2 200 [{User-Agent \"é\u009b}] true]")
}

func TestAdminPages(t *testing.T) {
	r := plainRig(t)
	r.run(strings.ReplaceAll(r.upstream("", r.backend(echo))+oneRoute, "api", "watched"))
	r.get("/users/12345")
	r.await(`tier_requests_total{result="served",tier="P1"}`, 1)
	r.same("a path in the metrics", strings.Contains(r.askAdmin("/metrics").body, "/users"), false)
	page := r.askAdmin("/").body
	r.same("the page", []bool{strings.Contains(page, "100%"), strings.Contains(page, "<td>watched"), strings.HasSuffix(page, "</html>\n")}, "[true true true]")
}

func TestProfilesAreServedOnlyAtTheirOwnAddress(t *testing.T) {
	r := plainRig(t)
	// The probe's registry is the process's, where other tests' gateways replace and remove "api".
	config := strings.ReplaceAll(r.upstream("", r.backend(echo))+oneRoute, "api", "profiled")
	r.run(config)
	checkAdmin := func() {
		for _, path := range []string{"/debug/pprof/", "/debug/pprof/heap", "/debug/brunt/state"} {
			r.same(path, r.askAdmin(path).StatusCode, http.StatusNotFound)
		}
	}
	checkAdmin()
	r.must(r.reload(config + "probe: 'localhost:0'"))
	checkAdmin()

	refusal := must(pprof.New(r.admin, pages.Access{})).Check(t.Context(), time.Minute)
	r.same("what brunt makes of the admin address", errors.Is(refusal, pages.ErrGatewayAdmin), true)

	address := r.current.Load().probe.listener.Addr().String()
	state, err := must(pprof.New(address, pages.Access{})).Fetch(t.Context(), pprof.StatePage, nil, time.Minute, 1<<20)
	r.must(err)
	r.same("the probe", strings.Contains(string(state), "limiter profiled"), true)

	otherHost := pages.Access{Header: http.Header{"Host": {"site.example"}}}
	refusal = must(pprof.New(address, otherHost)).Check(t.Context(), time.Minute)
	r.same("under another name", refusal, pages.Refusal(http.StatusMisdirectedRequest))
}

func TestTheLogHidesSecretsInErrors(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "api-key=opensesame")
	var written strings.Builder
	log := newLog(&written, secretsOf(&config.Config{Redis: config.Redis{URL: "redis://:swordfish@cache"}}))
	log.Warn("lost", "error", errors.New("http://collector/a?token=hunter2 refused opensesame and swordfish"))
	const want = `error="http://collector/a?token=REDACTED refused REDACTED and REDACTED"`
	if !strings.Contains(written.String(), want) {
		t.Error(written.String())
	}
}

func TestAnEndpointForTracesIsABase(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "https://collector/v2/trace")
	for endpoint, want := range map[string]string{
		"http://collector:4318":             "http://collector:4318/v1/traces",
		"http://collector:4318/":            "http://collector:4318/v1/traces",
		"https://collector/otlp":            "https://collector/otlp/v1/traces",
		"https://collector/a/otlp/":         "https://collector/a/otlp/v1/traces",
		"https://collector/otlp/v1/traces":  "https://collector/otlp/v1/traces",
		"https://collector/otlp/v1/traces/": "https://collector/otlp/v1/traces",
		"https://collector/v2/trace":        "https://collector/v2/trace",
	} {
		if got := tracesURL(endpoint); got != want {
			t.Errorf("spans for %s go to %s", endpoint, got)
		}
	}
}

func TestSpansAreExportedAndBecomeTheParent(t *testing.T) {
	const trace, parent = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	r, exported := plainRig(t), make(chan string, 1)
	collector := r.backend(func(_ http.ResponseWriter, request *http.Request) {
		exported <- request.URL.Path + hex.EncodeToString(must(io.ReadAll(request.Body)))
	})
	r.run(r.upstream("", r.backend(echo)) + oneRoute + "tracing: {endpoint: '" + collector + "/otlp'}")
	sent := strings.Split(r.get("/", "Traceparent: 00-"+trace+"-"+parent+"-01").Header.Get("Got-Traceparent"), "-")
	r.client.CloseIdleConnections()
	r.drain()
	if spans := <-exported; sent[1] != trace || sent[2] == parent || !strings.HasPrefix(spans, "/otlp/v1/traces") ||
		!strings.Contains(spans, sent[2]) || !strings.Contains(spans, parent) {
		t.Errorf("the backend got %v, and the collector %s", sent, spans)
	}
}

func TestDrainReachesHTTP2ConnectionsOfOlderLimits(t *testing.T) {
	everyWay(t, func(r *rig) {
		config := r.upstream("", r.backend(says("ok"))) + oneRoute
		r.run(config)
		r.same("before", r.get("/"), "200 ok")
		for _, idle := range []string{"1h", "2h"} {
			r.must(r.reload(config + "limits: {idle_timeout: " + idle + "}"))
		}
		r.same("cut", r.drain(), 0)
	}, func(w way) bool { return w.h2 })
}
