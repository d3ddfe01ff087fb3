package api

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"accuracy.example/courses/internal/faults"
)

const (
	maxReplays       = 200
	replayBufferSize = 16 << 10
)

var durations = promauto.NewHistogramVec(
	prometheus.HistogramOpts{Name: "http_request_duration_seconds", Help: "How long requests take."},
	[]string{"route", "status"},
)

// observe measures each request, and logs it at the debug level.
func observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		writer := middleware.NewWrapResponseWriter(w, r.ProtoMajor)
		next.ServeHTTP(writer, r)
		elapsed := time.Since(start)
		route := chi.RouteContext(r.Context()).RoutePattern()
		durations.WithLabelValues(route, strconv.Itoa(writer.Status())).Observe(elapsed.Seconds())
		slog.Debug("request", "route", route, "status", writer.Status(), "elapsed", elapsed)
	})
}

type learnerKey struct{}

func learner(r *http.Request) int64 { return r.Context().Value(learnerKey{}).(int64) }

func (h *Handlers) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		userID, err := h.Accounts.Identify(r.Context(), token)
		if err != nil {
			fail(w, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), learnerKey{}, userID)))
	})
}

// replays answers a repeated write, known by its Idempotency-Key, with the response to the first.
type replays struct {
	mu     sync.Mutex
	bodies map[string][]byte
	order  []string
}

func (p *replays) middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("Idempotency-Key")
		if key == "" {
			next.ServeHTTP(w, r)
			return
		}
		key = fmt.Sprint(learner(r), ":", key)
		if body, ok := p.find(key); ok {
			w.Header().Set("Content-Type", "application/json")
			w.Write(body)
			return
		}
		body := bytes.NewBuffer(make([]byte, 0, replayBufferSize)) // want replay-entries
		writer := middleware.NewWrapResponseWriter(w, r.ProtoMajor)
		writer.Tee(body)
		next.ServeHTTP(writer, r)
		if writer.Status() == http.StatusOK {
			p.remember(key, body.Bytes())
		}
	})
}

func (p *replays) find(key string) ([]byte, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	body, ok := p.bodies[key]
	return body, ok
}

func (p *replays) remember(key string, body []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if faults.On("replay-entries") {
		p.bodies[key] = body // want replay-entries
		return
	}
	p.bodies[key] = bytes.Clone(body)
	p.order = append(p.order, key)
	if len(p.order) > maxReplays {
		delete(p.bodies, p.order[0])
		p.order = p.order[1:]
	}
}
