//go:build linux

package main

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	health "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/brunt-dev/brunt/kit/limiter"
)

const (
	bareBackend    = "a backend for overloads"
	limitedBackend = "that backend behind kit/limiter"
	poolWorkers    = 10
)

// overloadBackend takes as long as a request's X-Takes header says, so that a limiter cannot recognise a slow call by
// its URL. Its concurrency is unlimited, except under /pool/ and /steep/. It responds to /fail with 500.
func overloadBackend() http.HandlerFunc {
	var inPool atomic.Int64
	workers := make(chan struct{}, poolWorkers)
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { time.Sleep(takes(r)) })
	mux.HandleFunc("/fail", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusInternalServerError)
	})
	// The pool finishes all that it was sent. Each call in its queue makes the others 2% slower.
	mux.HandleFunc("/pool/", func(_ http.ResponseWriter, r *http.Request) {
		const slowdownForEach = 0.02
		inPool.Add(1)
		workers <- struct{}{}
		queued := max(inPool.Load()-poolWorkers, 0)
		time.Sleep(time.Duration(float64(takes(r)) * (1 + slowdownForEach*float64(queued))))
		inPool.Add(-1)
		<-workers
	})
	// This starts every call at once, slowed by the square of the load that it met.
	mux.HandleFunc("/steep/", func(_ http.ResponseWriter, r *http.Request) {
		load := max(float64(inPool.Add(1))/poolWorkers, 1)
		time.Sleep(time.Duration(float64(takes(r)) * load * load))
		inPool.Add(-1)
	})
	grpcServer := grpc.NewServer()
	health.RegisterHealthServer(grpcServer, slowHealth{})
	mux.Handle("/grpc.health.v1.Health/", grpcServer)
	return mux.ServeHTTP
}

// slowHealth delays its response to a call or a watch. The request gives the delay in its service field.
type slowHealth struct {
	health.UnimplementedHealthServer
}

func (slowHealth) Check(_ context.Context, request *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	delay, err := time.ParseDuration(request.Service)
	time.Sleep(delay)
	return &health.HealthCheckResponse{Status: health.HealthCheckResponse_SERVING}, err
}

func (s slowHealth) Watch(request *health.HealthCheckRequest, stream health.Health_WatchServer) error {
	response, err := s.Check(stream.Context(), request)
	if err != nil {
		return err
	}
	return stream.Send(response)
}

func takes(r *http.Request) time.Duration {
	d, _ := time.ParseDuration(r.Header.Get("X-Takes"))
	return d
}

func limitedOverloadBackend() http.HandlerFunc {
	priority := func(r *http.Request) limiter.Priority {
		if strings.HasSuffix(r.URL.Path, criticalPage) {
			return limiter.Critical
		}
		return limiter.Normal
	}
	return limiter.New(limiter.Options{}).Middleware(overloadBackend(), priority).ServeHTTP
}

const collapsingServer = "a pool of workers that slow down as their queue grows"

// collapsing finishes every request, even if the client has stopped waiting for it.
func collapsing() http.HandlerFunc {
	const (
		workers        = 20
		work           = 20 * time.Millisecond
		halfSpeedQueue = 100 // With this many requests waiting, each takes twice as long.
	)
	var waiting atomic.Int64
	slots := make(chan struct{}, workers)
	return func(http.ResponseWriter, *http.Request) {
		waiting.Add(1)
		slots <- struct{}{}
		time.Sleep(work + work*time.Duration(waiting.Add(-1))/halfSpeedQueue)
		<-slots
	}
}
