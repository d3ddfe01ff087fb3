// Parcels quotes the price of a delivery.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

type quote struct {
	Base     int `json:"base"`
	Discount int `json:"discount"`
	Total    int `json:"total"`
}

type quoter struct {
	carrier string
	client  *http.Client
	rdb     *redis.Client
}

func (q *quoter) tariff(ctx context.Context, grams int) (int, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, q.carrier+"&grams="+strconv.Itoa(grams), nil)
	if err != nil {
		return 0, err
	}
	resp, err := q.client.Do(req) // want
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("carrier: %s", resp.Status)
	}
	var rate struct {
		Value int `json:"value"`
	}
	err = json.NewDecoder(resp.Body).Decode(&rate)
	return rate.Value * (grams + 99) / 100, err
}

func (q *quoter) discount(ctx context.Context) (int, error) {
	percent, err := q.rdb.Get(ctx, "parcels:discount").Int()
	if errors.Is(err, redis.Nil) {
		return 0, nil
	}
	return percent, err
}

func (q *quoter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	grams, err := strconv.Atoi(r.FormValue("grams"))
	if err != nil || grams < 1 {
		http.Error(w, "bad weight", http.StatusBadRequest)
		return
	}
	var out quote
	g, ctx := errgroup.WithContext(r.Context())
	g.Go(func() (err error) {
		out.Base, err = q.tariff(ctx, grams)
		return err
	})
	g.Go(func() (err error) {
		out.Discount, err = q.discount(ctx)
		return err
	})
	if err := g.Wait(); err != nil {
		http.Error(w, "no quote", http.StatusBadGateway)
		return
	}
	out.Total = out.Base * (100 - out.Discount) / 100
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(out)
}

func main() {
	q := &quoter{
		carrier: os.Getenv("UPSTREAM_URL") + "/rates?ms=14&workers=9&bytes=200",
		client:  &http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 1024}},
		rdb:     redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR"), PoolSize: 64}),
	}
	if err := q.rdb.Set(context.Background(), "parcels:discount", 5, 0).Err(); err != nil {
		log.Fatal(err)
	}
	http.Handle("GET /quote", q)
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}
