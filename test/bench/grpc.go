//go:build linux

package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"
)

const (
	grpcServer = "grpc"
	grpcCalls  = 64 // at once, on one connection
)

// grpc compares brunt's unary calls with those of a plain grpc-go client that uses generated code.
func (b *bench) grpc() error {
	client := tool{name: "grpc-go client", run: func(b *bench, t toolRun) (score, error) {
		return b.runPeer(`(\d+) calls`, os.Args[0], "-call", t.url, "-duration", t.seconds+"s")
	}}
	bruntSending := func(name, message string) tool {
		return tool{name: name, run: func(b *bench, t toolRun) (score, error) {
			t.url = "grpc://" + t.url + "/grpc.health.v1.Health/Check"
			return b.runBrunt(t, "--streams", strconv.Itoa(grpcCalls), "--body", message, "--no-observe")
		}}
	}
	return b.withServer(grpcServer, func(address string) error {
		return b.runRounds(toolRun{url: address, connections: "1"},
			bruntSending("brunt", `{"service":"matches"}`),
			client,
			bruntSending("brunt, a templated message", `{"service":"matches-{{seq}}"}`))
	})
}

type healthy struct {
	health.UnimplementedHealthServer
}

func (healthy) Check(context.Context, *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	return &health.HealthCheckResponse{Status: health.HealthCheckResponse_SERVING}, nil
}

func serveGRPC(listener net.Listener) error {
	server := grpc.NewServer()
	health.RegisterHealthServer(server, healthy{})
	reflection.Register(server)
	return server.Serve(listener)
}

// callGRPC counts successes, and records nothing else.
func callGRPC(address string, duration time.Duration) error {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	client := health.NewHealthClient(conn)
	request := &health.HealthCheckRequest{Service: "matches"}
	end := time.Now().Add(duration)
	var callers sync.WaitGroup
	var successes atomic.Int64
	for range grpcCalls {
		callers.Go(func() {
			for time.Now().Before(end) {
				if _, err := client.Check(context.Background(), request); err == nil {
					successes.Add(1)
				}
			}
		})
	}
	callers.Wait()
	fmt.Println(successes.Load(), "calls")
	return conn.Close()
}
