package sqlguard

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"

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
	return &conn{Conn: inner, guard: c.db.guard, used: now, worked: now}, nil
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
	borrowed     pool.Moment // zero unless a caller has it
	used, worked pool.Moment
	dead         bool
	transaction  context.Context // of this borrowing, if any
}

// begin is in each method, since a new connection is lent with no ResetSession.
func (c *conn) begin() {
	if c.borrowed == 0 {
		c.borrowed = c.guard.Now()
	}
}

// note returns err, having seen whether the connection outlived it.
func (c *conn) note(err error) error {
	if err == nil || c.dead {
		return err
	}
	if _, ofNetwork := errors.AsType[*net.OpError](err); ofNetwork || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) {
		c.dead = true
		c.guard.FoundDead()
	}
	return err
}

func (c *conn) check(ctx context.Context) error {
	if pinger, can := c.Conn.(driver.Pinger); can && c.guard.NeedsCheck(c.worked) {
		if c.guard.Check(ctx, pinger.Ping) != nil {
			return c.note(driver.ErrBadConn)
		}
		c.worked = c.guard.Now()
	}
	return nil
}

// ResetSession is called as a connection is lent again.
func (c *conn) ResetSession(ctx context.Context) error {
	if ctx.Value(sweepKey{}) != nil {
		return nil
	}
	err := c.check(ctx)
	if resetter, can := c.Conn.(driver.SessionResetter); can && err == nil {
		err = c.note(resetter.ResetSession(ctx))
	}
	if err == nil {
		c.begin()
	}
	return err
}

// IsValid is called as a connection comes back.
func (c *conn) IsValid() bool {
	c.end()
	validator, validates := c.Conn.(driver.Validator)
	_, resets := c.Conn.(driver.SessionResetter)
	// A driver without both can't be trusted after a transaction that was cut off.
	cutOff := c.transaction != nil && c.transaction.Err() != nil && !(validates && resets)
	if c.transaction = nil; validates && !validator.IsValid() {
		c.note(driver.ErrBadConn)
	}
	return !c.dead && !cutOff
}

func (c *conn) end() {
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
	c.begin()
	if pinger, can := c.Conn.(driver.Pinger); can {
		return c.note(pinger.Ping(ctx))
	}
	return nil
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	c.begin()
	if queryer, can := c.Conn.(driver.QueryerContext); can {
		rows, err := queryer.QueryContext(ctx, query, args)
		return rows, c.note(err)
	}
	return nil, driver.ErrSkip
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	c.begin()
	if execer, can := c.Conn.(driver.ExecerContext); can {
		result, err := execer.ExecContext(ctx, query, args)
		return result, c.note(err)
	}
	return nil, driver.ErrSkip
}

func (c *conn) PrepareContext(ctx context.Context, query string) (statement driver.Stmt, err error) {
	c.begin()
	if preparer, can := c.Conn.(driver.ConnPrepareContext); can {
		statement, err = preparer.PrepareContext(ctx, query)
	} else {
		statement, err = c.Prepare(query)
	}
	return statement, c.note(err)
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (tx driver.Tx, err error) {
	c.begin()
	c.transaction = ctx
	if beginner, can := c.Conn.(driver.ConnBeginTx); can {
		tx, err = beginner.BeginTx(ctx, options)
	} else if options != (driver.TxOptions{}) {
		err = errors.New("sqlguard: the driver takes no options for a transaction")
	} else {
		tx, err = c.Begin()
	}
	return tx, c.note(err)
}

func (c *conn) CheckNamedValue(value *driver.NamedValue) error {
	if checker, can := c.Conn.(driver.NamedValueChecker); can {
		return checker.CheckNamedValue(value)
	}
	return driver.ErrSkip
}
