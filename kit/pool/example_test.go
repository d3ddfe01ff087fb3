package pool_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/brunt-dev/brunt/kit/pool"
)

func ExampleNewTransport() {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()

	transport := pool.NewTransport(pool.TransportOptions{Name: "scores"})
	defer transport.Close()
	client := &http.Client{Transport: transport}
	for range 10 {
		if reply, err := client.Get(server.URL); err == nil {
			io.Copy(io.Discard, reply.Body)
			reply.Body.Close()
		}
	}
	fmt.Println(transport.Reuse())
	// Output: 0.9
}
