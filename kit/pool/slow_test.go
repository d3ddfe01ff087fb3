package pool_test

import (
	"context"
	"database/sql/driver"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/kit/pool"
	"github.com/brunt-dev/brunt/kit/pool/sqlguard"
)

// slowLink relays to a PostgreSQL server, and holds back each statement as a queueing pooler does.
type slowLink struct {
	url                string
	delay              atomic.Int64 // a time.Duration
	connections, pings atomic.Int64
}

func newSlowLink(t *testing.T, to string) *slowLink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	link := &slowLink{url: fmt.Sprintf("postgres://postgres@%s/postgres?sslmode=disable", listener.Addr())}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			link.connections.Add(1)
			go link.relay(client, to)
		}
	}()
	return link
}

func (l *slowLink) relay(client net.Conn, to string) {
	defer client.Close()
	server, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		io.Copy(client, server)
		client.Close()
	}()
	buffer := make([]byte, 4096)
	for n, err := client.Read(buffer); err == nil; n, err = client.Read(buffer) {
		if isStartup := buffer[0] == 0; !isStartup {
			time.Sleep(time.Duration(l.delay.Load()))
		}
		if isSimpleQuery := buffer[0] == 'Q'; isSimpleQuery {
			l.pings.Add(1)
		}
		server.Write(buffer[:n])
	}
}

func TestASlowDatabase(t *testing.T) {
	t.Parallel()
	server := backend.For(t)(backend.Postgres())
	const never, checkTimeout, delay = time.Hour, 50 * time.Millisecond, 300 * time.Millisecond

	for name, open := range adapters {
		t.Run(name+": a new connection is trusted", func(t *testing.T) {
			link := newSlowLink(t, server.Address)
			link.delay.Store(int64(delay))
			g := open(t, link.url, pool.Options{CheckTimeout: checkTimeout, CheckAfter: never}, never)
			err := g.query(t.Context(), "select 1")
			if err != nil || link.connections.Load() != 1 || link.pings.Load() != 0 {
				t.Errorf("%v, with %d connections and %d pings", err, link.connections.Load(), link.pings.Load())
			}
		})

		t.Run(name+": idle connections outlive late pings", func(t *testing.T) {
			link := newSlowLink(t, server.Address)
			g := open(t, link.url, pool.Options{CheckTimeout: checkTimeout, CheckAfter: 1, CheckEvery: never}, never)
			g.take(size)()
			link.delay.Store(int64(delay))
			err := g.query(t.Context(), "select 1")
			if s := g.stats(); err != nil || s.Dead != 0 || s.Idle != size {
				t.Errorf("%v, %+v", err, s)
			}
		})

		t.Run(name+": background checks drop nothing", func(t *testing.T) {
			link := newSlowLink(t, server.Address)
			g := open(t, link.url, pool.Options{CheckTimeout: checkTimeout, CheckAfter: 1, CheckEvery: delay}, never)
			release := g.take(3)
			link.delay.Store(int64(delay))
			release()
			before := link.pings.Load()
			backend.Eventually(t, "they were checked twice", func() bool { return link.pings.Load() >= before+6 })
			if s := g.stats(); s.Dead != 0 {
				t.Errorf("%+v", s)
			}
		})

		t.Run(name+": a caller's deadline casts no doubt", func(t *testing.T) {
			for _, checkAfter := range []time.Duration{never, 1} { // so that it ends a query, and then a ping
				link := newSlowLink(t, server.Address)
				g := open(t, link.url, pool.Options{CheckTimeout: checkTimeout, CheckAfter: checkAfter}, never)
				g.take(3)()
				link.delay.Store(int64(time.Second))
				soon, cancel := context.WithTimeout(t.Context(), 2*checkTimeout)
				defer cancel()
				if g.query(soon, "select pg_sleep(5)") == nil {
					t.Error("the deadline was ignored")
				}
				link.delay.Store(0)
				err := g.query(t.Context(), "select 1")
				if s := g.stats(); err != nil || s.Dead != 0 {
					t.Errorf("with CheckAfter %s: %v, %+v", checkAfter, err, s)
				}
			}
		})
	}

	t.Run("the driver's own ping is not repeated", func(t *testing.T) {
		link := newSlowLink(t, server.Address)
		config, _ := pgx.ParseConfig(link.url)
		always := stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return true })
		db := sqlguard.OpenDB(stdlib.GetConnector(*config, always), pool.Options{CheckAfter: 1, CheckTimeout: never})
		defer db.Close()
		db.QueryRow("select 1").Scan(new(int))
		link.delay.Store(int64(delay))
		err := db.QueryRow("select 1").Scan(new(int))
		if err != nil || link.pings.Load() != 1 {
			t.Errorf("%v, with %d pings", err, link.pings.Load())
		}
	})
}

// wrapper stands for a connector that adds tracing.
type wrapper struct{ driver.Connector }

func TestSqlguardGivesAPgxpoolsConnectionsBack(t *testing.T) {
	t.Parallel()
	shared, err := pgxpool.New(t.Context(), backend.For(t)(backend.Postgres()).URL()+"&pool_max_conns=1")
	if err != nil {
		t.Fatal(err)
	}
	defer shared.Close()
	connector := stdlib.GetPoolConnector(shared)
	for _, c := range []driver.Connector{connector, &wrapper{wrapper{connector}}} {
		db := sqlguard.OpenDB(c, pool.Options{})
		for _, change := range []func(){func() {}, func() { db.Resize(5) }, func() { db.SetMaxIdleConns(5) }} {
			change()
			err := db.QueryRow("select 1").Scan(new(int))
			if kept := shared.Stat().AcquiredConns(); err != nil || kept != 0 {
				t.Errorf("%T: %v, and %d connections were kept", c, err, kept)
			}
		}
		db.Close()
	}
}
