package gateway

import (
	"context"
	"net"
	"net/http"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

const (
	serversUp   = `upstream_servers{state="up",upstream="api"}`
	serversDown = `upstream_servers{state="down",upstream="api"}`
)

func (r *rig) grpcBackend(server *grpc.Server) (url string) {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	go server.Serve(l)
	r.Cleanup(server.Stop)
	return "h2c://" + l.Addr().String()
}

func TestAGRPCServerIsCheckedInItsOwnProtocol(t *testing.T) {
	r := plainRig(t)
	reporting, status := grpc.NewServer(), health.NewServer()
	healthpb.RegisterHealthServer(reporting, status)
	status.SetServingStatus("", healthpb.HealthCheckResponse_NOT_SERVING)
	plain := r.grpcBackend(grpc.NewServer())
	r.back = "h2c"
	notGRPC := r.backend(http.NotFound)
	const settings = "slow_start: 1ms, health: {path: /healthz, every: 20ms}"
	r.run(r.upstream(settings, r.grpcBackend(reporting), plain, notGRPC) + oneRoute)
	r.await(serversDown, 2)
	status.SetServingStatus("", healthpb.HealthCheckResponse_SERVING)
	r.await(serversUp, 2)
	r.await(serversDown, 1)
}

func TestAGRPCCallWaitsForItsDeadlineAndNotTheTimeout(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.run(r.upstream("timeout: 1s", r.backend(func(w http.ResponseWriter, request *http.Request) {
			ctx, cancel := context.WithTimeout(request.Context(), 1300*time.Millisecond)
			defer cancel()
			if request.URL.Path == "/never" {
				ctx = request.Context()
			}
			<-ctx.Done()
			w.Header().Set("Grpc-Status", "0")
		})) + oneRoute)
		call := func(method string, headers ...string) string {
			request := r.request("POST", method, nil, append(headers, "Content-Type: application/grpc")...)
			return r.do(request).Header.Get("Grpc-Status")
		}
		r.same("no deadline", call("/late"), 0)
		r.same("a long one", call("/late", "Grpc-Timeout: 1M"), 0)
		r.same("a short one", call("/never", "Grpc-Timeout: 50m"), 4)
	}, func(w way) bool { return w.name == "http1 to h2c" || w.name == "h2 to h2" })
}
