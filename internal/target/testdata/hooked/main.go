// This service makes each kind of call that the hooks report. Every value that must not reach a trace has
// "planted" in it.
package main

import (
	"context"
	"crypto/tls"
	"database/sql"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	_ "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/h2c"
)

const query = `-- name: planted :one
	SELECT $1::text AS "name"
	WHERE 'planted' IN ('planted', E'it\'s planted', $x$planted$x$) /* planted */ AND 73519 > 0`

var ctx = context.Background()

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	mux := http.NewServeMux()
	addPostgres(mux)
	addMySQL(mux)
	addRedis(mux)
	addHTTP(mux)

	go http.ListenAndServe(os.Getenv("H2C"), h2c.NewHandler(mux, new(http2.Server)))
	server := &http.Server{Addr: os.Getenv("ADDRESS"), Protocols: new(http.Protocols)}
	server.Handler = http.TimeoutHandler(mux, time.Minute, "") // which copies the request
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	log.Fatal(server.ListenAndServe())
}

func handle(mux *http.ServeMux, pattern string, work func()) {
	mux.HandleFunc(pattern, func(http.ResponseWriter, *http.Request) { work() })
}

func addPostgres(mux *http.ServeMux) {
	check(must(sql.Open("pgx", os.Getenv("POSTGRES"))).Close()) // as for migrations; its name is free again
	db := must(sql.Open("pgx", os.Getenv("POSTGRES")))
	db.SetMaxOpenConns(2)
	db.SetMaxIdleConns(1)
	statement := must(db.Prepare(query))
	conn := must(pgx.Connect(ctx, os.Getenv("POSTGRES")))
	must(conn.Exec(ctx, query, "planted")) // prepared before any trace

	handle(mux, "/pgx", func() {
		check(conn.Ping(ctx))
		must(conn.Exec(ctx, query, strings.Repeat("planted", 20000)))
	})
	handle(mux, "/batch", func() {
		var batch pgx.Batch
		for range 3 {
			batch.Queue(query, "planted")
		}
		check(conn.SendBatch(ctx, &batch).Close())
	})
	handle(mux, "/sql", func() { check(db.QueryRow(query, "planted").Scan(new(string))) })
	handle(mux, "/transaction", func() {
		tx := must(db.Begin())
		must(tx.Stmt(statement).Exec("planted"))
		check(tx.Commit())
		tx.Rollback()
	})
	handle(mux, "/failure", func() { db.Exec("SELECT 1/0") })
	handle(mux, "/leak", func() { leak(db) })
}

func leak(db *sql.DB) { must(db.Query("SELECT 1")) }

func addMySQL(mux *http.ServeMux) {
	if os.Getenv("MYSQL") == "" {
		return
	}
	db := must(sql.Open("mysql", "root@tcp("+os.Getenv("MYSQL")+")/"))
	first := must(db.Prepare(`SELECT ?, "planted" AS first`))
	must(db.Prepare(`SELECT ? AS second`))
	handle(mux, "/mysql", func() {
		must(first.Exec("planted"))
		must(db.Exec("SELECT ? AS third # planted", "planted"))
		must(db.Exec("SELECT 'planted' AS fourth"))
	})
}

func addRedis(mux *http.ServeMux) {
	plain := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS")})
	secure := redis.NewClient(&redis.Options{
		Addr:      os.Getenv("REDIS_TLS"),
		TLSConfig: &tls.Config{InsecureSkipVerify: true},
	})
	check(plain.Ping(ctx).Err())
	check(secure.Ping(ctx).Err())
	must(plain.Pipelined(ctx, func(p redis.Pipeliner) error { return p.Ping(ctx).Err() })) // on its own connection
	handle(mux, "/redis", func() {
		check(plain.Ping(ctx).Err())
		check(plain.Set(ctx, "planted", strings.Repeat("*1\r\n$7\r\nplanted\r\n", 9000), 0).Err())
		pipeline := plain.Pipeline()
		pipeline.Exists(ctx, "planted")
		pipeline.Del(ctx, "planted")
		must(pipeline.Exec(ctx))
		secure.ObjectEncoding(ctx, "planted")
	})
	handle(mux, "/tcp", func() {
		conn := must(net.Dial("tcp", os.Getenv("REDIS")))
		defer conn.Close()
		buffers := net.Buffers{[]byte("ECHO "), []byte("planted\r\n")}
		must(buffers.WriteTo(conn))
	})
}

func addHTTP(mux *http.ServeMux) {
	api := http.NewServeMux()
	mux.Handle("/api/", http.StripPrefix("/api", api))
	api.HandleFunc("GET /orders/{order}", func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusTeapot)
	})
	mux.HandleFunc("/convert/{currency}", func(w http.ResponseWriter, r *http.Request) {
		origin := "http://planted:planted@" + os.Getenv("UPSTREAM")
		must(http.Get(origin + "/rates/" + r.PathValue("currency") + "?key=planted")).Body.Close()
	})
	mux.HandleFunc("/panic", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
}
