// Forecasts combines a city's outlook with its current reading.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

type reading struct {
	Value int    `json:"value"`
	Text  string `json:"text"`
}

type outlook struct {
	reading
	expires time.Time
}

type service struct {
	base    string
	client  fasthttp.Client
	limiter *rate.Limiter
	flights singleflight.Group

	mu       sync.RWMutex
	outlooks map[string]outlook
}

var cities = map[string]bool{"oslo": true, "lima": true, "accra": true}

func (s *service) fetch(path string) (reading, error) {
	var r reading
	status, body, err := s.client.GetTimeout(nil, s.base+path, 2*time.Second)
	if err != nil {
		return r, err
	}
	if status != fasthttp.StatusOK {
		return r, fmt.Errorf("%s: status %d", path, status)
	}
	err = json.Unmarshal(body, &r)
	return r, err
}

func (s *service) outlook(city string) (reading, error) {
	s.mu.RLock()
	o := s.outlooks[city]
	s.mu.RUnlock()
	if time.Now().Before(o.expires) {
		return o.reading, nil
	}
	v, err, _ := s.flights.Do(city, func() (any, error) {
		r, err := s.fetch("/outlook/" + city + "?ms=15&bytes=600")
		if err == nil {
			s.mu.Lock()
			s.outlooks[city] = outlook{r, time.Now().Add(2 * time.Second)}
			s.mu.Unlock()
		}
		return r, err
	})
	return v.(reading), err
}

func (s *service) handle(ctx *fasthttp.RequestCtx) {
	city := string(ctx.QueryArgs().Peek("city"))
	if string(ctx.Path()) != "/forecast" || !cities[city] {
		ctx.NotFound()
		return
	}
	if !s.limiter.Allow() {
		ctx.Error("slow down", fasthttp.StatusTooManyRequests)
		return
	}
	var (
		out struct {
			Now   reading `json:"now"`
			Later reading `json:"later"`
		}
		nowErr, laterErr error
		wg               sync.WaitGroup
	)
	wg.Go(func() { out.Now, nowErr = s.fetch("/station/" + city + "?ms=4&bytes=40") })
	wg.Go(func() { out.Later, laterErr = s.outlook(city) })
	wg.Wait()
	if nowErr != nil || laterErr != nil {
		ctx.Error("no forecast", fasthttp.StatusBadGateway)
		return
	}
	ctx.SetContentType("application/json")
	json.NewEncoder(ctx).Encode(out)
}

func main() {
	s := &service{
		base:     os.Getenv("UPSTREAM_URL"),
		limiter:  rate.NewLimiter(50000, 5000),
		outlooks: map[string]outlook{},
	}
	log.Fatal(fasthttp.ListenAndServe(os.Args[1], s.handle))
}
