package main

import (
	"bufio"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

// openDatabase returns a database whose every query is one round trip to a
// backend, and gives one row.
func openDatabase(workers int, each time.Duration) *sql.DB {
	return sql.OpenDB(connector(startBackend(workers, each)))
}

type connector string

func (connector) Driver() driver.Driver { return nil }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", string(c))
	if err != nil {
		return nil, err
	}
	return &connection{socket, bufio.NewReader(socket)}, nil
}

type connection struct {
	net.Conn
	replies *bufio.Reader
}

func (*connection) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }
func (*connection) Begin() (driver.Tx, error)           { return nil, errors.ErrUnsupported }

func (c *connection) QueryContext(context.Context, string, []driver.NamedValue) (driver.Rows, error) {
	if _, err := io.WriteString(c, "GET / HTTP/1.1\r\nHost: database\r\n\r\n"); err != nil {
		return nil, err
	}
	reply, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return nil, err
	}
	value, err := io.ReadAll(reply.Body)
	return &oneRow{value}, err
}

type oneRow struct{ value []byte }

func (*oneRow) Columns() []string { return []string{"value"} }
func (*oneRow) Close() error      { return nil }

func (r *oneRow) Next(into []driver.Value) error {
	if r.value == nil {
		return io.EOF
	}
	into[0], r.value = r.value, nil
	return nil
}
