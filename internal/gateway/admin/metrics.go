package admin

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/meter"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
)

const namespace = "brunt_gateway_"

// collector reads the counts when it is scraped, so that a request pays only for atomic additions.
type collector func() View

func (collector) Describe(chan<- *prometheus.Desc) {}

// family sends one metric's samples.
type family func(value float64, labels ...string)

type scrape chan<- prometheus.Metric

func (s scrape) family(name, help string, labels ...string) family {
	description, kind := prometheus.NewDesc(namespace+name, help, labels, nil), prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	return func(value float64, labels ...string) {
		if metric, err := prometheus.NewConstMetric(description, kind, value, labels...); err == nil {
			s <- metric
		}
	}
}

func (f family) of(count *atomic.Uint64, labels ...string) { f(float64(count.Load()), labels...) }

// ifAny keeps a config of many routes from making many series that say nothing.
func (f family) ifAny(count *atomic.Uint64, labels ...string) {
	if count.Load() > 0 {
		f.of(count, labels...)
	}
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func (c collector) Collect(to chan<- prometheus.Metric) {
	v, s := c(), scrape(to)
	s.process(v)
	s.routes(v.Meter)
	s.tiers(v)
	s.upstreams(v.Upstreams)
}

func (s scrape) process(v View) {
	m := v.Meter
	s.family("connections", "Open connections of clients.")(float64(m.Connections.Load()))
	connections := s.family("connections_total", "Connections of clients, refused if over the limit.", "result")
	connections.of(&m.Accepted, "accepted")
	connections.of(&m.TurnedAway, "refused")
	handshakes := s.family("tls_handshakes_total", "TLS handshakes with clients.", "result")
	handshakes.of(&m.FullHandshakes, "full")
	handshakes.of(&m.Resumed, "resumed")
	handshakes.of(&m.Botched, "failed")
	s.family("tls_resumption_ratio", "The share of TLS handshakes since the start that resumed a session.")(resumption(m))
	reloads := s.family("reloads_total", "Reloads of the config.", "result")
	reloads.of(&m.Reloads, "ok")
	reloads.of(&m.BadReloads, "failed")
	s.family("last_reload_ok",
		"1 if the last config reload succeeded, or 0 if it failed and an older config is in use.")(truth(!v.ReloadFailed))
	s.family("shortages_total", "Times that there was no descriptor or memory for a connection.").of(&m.Shortages)
	s.family("retries_total", "Upstream attempts after the first attempt of a request.").of(&m.Retries)
	s.family("access_log_dropped_total",
		"Lines that the access log had no room for, or could not write.").of(&m.LogDrops)
	s.family("redis_failures_total",
		"Calls to Redis that failed, or were skipped while it was down.")(float64(v.RedisFailures))
	problems := s.family("problems_total", "Requests that did not get all of an upstream's response.", "problem")
	for name, count := range m.Problems() {
		problems(float64(count), name)
	}
}

func resumption(m *meter.Meter) float64 {
	resumed := m.Resumed.Load()
	return float64(resumed) / float64(max(resumed+m.FullHandshakes.Load(), 1))
}

func (s scrape) routes(m *meter.Meter) {
	requests := s.family("requests_total", "Requests that have ended.", "route", "code")
	degraded := s.family("degraded_total", "Requests that were answered with a stale or static response.", "route", "kind")
	shadows := s.family("shadows_total",
		"Shadow requests, by how their status compared with the status of the real response.", "route", "result")
	for pattern, r := range m.Routes() {
		for class, code := range [...]string{"other", "1xx", "2xx", "3xx", "4xx", "5xx"} {
			requests.ifAny(&r.Responses[class], pattern, code)
		}
		degraded.ifAny(&r.Stale, pattern, "stale")
		degraded.ifAny(&r.Static, pattern, "static")
		shadows.ifAny(&r.ShadowSame, pattern, "same")
		shadows.ifAny(&r.ShadowDiffered, pattern, "differed")
		shadows.ifAny(&r.ShadowFailed, pattern, "failed")
		shadows.ifAny(&r.ShadowSkipped, pattern, "skipped")
	}
}

func (s scrape) tiers(v View) {
	requests := s.family("tier_requests_total",
		"Requests that count towards a tier's objectives, by result.", "tier", "result")
	late := s.family("tier_late_total",
		"Requests of a tier that failed, or whose response began later than the tier's latency objective.", "tier")
	objective := s.family("tier_objective_ratio",
		"The target share of a tier's requests that meet its availability or latency objective.", "tier", "objective")
	attainment := s.family("tier_attainment_ratio",
		"The share of a tier's requests that met its availability or latency objective in the last five minutes.",
		"tier", "objective")
	latency := prometheus.NewDesc(namespace+"reply_seconds",
		"Seconds from receiving a request's headers to the start of its response.", []string{"tier"}, nil)
	for i := range v.Meter.Tiers {
		t, name, goal := &v.Meter.Tiers[i], config.Tier(i).String(), v.Config.Objectives[i]
		total, recent := t.Total(), t.Recent(time.Time{})
		requests(float64(total.Requests-total.Failed-total.Degraded), name, "served")
		requests(float64(total.Degraded), name, "degraded")
		requests(float64(total.Failed), name, "failed")
		late(float64(total.Late), name)
		objective(goal.Availability, name, "availability")
		objective(goal.Within, name, "latency")
		attainment(recent.Availability(), name, "availability")
		attainment(recent.Timeliness(), name, "latency")
		count, buckets := uint64(0), map[float64]uint64{}
		for bucket, bound := range meter.Bounds {
			count += t.Buckets[bucket].Load()
			buckets[bound] = count
		}
		s <- prometheus.MustNewConstHistogram(latency, count+t.Buckets[len(meter.Bounds)].Load(),
			float64(t.Waited.Load())/1e6, buckets, name)
	}
}

func (s scrape) upstreams(all map[string]*upstream.Upstream) {
	limit := s.family("upstream_limit", "The current limit on requests in flight to an upstream.", "upstream")
	inFlight := s.family("upstream_in_flight",
		"Requests that an upstream's limiter has let through and that have no response yet.", "upstream")
	waiting := s.family("upstream_waiting", "Requests in the queue of an upstream's limiter.", "upstream")
	state := s.family("upstream_breaker",
		"The state of an upstream's circuit breaker: 0 closed, 1 open, 2 half-open.", "upstream")
	opened := s.family("upstream_breaker_opened_total", "Times that an upstream's circuit breaker has opened.", "upstream")
	servers := s.family("upstream_servers", "An upstream's servers in each state.", "upstream", "state")
	for name, u := range all {
		l, b := u.Guards()
		limit(float64(l.Limit), name)
		inFlight(float64(l.InFlight), name)
		waiting(float64(l.Waiting), name)
		state(float64(b.State), name)
		opened(float64(b.Opened), name)
		counts := map[string]float64{"up": 0, "starting": 0, "ejected": 0, "down": 0}
		for _, server := range u.Servers() {
			counts[server.State()]++
		}
		for state, count := range counts {
			servers(count, name, state)
		}
	}
}
