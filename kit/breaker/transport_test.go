package breaker

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestRetryBudget(t *testing.T) {
	var b RetryBudget
	spendAll := func() (n int) {
		for ; b.Spend(); n++ {
		}
		return n
	}
	retries := spendAll()
	for range 1000 {
		b.Earn()
		retries += spendAll()
	}
	for range 1000 {
		b.Earn()
	}
	if saved := spendAll(); retries != 110 || saved != 10 {
		t.Errorf("%d retries; %d saved up", retries, saved)
	}
}

func TestTransport(t *testing.T) {
	var hits atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		if body, _ := io.ReadAll(r.Body); string(body) != "whole" {
			t.Errorf("the body is %q", body)
		}
		if status, err := strconv.Atoi(r.URL.Path[1:]); err == nil {
			w.Header()["Retry-After"] = r.URL.Query()["after"]
			w.WriteHeader(status)
		} else {
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	send := func(ctx context.Context, client *http.Client, method, path string) error {
		r, _ := http.NewRequestWithContext(ctx, method, server.URL+path, strings.NewReader("whole"))
		response, err := client.Do(r)
		if err == nil {
			response.Body.Close()
		}
		return err
	}
	for request, tries := range map[string]int64{"PUT /503": 3, "POST /503": 1, "PUT /500": 1, "PUT /503?after=1": 1, "GET /404": 1} {
		method, path, _ := strings.Cut(request, " ")
		err := send(t.Context(), &http.Client{Transport: &Transport{Breaker: New(Options{}), Retries: 2}}, method, path)
		if got := hits.Swap(0); err != nil || got != tries {
			t.Errorf("%s: %d tries, %v", request, got, err)
		}
	}

	client := &http.Client{Transport: &Transport{
		Breaker: New(Options{MinCalls: 100}), Retries: 2, Budget: RetryBudget{Burst: 1},
	}}
	for range 15 {
		send(t.Context(), client, "PUT", "/503")
	}
	if got := hits.Swap(0); got != 17 {
		t.Errorf("15 requests made %d tries", got)
	}

	client = &http.Client{Transport: &Transport{Breaker: New(Options{MinCalls: 1, Ratio: 0.5, Cooldown: time.Hour})}}
	ctx, cancel := context.WithCancelCause(t.Context())
	time.AfterFunc(20*time.Millisecond, func() { cancel(errors.New("the user left")) })
	send(ctx, client, "GET", "/hang")
	client.Timeout = 20 * time.Millisecond
	if first, second := send(t.Context(), client, "GET", "/hang"), send(t.Context(), client, "GET", "/200"); errors.Is(first, ErrOpen) || !errors.Is(second, ErrOpen) {
		t.Errorf("a cancel is neutral, and a timeout a failure: %v; %v", first, second)
	}
}
