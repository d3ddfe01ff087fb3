// Package sqlguard guards a database/sql pool, as package pool describes.
//
// Its limits can be changed at any time with the usual setters or Resize, and
// `brunt tune` can try them through the probe.
package sqlguard

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/kit/pool"
	"github.com/brunt-dev/brunt/kit/probe"
)

// DefaultSize is the connections that a pool may open and keep, until Resize.
const DefaultSize = 20

// DB is a sql.DB. The one within it is checked and reported too, but only DB's own
// methods refuse low-priority work, and those of a prepared statement don't.
type DB struct {
	*sql.DB
	guard      *pool.Guard
	maxIdle    atomic.Int64 // a time.Duration
	borrows    bool         // its connections belong to another pool
	unregister func()
}

// Open takes what sql.Open does. It connects only as needed.
func Open(driverName, source string, o pool.Options) (*DB, error) {
	plain, err := sql.Open(driverName, source) // the only way to a driver by its name
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	var inner driver.Connector = sourceConnector{plain.Driver(), source}
	if opener, can := plain.Driver().(driver.DriverContext); can {
		inner, err = opener.OpenConnector(source)
		if err != nil {
			return nil, err
		}
	}
	return OpenDB(inner, o), nil
}

// OpenDB takes what sql.OpenDB does. A connection that is unused for 30 minutes is closed. If c borrows from a
// pgxpool, as that of pgx's GetPoolConnector does, each connection goes back there as soon as it is free.
func OpenDB(c driver.Connector, o pool.Options) *DB {
	o.Name = cmp.Or(o.Name, "sql") // not left to Watch, since the knobs need it first
	db := &DB{guard: pool.NewGuard(o), borrows: borrowsFromPool(c)}
	guarded := connector{c, db}
	db.DB = sql.OpenDB(guarded)
	db.Resize(DefaultSize)
	db.SetConnMaxIdleTime(30 * time.Minute)
	db.unregister = probe.RegisterDB(o.Name, db.DB) // for its knobs; Watch reports in its place
	db.guard.Watch(pool.Adapter{
		Stats:     func() probe.PoolStats { return probe.StatsOfDB(db.DB) },
		CheckIdle: db.checkIdle,
		PingNew:   guarded.pingNew,
	})
	return db
}

// Resize sets how many connections may be open, and lets them all stay idle unless they belong to a pgxpool.
// Any that are in use beyond that number are closed as they come back. A number below one is taken for one.
func (db *DB) Resize(connections int) {
	connections = max(connections, 1)
	db.SetMaxOpenConns(connections)
	if db.borrows {
		db.SetMaxIdleConns(0)
	} else {
		db.SetMaxIdleConns(connections)
	}
}

// SetConnMaxIdleTime is sql.DB's. Use this one: the inner pool takes each check for a use.
func (db *DB) SetConnMaxIdleTime(d time.Duration) {
	db.maxIdle.Store(int64(d))
	db.DB.SetConnMaxIdleTime(d)
}

// Guarded is what the probe is told.
func (db *DB) Guarded() probe.PoolStats { return db.guard.Stats() }

// Close ends the checks and the reporting, and closes the pool.
func (db *DB) Close() error {
	db.guard.Close()
	db.unregister()
	return db.DB.Close()
}

// QueryContext is sql.DB's, and may fail with pool.ErrBusy.
func (db *DB) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return db.DB.QueryContext(db.guard.Admit(ctx), query, args...)
}

// QueryRowContext is sql.DB's, and its row may have pool.ErrBusy.
func (db *DB) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	return db.DB.QueryRowContext(db.guard.Admit(ctx), query, args...)
}

// ExecContext is sql.DB's, and may fail with pool.ErrBusy.
func (db *DB) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return db.DB.ExecContext(db.guard.Admit(ctx), query, args...)
}

// BeginTx is sql.DB's, and may fail with pool.ErrBusy. Nothing within a transaction is refused.
func (db *DB) BeginTx(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error) {
	return db.DB.BeginTx(db.guard.Admit(ctx), options)
}

// Conn is sql.DB's, and may fail with pool.ErrBusy. Its Raw gives a value for Unwrap.
func (db *DB) Conn(ctx context.Context) (*sql.Conn, error) { return db.DB.Conn(db.guard.Admit(ctx)) }

type sweepKey struct{}

// checkIdle has to borrow the idle connections to reach them. It takes them all
// without a word to the server, and gives each back as soon as it can.
func (db *DB) checkIdle(ctx context.Context) {
	const patience = 10 * time.Millisecond // for one that a caller has just taken
	taking, cancel := context.WithTimeout(context.WithValue(ctx, sweepKey{}, true), patience)
	defer cancel()
	var idle []*sql.Conn
	for db.Stats().Idle > 0 {
		borrowed, err := db.DB.Conn(taking)
		if err != nil {
			break
		}
		idle = append(idle, borrowed)
	}
	var checking sync.WaitGroup
	for _, borrowed := range idle {
		checking.Go(func() {
			defer borrowed.Close()
			borrowed.Raw(func(raw any) error { return db.checkOrRetire(ctx, raw.(*conn)) })
		})
	}
	checking.Wait()
}

// checkOrRetire fails with driver.ErrBadConn if an idle connection is to be closed.
func (db *DB) checkOrRetire(ctx context.Context, c *conn) error {
	maxIdle := time.Duration(db.maxIdle.Load())
	if maxIdle > 0 && time.Duration(db.guard.Now()-c.used) > maxIdle {
		return driver.ErrBadConn
	}
	if !db.guard.NeedsCheck(c.worked) {
		return nil
	}
	return c.check(ctx, c.ping)
}
