// Package admin serves the gateway's metrics, health, status page and probe.
package admin

import (
	"io"
	"net/http"
	"strings"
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

// Handler has the probe too if it is to listen on loopback, and the probe has no address of its own.
func Handler(view func() View, address string) http.Handler {
	const mostScrapes = 8
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(view), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: mostScrapes}))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { writeStatus(w, view()) })
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if view().Draining {
			http.Error(w, "draining", http.StatusServiceUnavailable)
		} else {
			io.WriteString(w, "ok\n")
		}
	})
	if config.IsLoopback(address) {
		pages := Probe()
		mux.HandleFunc("/debug/", func(w http.ResponseWriter, r *http.Request) {
			if view().Config.Probe != "" {
				http.NotFound(w, r)
				return
			}
			pages.ServeHTTP(w, r)
		})
	}
	return mux
}

// Probe answers only those on this machine: not a proxy that can be told for one,
// and not a browser that some site has pointed at loopback.
func Probe() http.Handler {
	pages := probe.Handler(probe.Options{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !config.IsLoopback(r.RemoteAddr) || !config.IsLoopback(r.Host) || proxied(r) {
			http.NotFound(w, r)
			return
		}
		pages.ServeHTTP(w, r)
	})
}

// proxied also knows nginx as it comes, which adds no header but speaks HTTP/1.0.
func proxied(r *http.Request) bool {
	for name := range r.Header {
		if strings.HasPrefix(name, "X-Forwarded-") || name == "Forwarded" || name == "Via" || name == "X-Real-Ip" || name == "X-Request-Id" {
			return true
		}
	}
	return !r.ProtoAtLeast(1, 1)
}
