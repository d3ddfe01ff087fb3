//go:build linux

package main

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// tunableServers are started by brunt itself, and take their settings from the environment.
var tunableServers = map[string]func() http.HandlerFunc{
	"unsteady": unsteady,
	"pages":    computedPages,
	"gc":       gcBound,
	"pool":     poolBound,
	"lock":     lockBound,
	"cpu":      cpuBound,
}

// gcBound keeps a cache of small objects for the garbage collector to mark, and leaves much garbage in each request.
func gcBound() http.HandlerFunc {
	type entry struct {
		key  string
		next *entry
	}
	build := func(n int) (list *entry) {
		for i := range n {
			list = &entry{"key-" + strconv.Itoa(i), list}
		}
		return list
	}
	cache := map[int]*entry{}
	for i := range 20_000 {
		cache[i] = build(10)
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		var page []string
		for e := build(300); e != nil; e = e.next {
			page = append(page, strings.Repeat(e.key, 64))
		}
		fmt.Fprint(w, len(page), len(cache))
	}
}

// poolBound has a pool of DB_POOL connections to a database that can run 40 queries of 10 ms at once.
func poolBound() http.HandlerFunc {
	db := sql.OpenDB(fakeDatabase{workers(40, 10*time.Millisecond)})
	db.SetMaxOpenConns(envInt("DB_POOL", 4))
	db.SetMaxIdleConns(envInt("DB_POOL", 4))
	return func(w http.ResponseWriter, r *http.Request) {
		if _, err := db.ExecContext(r.Context(), "SELECT 1"); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}
}

// lockBound holds one mutex for 2 ms in each request.
func lockBound() http.HandlerFunc {
	var mu sync.Mutex
	return func(http.ResponseWriter, *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		time.Sleep(2 * time.Millisecond)
	}
}

// cpuBound encodes JSON in proportion to WORK. It encodes so much that the cost of net/http is small in comparison.
func cpuBound() http.HandlerFunc {
	type record struct {
		ID    int
		Name  string
		Score float64
	}
	records := make([]record, 30*envInt("WORK", 100))
	for i := range records {
		records[i] = record{i, "member " + strconv.Itoa(i%10), float64(i%100) / 7}
	}
	return func(http.ResponseWriter, *http.Request) { json.NewEncoder(io.Discard).Encode(records) }
}

func envInt(name string, byDefault int) int {
	n, _ := strconv.Atoi(os.Getenv(name))
	return cmp.Or(n, byDefault)
}

// fakeDatabase is a driver whose every statement takes its turn at a worker.
type fakeDatabase struct{ work http.HandlerFunc }

func (d fakeDatabase) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (fakeDatabase) Driver() driver.Driver                          { return nil }
func (fakeDatabase) Prepare(string) (driver.Stmt, error)            { return nil, errors.ErrUnsupported }
func (fakeDatabase) Begin() (driver.Tx, error)                      { return nil, errors.ErrUnsupported }
func (fakeDatabase) Close() error                                   { return nil }

func (d fakeDatabase) ExecContext(context.Context, string, []driver.NamedValue) (driver.Result, error) {
	d.work(nil, nil)
	return driver.ResultNoRows, nil
}

func serveTunable(name, address string) error {
	http.Handle("/work", tunableServers[name]())
	return http.ListenAndServe(address, nil)
}

// tunableCommand returns the URL of a free port, and the command that serves it.
func tunableCommand(name string) (url string, command []string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	defer listener.Close()
	address := listener.Addr().String()
	return "http://" + address + "/work", []string{self, "-serve", name, "-listen", address}, nil
}
