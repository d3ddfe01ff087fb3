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

// grpc holds a unary call against a plain grpc-go client with generated code.
func (b *bench) grpc() error {
	client := tool{name: "grpc-go client", play: func(b *bench, t toolRun) (score, error) {
		return b.playPeer(`(\d+) calls`, os.Args[0], "-call", t.url, "-duration", t.seconds+"s")
	}}
	ours := func(name, message string) tool {
		return tool{name: name, play: func(b *bench, t toolRun) (score, error) {
			t.url = "grpc://" + t.url + "/grpc.health.v1.Health/Check"
			return b.playBrunt(t, "--streams", strconv.Itoa(grpcCalls), "--body", message, "--no-observe")
		}}
	}
	return b.withServer(grpcServer, func(address string) error {
		return b.playRounds(toolRun{url: address, connections: "1"}, ours("brunt", `{"service":"matches"}`),
			client, ours("brunt, a templated message", `{"service":"matches-{{seq}}"}`))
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
	client, request, end := health.NewHealthClient(conn), &health.HealthCheckRequest{Service: "matches"}, time.Now().Add(duration)
	var callers sync.WaitGroup
	var ok atomic.Int64
	for range grpcCalls {
		callers.Go(func() {
			for time.Now().Before(end) {
				if _, err := client.Check(context.Background(), request); err == nil {
					ok.Add(1)
				}
			}
		})
	}
	callers.Wait()
	fmt.Println(ok.Load(), "calls")
	return conn.Close()
}
