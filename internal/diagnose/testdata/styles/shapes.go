package main

import (
	"context"
	"database/sql"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// shape returns a fault whose line is not the one at which requests are slow, or nil for another name.
func (db database) shape(name string) work {
	switch name {
	case "retry-after-answer":
		return fetchCaptions
	case "loop-over-retries":
		return fetchAllCaptions
	case "loop-with-failures":
		return fetchAllPrices
	case "connection-kept":
		return db.holdConnection
	case "pool-for-each-request":
		return openAndQuery
	case "transport-for-each-request":
		return callWithNewClient
	case "one-worker":
		return startAuditor()
	case "workers-of-one-helper":
		return startMailer()
	case "job-locks-rows":
		db.createTable("stock")
		go db.restock()
		return db.reserve
	case "route-locks-rows":
		db.createTable("seats")
		return oneIn(150, db.holdSeats, db.bookSeat)
	case "command-blocks-redis":
		cache := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR")})
		return oneIn(20, cacheStore{cache}.sweep, cacheStore{cache}.touch)
	}
	return nil
}

func oneIn(n int64, rare, usual work) work {
	var requests atomic.Int64
	return func(ctx context.Context) error {
		if requests.Add(1)%n == 0 {
			return rare(ctx)
		}
		return usual(ctx)
	}
}

func fetchCaptions(ctx context.Context) error { return getPatiently(ctx, "/missing", 5) }

func fetchAllCaptions(ctx context.Context) error {
	for range 5 {
		if err := getPatiently(ctx, "/missing", 1); err != nil { // want loop-over-retries
			return err
		}
	}
	return nil
}

func getPatiently(ctx context.Context, path string, attempts int) (err error) {
	for range attempts {
		err = get(ctx, path) // want retry-after-answer
	}
	return err
}

// fetchAllPrices retries nothing, though every other call is refused.
func fetchAllPrices(ctx context.Context) error {
	for item := range 8 {
		if err := get(ctx, "/overloaded?item="+strconv.Itoa(item)); err != nil { // want loop-with-failures
			return err
		}
	}
	return nil
}

func (db database) holdConnection(ctx context.Context) error {
	conn, err := db.sql.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, "SELECT pg_advisory_lock_shared(1)"); err != nil {
		return err
	}
	if err := get(ctx, "/slow"); err != nil { // want connection-kept
		return err
	}
	_, err = conn.ExecContext(ctx, "SELECT pg_advisory_unlock_shared(1)")
	return err
}

func openAndQuery(ctx context.Context) error {
	db, err := connect(os.Getenv("DATABASE_URL")) // want pool-for-each-request
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, "SELECT 1")
	return err
}

func connect(url string) (*sql.DB, error) { return sql.Open("pgx", url) }

func newClient() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: dialFarAway}}
}

func dialFarAway(ctx context.Context, network, address string) (net.Conn, error) {
	time.Sleep(30 * time.Millisecond)
	return new(net.Dialer).DialContext(ctx, network, address)
}

func callWithNewClient(context.Context) error {
	client := newClient() // want transport-for-each-request
	defer client.CloseIdleConnections()
	response, err := client.Get(os.Getenv("UPSTREAM_URL") + "/quick")
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func startAuditor() work {
	events := make(chan struct{}, 1)
	go func() {
		defer log.Print("the auditor has stopped")
		audit(events)
	}()
	return func(context.Context) error {
		events <- struct{}{}
		return nil
	}
}

func audit(events <-chan struct{}) {
	for range events {
		if err := sendEvent(); err != nil { // want one-worker
			log.Print(err)
		}
	}
}

func sendEvent() error { return get(context.Background(), "/missing") }

// startMailer has one worker for mail, and idle ones for something else that run the same function.
func startMailer() work {
	events := consume(8, func() {})
	mail := consume(1, func() {
		if err := get(context.Background(), "/missing"); err != nil { // want workers-of-one-helper
			log.Print(err)
		}
	})
	return func(context.Context) error {
		events <- struct{}{}
		mail <- struct{}{}
		return nil
	}
}

func consume(workers int, handle func()) chan<- struct{} {
	jobs := make(chan struct{}, 1)
	for range workers {
		go runJobs(jobs, handle)
	}
	return jobs
}

func runJobs(jobs <-chan struct{}, handle func()) {
	for range jobs {
		handle()
	}
}

func (db database) createTable(name string) {
	if _, err := db.sql.Exec("CREATE UNLOGGED TABLE " + name + " AS SELECT generate_series(0, 99) AS id, 0 AS n"); err != nil {
		log.Fatal(err)
	}
}

var nextRow atomic.Int64

func (db database) reserve(ctx context.Context) error {
	_, err := db.sql.ExecContext(ctx, "UPDATE stock SET n = n - 1 WHERE id = $1", nextRow.Add(1)%100)
	return err
}

func (db database) restock() {
	const slowly = "UPDATE stock SET n = n + length(pg_sleep(CASE id WHEN 50 THEN 0.25 ELSE 0 END)::text)"
	for range time.Tick(300 * time.Millisecond) {
		if _, err := db.sql.Exec(slowly); err != nil { // want job-locks-rows
			log.Print(err)
		}
	}
}

func (db database) bookSeat(ctx context.Context) error {
	_, err := db.sql.ExecContext(ctx, "UPDATE seats SET n = n - 1 WHERE id = $1", nextRow.Add(1)%100)
	return err
}

func (db database) holdSeats(ctx context.Context) error {
	tx, err := db.sql.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if _, err := tx.ExecContext(ctx, "LOCK TABLE seats"); err != nil {
		return err
	}
	time.Sleep(200 * time.Millisecond) // want route-locks-rows
	return tx.Commit()
}

type cacheStore struct{ client *redis.Client }

func (c cacheStore) touch(ctx context.Context) error { return c.client.Incr(ctx, "visits").Err() }

// sweep keeps Redis busy for 80 ms.
func (c cacheStore) sweep(ctx context.Context) error {
	const script = `
		local function now() local t = redis.call("TIME") return t[1] + t[2] / 1e6 end
		local start = now()
		while now() < start + 0.08 do end
		return 1`
	return c.client.Eval(ctx, script, nil).Err() // want command-blocks-redis
}
