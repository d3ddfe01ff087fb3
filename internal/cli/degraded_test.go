package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brunt-dev/brunt/internal/store"
)

// fallbackServer speaks HTTP/1.1 and h2c. It answers every request with a fallback, but on /half every second one.
func fallbackServer(t *testing.T) *httptest.Server {
	var requests atomic.Int64
	server := unstarted(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/half" || requests.Add(1)%2 == 0 {
			w.Header().Set("Brunt-Degraded", "static")
		}
		if r.URL.Path == "/events" {
			w.Header().Set("Content-Type", "text/event-stream")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	})
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	return server
}

func checkHalfDegraded(t *testing.T, line string) {
	t.Helper()
	line += " --slo errors<1%"
	run := result(t, line)
	explains := strings.Contains(summary(run), "--allow-degraded")
	if run.Errors["degraded"] != 6 || run.Requests.OK != 6 || run.SLO.Met || !explains {
		t.Errorf("%s: %s", line, summary(run))
	}
	run = result(t, line+" --allow-degraded")
	if run.Degraded != 6 || run.Requests.OK != 12 || !run.SLO.Met {
		t.Errorf("%s --allow-degraded: %s", line, summary(run))
	}
}

func TestDegradedResponsesMissTheSLOUnlessAllowed(t *testing.T) {
	url := fallbackServer(t).URL
	log := filepath.Join(t.TempDir(), "access.log")
	const entry = `10.0.0.1 - - [25/Dec/2026:10:00:00 +0000] "GET /half HTTP/1.1" 200 5 "-" "app"` + "\n"
	if err := os.WriteFile(log, []byte(strings.Repeat(entry, 12)), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, flags := range []string{" --no-observe", " --no-observe --http2"} {
		checkHalfDegraded(t, "run -c 1 -n 12 "+url+"/half"+flags)
		checkHalfDegraded(t, "replay "+log+" --to "+url+flags)
		if run := result(t, "run --sse -c 1 -n 1 -d 5s "+url+"/events"+flags); run.Errors["degraded"] != 1 {
			t.Errorf("an event stream with%s: %s", flags, summary(run))
		}
	}
}

func TestFallbacksMissAnSLOOnLatencyAlone(t *testing.T) {
	url := fallbackServer(t).URL
	scenario := filepath.Join(t.TempDir(), "steps.yaml")
	text := fmt.Sprintf("steps:\n  - get: %[1]s/half\n  - get: %[1]s/dead\n    slo: p99<1m\n", url)
	if err := os.WriteFile(scenario, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, load := range []string{url + "/half --slo p99<1m", scenario} {
		line := "run -c 1 -n 12 --no-observe " + load
		if run := result(t, line); run.SLO.Met || !strings.Contains(run.SLO.Missed, "errors are") {
			t.Errorf("%s: %s", line, summary(run))
		}
		if run := result(t, line+" --allow-degraded"); !run.SLO.Met {
			t.Errorf("%s --allow-degraded: %s", line, summary(run))
		}
	}
}

func TestDegradedResponsesOnAFleet(t *testing.T) {
	fleet := newFleetRig(t)
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1)%2 == 0 {
			w.Header().Set("Brunt-Degraded", "stale")
		}
	}))
	defer server.Close()
	checkHalfDegraded(t, "run -c 3 -n 12 "+server.URL+fleet.flags)
}

func TestADeadServiceBehindAFallbackHasNoCapacity(t *testing.T) {
	url := fallbackServer(t).URL
	for _, command := range []string{"find %s", "find --http2 %s", "ab %[1]s/a %[1]s/b"} {
		run := result(t, fmt.Sprintf(command, url)+" --no-observe --max-rate 150")
		text := summary(run)
		explains := strings.Contains(text, "Brunt-Degraded")
		if run.Outcome() != store.OutcomeFailed || strings.Contains(text, "Holds") || !explains {
			t.Errorf("%s: %s", command, text)
		}
	}
}
