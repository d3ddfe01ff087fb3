package report

import (
	"fmt"
	"net"
	"net/http"
	"runtime/metrics"
	"strings"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
)

// latencyBounds are the histogram's buckets.
var latencyBounds = []time.Duration{
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond, time.Second, 2500 * time.Millisecond, 5 * time.Second, 10 * time.Second,
}

// Exporter serves a command's figures to Prometheus while it runs. They count
// all of its load, warm-ups too.
type Exporter struct {
	server *http.Server
	addr   net.Addr

	mu          sync.Mutex
	total       load.Tally // guarded by mu, as is the rest
	asked       float64
	outstanding int64
}

// NewExporter listens at "host:port". A missing host means loopback.
func NewExporter(address string) (*Exporter, error) {
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	e, pages := &Exporter{addr: listener.Addr()}, http.NewServeMux()
	pages.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprint(w, e.page())
	})
	e.server = &http.Server{
		Handler:        pages,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   10 * time.Second,
		MaxHeaderBytes: 64 << 10,
	}
	go e.server.Serve(listener)
	return e, nil
}

// URL is where the page is.
func (e *Exporter) URL() string { return "http://" + e.addr.String() + "/metrics" }

// Close stops serving.
func (e *Exporter) Close() { e.server.Close() }

// Progress takes the state of the load under way.
func (e *Exporter) Progress(p *load.Progress) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.total.Merge(p.Recent)
	e.asked, e.outstanding = p.Plan.Rate, p.Outstanding
}

func (e *Exporter) page() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	var page strings.Builder
	family := func(name, kind, help string) {
		fmt.Fprintf(&page, "# HELP brunt_%[1]s %[3]s\n# TYPE brunt_%[1]s %[2]s\n", name, kind, help)
	}
	t := &e.total
	family("requests_total", "counter", "Requests that have ended.")
	for i, n := range []uint64{t.OK, t.Failed, t.Unfinished, t.Unsent} {
		fmt.Fprintf(&page, "brunt_requests_total{outcome=%q} %d\n",
			[]string{"ok", "failed", "unfinished", "unsent"}[i], n)
	}
	family("asked_rate", "gauge", "Requests a second of the load under way; 0 in the closed model.")
	fmt.Fprintf(&page, "brunt_asked_rate %g\n", e.asked)
	family("outstanding_requests", "gauge", "Requests that are due and have not ended.")
	fmt.Fprintf(&page, "brunt_outstanding_requests %d\n", e.outstanding)
	family("latency_seconds", "histogram", "Of every request, from when it was due.")
	latency := t.Outcomes(new(stats.Histogram)).Latency
	for _, bound := range latencyBounds {
		fmt.Fprintf(&page, "brunt_latency_seconds_bucket{le=\"%g\"} %d\n",
			bound.Seconds(), latency.Count()-latency.CountAbove(bound))
	}
	fmt.Fprintf(&page, "brunt_latency_seconds_bucket{le=\"+Inf\"} %d\nbrunt_latency_seconds_sum %g\nbrunt_latency_seconds_count %[1]d\n", latency.Count(), latency.Seconds())
	own := []metrics.Sample{{Name: "/sched/goroutines:goroutines"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(own)
	for i, name := range []string{"go_goroutines", "go_gc_heap_live_bytes"} {
		fmt.Fprintf(&page, "# HELP %[1]s Of brunt itself.\n# TYPE %[1]s gauge\n%[1]s %[2]d\n",
			name, own[i].Value.Uint64())
	}
	return page.String()
}
