package h1

import (
	"io"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// conn is one of a driver's slots: idle, vacant, or carrying a call.
type conn struct {
	driver *driver
	slot   int
	call   *load.Call
	link   load.Line // its Conn is nil while vacant
	parser http1.ResponseParser

	open      bool
	reused    bool // the link had answered before this call
	idleSince time.Duration
	capture   http1.Capture
}

func (c *conn) redial() {
	c.open, c.reused = false, false
	if err := c.link.Dial(c.driver.host, c.driver.rotation, c); err != nil {
		c.fail(load.Classify(err))
	}
}

func (c *conn) Opened() {
	c.open = true
	c.driver.host.CountOpened(c.call, c.link.Opening())
	c.begin()
	c.link.Write(c.call.Request.Wire)
}

// begin readies c for the response to its call, which is about to be written.
func (c *conn) begin() {
	call := c.call
	var into *http1.Capture
	if call.Request.Capture != load.NoResponse {
		into = &c.capture
		into.SkipBody = call.Request.Capture == load.HeadOfResponse
	}
	c.parser.Begin(call.Request.HeadOnly, into)
	c.parser.KeepExcerpt(&c.capture, call.Request)
	if call.Written == 0 {
		call.Written = transport.Now()
	}
}

func (c *conn) Received(data []byte) {
	if c.call == nil { // such as a 408 before the server closes
		c.dropIdle()
		return
	}
	n, err := c.parser.Feed(data)
	switch {
	case err != nil && data[0] == tlsAlert && c.driver.rotation.TLS == nil:
		c.fail(load.Protocol, "the server speaks TLS on that port; try https://")
	case err != nil:
		c.fail(load.Protocol, err.Error())
	case !c.parser.Done():
	case c.parser.Status == statusRequestTimeout && c.idled() && !c.parser.KeepAlive():
		c.resend() // the server had given up on the idle connection, not on this request
	default:
		c.succeed(n == len(data) && c.parser.KeepAlive() && c.link.Flushed() && !c.call.Request.LastOnConn)
	}
}

const (
	tlsAlert             = 21
	statusRequestTimeout = 408
)

func (c *conn) Closed(err error) {
	switch {
	case c.call == nil:
		c.dropIdle()
	case !c.open:
		if err := c.link.Retry(c.driver.host, c.driver.rotation, c, err); err != nil {
			c.fail(load.Classify(err))
		}
	case err == io.EOF && c.parser.EndsAtClose():
		c.succeed(false)
	case c.parser.Started():
		c.fail(load.Truncated, "the connection ended before the whole response had come")
	case c.lostWhileIdle():
		c.resend()
	default:
		c.fail(load.Classify(err))
	}
}

func (c *conn) idled() bool { return c.reused && c.call.Written-c.idleSince >= load.IdleEnough }

// lostWhileIdle tells a kept connection that the server closed just as we
// reused it, which no client would show its user, from a server that took the
// request and hung up, as a panicking handler does.
func (c *conn) lostWhileIdle() bool {
	if !c.reused {
		return false
	}
	switch c.link.Delivery() {
	case transport.NeverRead:
		return true
	case transport.Read:
		return c.call.Request.Idempotent && c.idled()
	}
	return c.call.Request.Idempotent
}

func (c *conn) resend() {
	c.driver.host.CountResent(c.call)
	c.redial()
}

func (c *conn) succeed(keep bool) {
	call := c.release()
	call.Response = c.parser.Captured()
	if keep {
		c.idleSince = call.Done
		c.driver.idle = append(c.driver.idle, c)
	} else {
		c.vacate()
	}
	c.driver.host.Complete(call)
}

func (c *conn) fail(cause load.Cause, detail string) {
	call := c.release()
	c.vacate()
	call.Fail(cause, detail)
	c.driver.host.Complete(call)
}

// release parts the conn from its call, which gets what was read for it.
func (c *conn) release() *load.Call {
	call := c.call
	call.Done = transport.Now()
	if c.open {
		call.Status, call.BodyBytes, call.Degraded = c.parser.Status, c.parser.BodyBytes, c.parser.Degraded()
	}
	c.call = nil
	return call
}

func (c *conn) dropIdle() {
	// Servers close the longest idle first, and those are at the front.
	d := c.driver
	if i := slices.Index(d.idle, c); i == 0 {
		d.idle = d.idle[1:]
	} else {
		d.idle = slices.Delete(d.idle, i, i+1)
	}
	c.vacate()
}

func (c *conn) vacate() {
	c.link.HangUp()
	c.open = false
	c.driver.vacant = append(c.driver.vacant, c)
}
