//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
)

// trafficSpec describes requests of one kind: Poisson arrivals between from and to, or a burst at from. The backend
// works on each for takes, and the client gives up after timeout.
type trafficSpec struct {
	path           string
	from, to       time.Duration
	rate           float64
	burst          int
	takes, timeout time.Duration
}

// outcome is what became of one request.
type outcome struct {
	*trafficSpec
	due, latency time.Duration
	status       int // zero if its client gave up
}

// schedule lists the requests in the order in which they are due.
func schedule(seed uint64, traffic []trafficSpec) []outcome {
	random := rand.New(rand.NewPCG(seed, 1))
	var requests []outcome
	for _, c := range traffic {
		for range c.burst {
			requests = append(requests, outcome{trafficSpec: &c, due: c.from})
		}
		for due := c.from; c.rate > 0; {
			due += time.Duration(random.ExpFloat64() / c.rate * float64(time.Second))
			if due >= c.to {
				break
			}
			requests = append(requests, outcome{trafficSpec: &c, due: due})
		}
	}
	slices.SortStableFunc(requests, func(a, b outcome) int { return cmp.Compare(a.due, b.due) })
	return requests
}

// sendSchedule sends each request when it is due, whatever became of the others, and fills in its outcome.
func sendSchedule(origin string, requests []outcome) error {
	transport := &http.Transport{MaxIdleConnsPerHost: 4096}
	defer transport.CloseIdleConnections()
	// This connects only if it is used.
	conn, err := grpc.NewClient(strings.TrimPrefix(origin, "http://"),
		grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()

	start := time.Now()
	var sending sync.WaitGroup
	for i := range requests {
		r := &requests[i]
		due := start.Add(r.due)
		time.Sleep(time.Until(due))
		sending.Go(func() {
			ctx, cancel := context.WithDeadline(context.Background(), due.Add(r.timeout))
			defer cancel()
			if r.isGRPC() {
				r.status = sendGRPC(ctx, conn, r.trafficSpec)
			} else {
				r.status = send(ctx, transport, origin, r.trafficSpec)
			}
			r.latency = time.Since(due)
		})
	}
	sending.Wait()
	return nil
}

func (c trafficSpec) isGRPC() bool { return strings.HasPrefix(c.path, "/grpc.") }

// sendGRPC returns 200 once a call or a watch has had its first message.
func sendGRPC(ctx context.Context, conn *grpc.ClientConn, c *trafficSpec) (status int) {
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, c.path)
	if err != nil {
		return 0
	}
	request := &health.HealthCheckRequest{Service: c.takes.String()}
	if errors.Join(stream.SendMsg(request), stream.CloseSend()) != nil {
		return 0
	}
	if stream.RecvMsg(&health.HealthCheckResponse{}) != nil {
		return 0
	}
	// The trailers follow at once. A caller who left before them would look as if it had given up.
	stream.RecvMsg(&health.HealthCheckResponse{})
	return http.StatusOK
}

func send(ctx context.Context, transport http.RoundTripper, origin string, c *trafficSpec) (status int) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, origin+c.path, nil)
	if err != nil {
		return 0
	}
	request.Header.Set("X-Takes", c.takes.String())
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return 0
	}
	return response.StatusCode
}
