package brunthook

import (
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Pool is the hooks' part of a sql.DB. The zero value is a pool that is not listed and has no name.
type Pool struct {
	// DB is the *sql.DB, and Lock is what guards its limits. Neither changes after Open.
	DB   any
	Lock sync.Locker

	tag   int64 // see Tag; zero if the pool is not listed
	name  atomic.Pointer[string]
	size  atomic.Int64
	inUse atomic.Int64

	samples sampler
}

// Conn is the hooks' part of a connection in a Pool. Only the connection's holder may use it.
type Conn struct {
	pool    *Pool
	number  string
	dialect dialect
	// out is the counter that it is in while it is held, and otherwise nil.
	out     *atomic.Int64
	sampled bool
}

// Name is what the pool is called in events and by the probe.
func (p *Pool) Name() string {
	if name := p.name.Load(); name != nil {
		return *name
	}
	return ""
}

// SetSize records the limit on open connections. Zero or less is none.
func (p *Pool) SetSize(size int) { p.size.Store(int64(size)) }

// Acquired records that this goroutine has borrowed a connection. result returns that, with the driver's
// own connection, or nil if the borrowing failed.
func (p *Pool) Acquired(result func() (*Conn, any)) {
	c, driverConn := result()
	if c == nil {
		return
	}
	if c.pool == nil {
		*c = Conn{pool: p, number: nextConnection(), dialect: dialectOf(driverConn)}
	}
	now := time.Now()
	c.out = p.samples.taken(now.Unix())
	inUse := p.inUse.Add(1)
	if p.isBusy(inUse) && p.samples.isDue(now.Unix()) {
		c.sampled = p.samples.add(c, now)
	}
	if On() {
		log("brunt.acquire", p.Name()+"\t"+c.number)
	}
}

func (p *Pool) isBusy(inUse int64) bool {
	const busyAtAnySize = 16
	size := p.size.Load()
	return inUse >= busyAtAnySize || size > 0 && 2*inUse >= size
}

// Release records that the connection is being given back.
func (c *Conn) Release() {
	if c.out == nil { // it was handed to a waiter that had given up
		return
	}
	c.out.Add(-1)
	c.out = nil
	c.pool.inUse.Add(-1)
	if c.sampled {
		c.sampled = false
		c.pool.samples.remove(c)
	}
	if On() {
		log("brunt.release", c.pool.Name()+"\t"+c.number)
	}
}

// Call logs a statement that is about to run on the connection.
func (c *Conn) Call(query string) {
	if On() && c.pool != nil {
		call{kind: "sql", pool: c.pool.Name(), conn: c.number, count: 1, statement: normalize(query, c.dialect)}.log()
	}
}

// Returned logs that the last statement of this goroutine failed, if it did.
func Returned(err error) {
	if err != nil && On() {
		log("brunt.return", "error")
	}
}

// dialectOf tells a driver's dialect by its package. A wrapper, such as one for tracing, hides that. Then
// it is taken for PostgreSQL's if that is the only SQL protocol that the process has spoken.
func dialectOf(driverConn any) dialect {
	t := reflect.TypeOf(driverConn)
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == nil {
		return anySQL
	}
	switch path := t.PkgPath(); {
	case strings.Contains(path, "sqlite"):
		return anySQL
	case strings.Contains(path, "mysql"):
		return mySQL
	case strings.Contains(path, "/pgx"), strings.HasSuffix(path, "/pq"):
		return postgreSQL
	case spokePostgres.Load() && !spokeMySQL.Load():
		return postgreSQL
	}
	return anySQL
}
