package sqlguard

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"time"

	"github.com/brunt-dev/brunt/kit/pool"
)

// sourceConnector is for a driver that has no connector of its own.
type sourceConnector struct {
	driver driver.Driver
	source string
}

func (c sourceConnector) Connect(context.Context) (driver.Conn, error) {
	return c.driver.Open(c.source)
}
func (c sourceConnector) Driver() driver.Driver { return c.driver }

type connector struct {
	driver.Connector
	db *DB
}

var errNoneIdle = errors.New("sqlguard: a check opens no connection")

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	if ctx.Value(sweepKey{}) != nil {
		return nil, errNoneIdle
	}
	inner, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	now := c.db.guard.Now()
	return &conn{Conn: inner, guard: c.db.guard, onLoan: c.db.borrows, used: now, worked: now}, nil
}

func (c connector) pingNew(ctx context.Context) error {
	inner, err := c.Connector.Connect(ctx)
	if err != nil {
		return err
	}
	defer inner.Close()
	return (&conn{Conn: inner}).ping(ctx)
}

func (c connector) Close() error {
	if closer, can := c.Connector.(io.Closer); can {
		return closer.Close()
	}
	return nil
}

// Unwrap returns the driver's own connection, given the one in sql.Conn's Raw.
func Unwrap(raw any) any {
	if c, ours := raw.(*conn); ours {
		return c.Conn
	}
	return raw
}

// conn has all of database/sql's optional methods, and for each that the driver
// lacks, does what database/sql would. That calls them one at a time.
type conn struct {
	driver.Conn
	guard        *pool.Guard
	onLoan       bool        // from another pool
	borrowed     pool.Moment // zero unless a caller has it
	used, worked pool.Moment
	dead         bool
	interrupted  bool            // its last borrower gave up, which makes most drivers close it
	latest       context.Context // the context of the last call in this borrowing, if any
	transaction  context.Context // the context of this borrowing's transaction, if any
}

// begin is in each method, since a new connection is lent with no ResetSession.
func (c *conn) begin(ctx context.Context) {
	c.latest = ctx
	if c.borrowed == 0 {
		c.borrowed = c.guard.Now()
	}
}

// note returns err, having seen whether the connection outlived it.
func (c *conn) note(ctx context.Context, err error) error {
	if err != nil && isConnectionError(err) {
		c.markDead(ctx.Err() != nil)
	}
	return err
}

func isConnectionError(err error) bool {
	_, ofNetwork := errors.AsType[*net.OpError](err)
	return ofNetwork || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF)
}

// markDead casts doubt on the other connections too, unless it was a caller who ended this one.
func (c *conn) markDead(byCaller bool) {
	if !c.dead && !byCaller && !c.interrupted {
		c.guard.FoundDead()
	}
	c.dead = true
}

func (c *conn) ping(ctx context.Context) error {
	if pinger, can := c.Conn.(driver.Pinger); can {
		return pinger.Ping(ctx)
	}
	return nil
}

func (c *conn) reset(ctx context.Context) error {
	if resetter, can := c.Conn.(driver.SessionResetter); can {
		return resetter.ResetSession(ctx)
	}
	return nil
}

// resetAndPing leaves out the ping if the reset took so long that it must have gone to the server, as pgx's may.
// A caller of a slow server would otherwise wait for both.
func (c *conn) resetAndPing(ctx context.Context) error {
	const roundTrip = 100 * time.Millisecond
	began := time.Now()
	err := c.reset(ctx)
	if err != nil || time.Since(began) > roundTrip {
		return err
	}
	return c.ping(ctx)
}

// check runs test within the guard's limits. It fails with driver.ErrBadConn.
func (c *conn) check(ctx context.Context, test func(context.Context) error) error {
	err := c.guard.Check(ctx, test)
	if err != nil {
		c.markDead(err == ctx.Err())
		return driver.ErrBadConn
	}
	c.worked = c.guard.Now()
	return nil
}

// ResetSession is called as a connection is lent again.
func (c *conn) ResetSession(ctx context.Context) error {
	if ctx.Value(sweepKey{}) != nil {
		return nil
	}
	var err error
	if c.guard.NeedsCheck(c.worked) {
		err = c.check(ctx, c.resetAndPing)
	} else {
		err = c.note(ctx, c.reset(ctx))
	}
	if err == nil {
		c.interrupted = false
		c.begin(ctx)
	}
	return err
}

// IsValid is called as a connection comes back.
func (c *conn) IsValid() bool {
	transactionCutOff := hasEnded(c.transaction)
	if c.borrowed != 0 {
		c.interrupted = transactionCutOff || hasEnded(c.latest)
	}
	c.end()
	validator, validates := c.Conn.(driver.Validator)
	if validates && !validator.IsValid() {
		c.markDead(false)
	}
	// A driver without both can't be trusted after a transaction that was cut off.
	_, resets := c.Conn.(driver.SessionResetter)
	untrusted := transactionCutOff && !(validates && resets)
	return !c.dead && !untrusted && !c.onLoan
}

func hasEnded(ctx context.Context) bool { return ctx != nil && ctx.Err() != nil }

func (c *conn) end() {
	c.latest, c.transaction = nil, nil
	if c.borrowed != 0 {
		c.used = c.guard.Returned(c.borrowed)
		c.worked, c.borrowed = c.used, 0
	}
}

func (c *conn) Close() error {
	c.end()
	return c.Conn.Close()
}

func (c *conn) Ping(ctx context.Context) error {
	c.begin(ctx)
	return c.note(ctx, c.ping(ctx))
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	c.begin(ctx)
	if queryer, can := c.Conn.(driver.QueryerContext); can {
		rows, err := queryer.QueryContext(ctx, query, args)
		return rows, c.note(ctx, err)
	}
	return nil, driver.ErrSkip
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	c.begin(ctx)
	if execer, can := c.Conn.(driver.ExecerContext); can {
		result, err := execer.ExecContext(ctx, query, args)
		return result, c.note(ctx, err)
	}
	return nil, driver.ErrSkip
}

func (c *conn) PrepareContext(ctx context.Context, query string) (statement driver.Stmt, err error) {
	c.begin(ctx)
	if preparer, can := c.Conn.(driver.ConnPrepareContext); can {
		statement, err = preparer.PrepareContext(ctx, query)
	} else {
		statement, err = c.Prepare(query)
	}
	return statement, c.note(ctx, err)
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (tx driver.Tx, err error) {
	c.begin(ctx)
	c.transaction = ctx
	if beginner, can := c.Conn.(driver.ConnBeginTx); can {
		tx, err = beginner.BeginTx(ctx, options)
	} else if options != (driver.TxOptions{}) {
		err = errors.New("sqlguard: the driver takes no options for a transaction")
	} else {
		tx, err = c.Begin()
	}
	return tx, c.note(ctx, err)
}

func (c *conn) CheckNamedValue(value *driver.NamedValue) error {
	if checker, can := c.Conn.(driver.NamedValueChecker); can {
		return checker.CheckNamedValue(value)
	}
	return driver.ErrSkip
}
