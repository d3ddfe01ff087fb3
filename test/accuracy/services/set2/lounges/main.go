// Lounges shows how full an airport's lounge is, and the walk to the gates.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

var (
	airportCode = regexp.MustCompile(`^[A-Z]{3}$`)
	board       = template.Must(template.New("").Parse(`<h1>{{.Airport}}</h1><p>{{.Guests}} guests, {{.Walk}} minutes to the gates</p>`))
)

type status struct {
	Airport      string
	Guests, Walk int
}

type concierge struct {
	maps   string
	client *http.Client
	counts *redis.Client
	visits chan string
}

func (c *concierge) walk(airport string) (int, error) {
	resp, err := c.client.Get(c.maps + "/walk?ms=5&airport=" + airport)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	var reply struct{ Value int }
	err = json.NewDecoder(resp.Body).Decode(&reply)
	return reply.Value, err
}

func (c *concierge) guests(ctx context.Context, airport string) (int, error) {
	n, err := c.counts.Get(ctx, "lounge:"+airport).Int()
	if errors.Is(err, redis.Nil) {
		return 0, nil
	}
	return n, err
}

func (c *concierge) show(w http.ResponseWriter, r *http.Request) {
	s := status{Airport: r.PathValue("airport")}
	if !airportCode.MatchString(s.Airport) {
		http.NotFound(w, r)
		return
	}
	var wg sync.WaitGroup
	var errWalk, errGuests error
	wg.Go(func() { s.Walk, errWalk = c.walk(s.Airport) })
	wg.Go(func() { s.Guests, errGuests = c.guests(r.Context(), s.Airport) })
	wg.Wait()
	if err := errors.Join(errWalk, errGuests); err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	select {
	case c.visits <- s.Airport:
	default: // the visit record is best effort
	}
	board.Execute(w, s)
}

func (c *concierge) journal(f *os.File) {
	out := bufio.NewWriterSize(f, 32<<10)
	flush := time.Tick(time.Second)
	for {
		select {
		case airport := <-c.visits:
			fmt.Fprintln(out, time.Now().Unix(), airport)
		case <-flush:
			out.Flush()
		}
	}
}

func main() {
	f, err := os.Create(filepath.Join(os.TempDir(), "lounge-visits.txt"))
	if err != nil {
		log.Fatal(err)
	}
	c := &concierge{
		maps:   os.Getenv("UPSTREAM_URL"),
		client: &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 256}},
		counts: redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR"), PoolSize: 48}),
		visits: make(chan string, 1024),
	}
	if err := c.counts.Set(context.Background(), "lounge:LIS", 63, 0).Err(); err != nil {
		log.Fatal(err)
	}
	go c.journal(f)
	http.HandleFunc("GET /lounges/{airport}", c.show)
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}
