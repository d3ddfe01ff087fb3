//go:build linux

package main

import (
	"cmp"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

// calls is requests of one kind: at a Poisson rate between two times, or a burst at the first.
type calls struct {
	path            string
	from, to        time.Duration
	rate            float64
	burst           int
	takes, patience time.Duration
}

// outcome is what became of one request.
type outcome struct {
	*calls
	due, latency time.Duration
	status       int // zero if its client gave up
}

// schedule lists the requests in the order in which they are due.
func schedule(seed uint64, traffic []calls) []outcome {
	random := rand.New(rand.NewPCG(seed, 1))
	var requests []outcome
	for _, c := range traffic {
		for range c.burst {
			requests = append(requests, outcome{calls: &c, due: c.from})
		}
		for due := c.from; c.rate > 0; {
			due += time.Duration(random.ExpFloat64() / c.rate * float64(time.Second))
			if due >= c.to {
				break
			}
			requests = append(requests, outcome{calls: &c, due: due})
		}
	}
	slices.SortStableFunc(requests, func(a, b outcome) int { return cmp.Compare(a.due, b.due) })
	return requests
}

// play sends each request when it is due, whatever became of the others, and fills in its outcome.
func play(origin string, requests []outcome) {
	transport := &http.Transport{MaxIdleConnsPerHost: 4096}
	defer transport.CloseIdleConnections()
	start := time.Now()
	var sending sync.WaitGroup
	for i := range requests {
		r := &requests[i]
		due := start.Add(r.due)
		time.Sleep(time.Until(due))
		sending.Go(func() {
			r.status = send(transport, origin, r.calls, due.Add(r.patience))
			r.latency = time.Since(due)
		})
	}
	sending.Wait()
}

func send(transport http.RoundTripper, origin string, c *calls, deadline time.Time) (status int) {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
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
