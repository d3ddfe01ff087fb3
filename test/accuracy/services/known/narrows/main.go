// Narrows makes a gRPC call for each request, to a child process that allows few streams.
package main

import (
	"context"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
)

type upstream struct {
	health.UnimplementedHealthServer
}

func (upstream) Check(context.Context, *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	time.Sleep(8 * time.Millisecond)
	return new(health.HealthCheckResponse), nil
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if len(os.Args) == 1 {
		server := grpc.NewServer(grpc.MaxConcurrentStreams(4))
		health.RegisterHealthServer(server, upstream{})
		log.Fatal(server.Serve(must(net.FileListener(os.Stdin))))
	}
	listener, child := must(net.Listen("tcp", "127.0.0.1:0")), exec.Command(os.Args[0])
	child.Stdin = must(listener.(*net.TCPListener).File())
	must(child, child.Start())
	client := health.NewHealthClient(must(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))))
	listener.Close()
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := client.Check(r.Context(), new(health.HealthCheckRequest)); err != nil { // want
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	})))
}
