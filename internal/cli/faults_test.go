package cli

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/report"
	"github.com/brunt-dev/brunt/internal/store"
)

// dependent returns a scenario for a service that handle plays. call asks its dependency, through the proxy, and
// reports whether that went well.
func dependent(t *testing.T, rest string, handle func(w http.ResponseWriter, call func() bool)) (path string) {
	proxy, _ := backend.FreeAddress()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
	service := unstarted(t, func(w http.ResponseWriter, r *http.Request) {
		handle(w, func() bool {
			response, err := client.Get("http://" + proxy)
			if err == nil {
				io.Copy(io.Discard, response.Body)
			}
			return err == nil && response.StatusCode == http.StatusOK
		})
	})
	service.Start()
	dependency := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(dependency.Close)
	path = filepath.Join(t.TempDir(), "s.yaml")
	os.WriteFile(path, fmt.Appendf(nil, "steps: [{get: %q}]\nproxies: {api: {listen: %q, to: %q}}\n%s", service.URL, proxy, dependency.URL, rest), 0o600)
	return path
}

func summary(run *store.Run) string {
	var text bytes.Buffer
	report.Summary(&text, run, "")
	return strings.Join(strings.Fields(text.String()), " ")
}

func TestPhasesShowRetriesAndDegradedResponses(t *testing.T) {
	path := dependent(t, "faults: [{name: outage, at: 2s, for: 2s, errors: 100%, slo: errors<1%}]\nphases: {after: p50<1ns}", func(w http.ResponseWriter, call func() bool) {
		for range 3 {
			if call() {
				return
			}
		}
		w.Header().Set("Brunt-Degraded", "static")
	})
	run := result(t, "run --no-observe -R 100 -d 7s "+path)
	before, during, after := run.Phases[0], run.Phases[1], run.Phases[2]
	if before.OK+during.OK+after.OK != 700 || during.DegradedShare < 0.7 || after.DegradedShare > 0.2 ||
		*during.Proxies[0].Amplification < 2.2 || *during.Proxies[0].Amplification > 3.8 ||
		before.SLO != nil || !during.SLO.Met || after.SLO.Met || after.Recovery == nil ||
		run.Outcome() != store.OutcomeMissed {
		t.Errorf("%+v", run.Phases)
	}
	if text := summary(run); !strings.Contains(text, "Retries amplify the load: during outage") || !strings.Contains(run.SLO.Missed, "after outage") {
		t.Error(text)
	}
}

func TestAServiceThatStaysDownIsCalledThat(t *testing.T) {
	var broken atomic.Bool
	path := dependent(t, "faults: [{at: 1s, for: 1s, resets: 100%}]\nphases: {recover_within: 1s}", func(w http.ResponseWriter, call func() bool) {
		if broken.Load() || !call() {
			broken.Store(true)
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	run := result(t, "run --no-observe -R 50 -d 5s "+path)
	if text := summary(run); !strings.HasPrefix(text, "The service stayed down after api resets 100%: 3") || run.SLO.Missed != "it did not recover after api resets 100%" {
		t.Error(text)
	}
}

func TestAFaultThatTouchesNothingIsNoPass(t *testing.T) {
	path := dependent(t, "faults: [{at: 1s, for: 1s, partition: both}]", func(http.ResponseWriter, func() bool) {})
	if text := summary(result(t, "run --no-observe -R 20 -d 2s "+path)); !strings.Contains(text, "touched nothing") {
		t.Error(text)
	}
}

func TestPausesAreNoAmplification(t *testing.T) {
	path := dependent(t, "faults: [{at: 2s, for: 2s, delay: 1ms}]", func(_ http.ResponseWriter, call func() bool) { call() })
	text, _ := os.ReadFile(path)
	os.WriteFile(path, bytes.Replace(text, []byte("steps: ["), []byte("steps: [{think: 1500ms}, "), 1), 0o600)
	for _, p := range result(t, "run --no-observe -R 50 -d 6s "+path).Phases {
		// A stall of the machine moves the requests at the end of one phase into the next.
		hasItsRequests := p.OK >= 80 && p.OK <= 120
		if times := *p.Proxies[0].Amplification; times > 1.5 || !hasItsRequests {
			t.Errorf("%s: %.1f times the calls, and %d ok", p.Title(), times, p.OK)
		}
	}
}

func TestNoHandshakeIsNoBreakingPoint(t *testing.T) {
	path := dependent(t, "faults: [{tls_fail: 1%, reconnect: true}]\nslo: errors<90%,p50<5s", func(_ http.ResponseWriter, call func() bool) { call() })
	text, _ := os.ReadFile(path)
	os.WriteFile(path, bytes.Replace(text, []byte(`to: "http://`), []byte(`to: "`), 1), 0o600)
	if run := result(t, "find --by faults -R 100 -d 300ms "+path); run.Outcome() != store.OutcomeInconclusive || !strings.Contains(summary(run), "may not be encrypted") {
		t.Error(summary(run))
	}
}

func TestABreakingPointIsFoundAndCompared(t *testing.T) {
	path := dependent(t, "faults: [{name: flaky, errors: 1%}]\nslo: errors<25%,p50<1s", func(w http.ResponseWriter, call func() bool) {
		if first := call(); !first && !call() { // so a quarter fail when half of the calls do
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	run := result(t, "find --by faults -R 200 -d 1s --seed 1 "+path)
	if len(run.BreakingPoints) != 1 {
		t.Fatal(summary(run))
	}
	p := run.BreakingPoints[0]
	if !p.Conclusive || p.Holds.Value < 0.38 || p.Holds.Value > 0.62 || p.FailsAt.Value-p.Holds.Value > 0.011 ||
		!strings.Contains(summary(run), "it holds up to "+p.Holds.Text) {
		t.Fatal(summary(run))
	}
	earlier := *run
	earlier.BreakingPoints = []store.BreakingPoint{p}
	earlier.BreakingPoints[0].Holds = &store.Strength{Value: p.Holds.Value / 2}
	if c := report.Compare(&earlier, run); !c.Comparable || c.Figures[0].Name != "holds:flaky" || *c.Figures[0].Change != 1 {
		t.Errorf("%+v", c)
	}
}

// relaying asks a dependency for each request. It is a process of its own, so that its profiles show nothing else.
func relaying() {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
	http.HandleFunc("/", func(http.ResponseWriter, *http.Request) {
		if response, err := client.Get("http://" + os.Args[2]); err == nil {
			response.Body.Close()
		}
	})
	http.ListenAndServe(os.Args[1], nil)
}

func TestDiagnosisRunsDuringAFault(t *testing.T) {
	dependency := unstarted(t, func(http.ResponseWriter, *http.Request) {})
	dependency.Start()
	service, _ := backend.FreeAddress()
	proxy, _ := backend.FreeAddress()
	path := filepath.Join(t.TempDir(), "s.yaml")
	os.WriteFile(path, fmt.Appendf(nil, "steps: [{get: 'http://%s'}]\nproxies: {api: {listen: %q, to: %q}}\nfaults: [{name: lag, at: 3s, for: 3s, delay: 500ms}]", service, proxy, dependency.URL), 0o600)
	run := result(t, fmt.Sprintf("run -R 50 -d 6s %s -- relaying %s %s", path, service, proxy))
	for _, f := range run.Findings {
		if f.ID == "slow-dependency" && f.Phases[0] == "during lag" {
			return
		}
	}
	t.Error(summary(run))
}
