// Headlines serves the ranked front page of each edition.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/redis/go-redis/v9"
)

// Readers see a ranking no older than this.
const window = 500 * time.Millisecond

type newsroom struct {
	ranker string
	client *http.Client
	cache  *redis.Client
}

func (n *newsroom) rank(ctx context.Context, edition string) ([]byte, error) {
	target := n.ranker + "/rank?ms=22&workers=2&bytes=1200&edition=" + url.QueryEscape(edition)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	resp, err := n.client.Do(req) // want
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("ranker: %s", resp.Status)
	}
	return io.ReadAll(resp.Body)
}

func (n *newsroom) page(ctx context.Context, edition string) ([]byte, error) {
	key := fmt.Sprintf("front:%s:%d", edition, time.Now().Truncate(window).UnixMilli())
	page, err := n.cache.Get(ctx, key).Bytes()
	if !errors.Is(err, redis.Nil) {
		return page, err
	}
	page, err = n.rank(ctx, edition) // want
	if err != nil {
		return nil, err
	}
	return page, n.cache.Set(ctx, key, page, 2*window).Err()
}

func (n *newsroom) front(w http.ResponseWriter, r *http.Request) {
	edition := r.URL.Query().Get("edition")
	if edition == "" {
		edition = "world"
	}
	page, err := n.page(r.Context(), edition)
	if err != nil {
		http.Error(w, "front page unavailable", http.StatusBadGateway)
		return
	}
	w.Write(page)
}

func main() {
	n := &newsroom{
		ranker: os.Getenv("UPSTREAM_URL"),
		client: &http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 256}},
		cache:  redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR"), PoolSize: 64}),
	}
	r := chi.NewRouter()
	r.Use(middleware.RequestID, middleware.Recoverer, middleware.SetHeader("Content-Type", "application/json"))
	r.Get("/front", n.front)
	log.Fatal(http.ListenAndServe(os.Args[1], r))
}
