package pool_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/kit/pool"
	"github.com/brunt-dev/brunt/kit/probe"
)

func TestTransportKeepsABurstsConnections(t *testing.T) {
	var together sync.WaitGroup
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		together.Done()
		together.Wait()
	}))
	defer server.Close()
	transport := pool.NewTransport(pool.TransportOptions{Name: "a"})
	defer transport.Close()
	for range 4 {
		var calls sync.WaitGroup
		together.Add(30)
		for range 30 {
			calls.Go(func() { (&http.Client{Transport: transport}).Head(server.URL) })
		}
		calls.Wait()
	}
	state := httptest.NewRecorder()
	probe.Handler(probe.Options{}).ServeHTTP(state, httptest.NewRequest("GET", "/debug/brunt/state", nil))
	if !strings.Contains(state.Body.String(), `"transport a":{"state":"in use","calls":120,"refused":0,"figures":{"dials":30,"reuse":0.75}}`) {
		t.Error(transport.Reuse())
	}
}

func TestTransportGivesUpOnSilence(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
	}))
	defer server.Close()
	client := &http.Client{Transport: pool.NewTransport(pool.TransportOptions{Reply: 10 * time.Millisecond})}
	if _, err := client.Get(server.URL); err == nil || !strings.Contains(err.Error(), "timeout") {
		t.Error(err)
	}
}
