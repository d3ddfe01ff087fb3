package grpclimit

import (
	"net"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	pb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/brunt-dev/brunt/kit/limiter"
)

func TestUnary(t *testing.T) {
	l := limiter.New(limiter.Options{Max: 1, MaxWait: 1})
	server := grpc.NewServer(grpc.UnaryInterceptor(Unary(l, map[string]limiter.Priority{pb.Health_List_FullMethodName: limiter.Exempt})))
	pb.RegisterHealthServer(server, health.NewServer())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go server.Serve(listener)
	defer server.Stop()
	conn, _ := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	defer conn.Close()
	client := pb.NewHealthClient(conn)

	only, _ := l.Acquire(t.Context(), limiter.Normal)
	_, refused := client.Check(t.Context(), new(pb.HealthCheckRequest))
	_, exempt := client.List(t.Context(), new(pb.HealthListRequest))
	only.Done(nil)
	_, admitted := client.Check(t.Context(), new(pb.HealthCheckRequest))
	if status.Code(refused) != codes.Unavailable || exempt != nil || admitted != nil || l.Stats().InFlight != 0 {
		t.Error(refused, exempt, admitted, l.Stats())
	}
}
