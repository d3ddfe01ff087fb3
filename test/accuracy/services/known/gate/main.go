// Gate is a gRPC server. A child process turns each HTTP request into one call.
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

type checker struct {
	health.UnimplementedHealthServer
	slots chan struct{}
}

func (c *checker) Check(context.Context, *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	c.slots <- struct{}{} // want
	defer func() { <-c.slots }()
	time.Sleep(5 * time.Millisecond)
	return &health.HealthCheckResponse{Status: health.HealthCheckResponse_SERVING}, nil
}

func translate(listen, server string) error {
	conn, err := grpc.NewClient(server, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	client := health.NewHealthClient(conn)
	return http.ListenAndServe(listen, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := client.Check(r.Context(), new(health.HealthCheckRequest)); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	}))
}

func main() {
	if len(os.Args) > 2 {
		log.Fatal(translate(os.Args[1], os.Args[2]))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		err = exec.Command(os.Args[0], os.Args[1], listener.Addr().String()).Start()
	}
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	health.RegisterHealthServer(server, &checker{slots: make(chan struct{}, 4)})
	log.Fatal(server.Serve(listener))
}
