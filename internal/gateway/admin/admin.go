// Package admin serves the gateway's metrics, health, status page and probe.
package admin

import (
	"io"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/meter"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
	"github.com/brunt-dev/brunt/kit/probe"
)

// View is the gateway at one moment.
type View struct {
	Config          *config.Config
	Meter           *meter.Meter
	Upstreams       map[string]*upstream.Upstream
	Started, Loaded time.Time
	ReloadFailed    bool
	Draining        bool
	RedisFailures   uint64
}

// Handler serves the status page, the metrics and the health check. It never serves the probe: people put these pages
// behind a proxy, and a request does not show whether it came through one.
func Handler(view func() View) http.Handler {
	const maxScrapes = 8
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(view), collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { writeStatus(w, view()) })
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if view().Draining {
			http.Error(w, "draining", http.StatusServiceUnavailable)
		} else {
			io.WriteString(w, "ok\n")
		}
	})
	mux.HandleFunc("/debug/", explainProbe)
	return mux
}

// explainProbe answers someone who looks for profiles at the admin address. brunt knows this answer by its header.
func explainProbe(w http.ResponseWriter, _ *http.Request) {
	const advice = "The admin address has no profiles. Give them an address with `probe` in the file, or --probe."
	w.Header().Set("Brunt-Gateway", "admin")
	http.Error(w, advice, http.StatusNotFound)
}

// Probe serves the profiles, for a loopback address of their own. It refuses a request for any other host, which is
// what a browser sends when some site has pointed its own name at loopback.
func Probe() http.Handler {
	pages := probe.Handler(probe.Options{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !config.IsLoopback(r.Host) {
			http.Error(w, "Ask for the probe as localhost, or by its loopback address.", http.StatusMisdirectedRequest)
			return
		}
		pages.ServeHTTP(w, r)
	})
}
