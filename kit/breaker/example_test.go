package breaker_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/brunt-dev/brunt/kit/breaker"
)

func Example() {
	b := breaker.New(breaker.Options{Name: "payments", MinCalls: 2})
	defer b.Close()
	for range 3 {
		fmt.Println(b.Do(context.Background(), func(context.Context) error { return errors.New("no answer") }))
	}
	// Output:
	// no answer
	// no answer
	// breaker: open
}

func ExampleTransport() {
	tries := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		tries++
		if tries == 1 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer server.Close()

	client := &http.Client{Transport: &breaker.Transport{Breaker: breaker.New(breaker.Options{}), Retries: 1}}
	if response, err := client.Get(server.URL); err == nil {
		defer response.Body.Close()
		fmt.Println(response.Status)
	}
	// Output: 200 OK
}
