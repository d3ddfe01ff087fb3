package transport

import (
	"context"
	"io"
	"syscall"

	"github.com/brunt-dev/brunt/internal/wire/poll"
)

// readsPerTurn keeps one endless body from starving the rest of the loop.
const readsPerTurn = 8

type epollConn struct {
	poller  *epoller
	handler Handler
	socket  poll.Socket // -1 during a TLS handshake and after Close
	tag     int32
	unsent  []byte
	tls     *tlsSession
	opening Opening            // until it is open, Connect is when that began
	cancel  context.CancelFunc // cancels a TLS handshake

	open, closed bool
	hungUp       bool // so a short read is not the last
	sawEOF       bool
	writeFailed  bool
	queued       bool // in poller.unread
	readsMuch    bool // a read has been too large for a batch
}

func (c *epollConn) handle(e poll.Event) {
	c.hungUp = c.hungUp || e.HungUp()
	if !c.open {
		if c.hungUp {
			if err := c.socket.Err(); err != nil {
				c.handler.Closed(err)
				return
			}
		}
		c.open, c.opening.Connect = true, Now()-c.opening.Connect
		c.handler.Opened()
	} else if len(c.unsent) > 0 && e.Writable() {
		c.flush()
	}
	switch {
	case !e.Readable():
	case c.hungUp || c.readsMuch:
		c.read()
	default:
		c.poller.queueReceive(c)
	}
}

func (c *epollConn) read() {
	buffer := c.poller.buffer[:]
	for turn := 0; !c.closed; turn++ {
		if turn == readsPerTurn {
			if !c.queued {
				c.queued, c.poller.unread = true, append(c.poller.unread, c)
			}
			return
		}
		n, errno := c.socket.Recv(buffer)
		if !c.deliver(buffer, n, errno) {
			return
		}
	}
}

// deliver passes on the result of a receive into buffer, and reports whether there may be more to read.
func (c *epollConn) deliver(buffer []byte, n int, errno syscall.Errno) (more bool) {
	c.readsMuch = c.readsMuch || n >= batchedBytes
	switch {
	case errno == syscall.EAGAIN:
		return false
	case errno != 0:
		c.handler.Closed(errno)
		return false
	case n == 0:
		c.sawEOF = true
		c.handler.Closed(io.EOF)
		return false
	case c.tls != nil:
		c.decrypt(buffer[:n])
	default:
		c.handler.Received(buffer[:n])
	}
	// After a short read the socket is empty, and more data will raise a new edge.
	return n == len(buffer) || c.hungUp
}

func (c *epollConn) Queue(data []byte) {
	if len(data) > batchedBytes || len(c.unsent) > 0 {
		c.Write(data)
		return
	}
	c.unsent = data
	if c.tls != nil {
		c.tls.plain = data
		c.unsent = c.tls.nextRecords()
	}
	c.poller.queueSend(c)
}

func (c *epollConn) Write(data []byte) {
	if c.tls != nil {
		c.encrypt(data)
		return
	}
	c.unsent = data
	c.flush()
}

func (c *epollConn) Send(data []byte) {
	switch {
	case c.tls != nil:
		c.tls.conn.Write(data) // only a session that Read has found broken can fail
		c.encrypt(nil)
	case len(c.unsent) > 0:
		c.unsent = append(c.unsent, data...)
	default:
		c.Write(data)
		c.unsent = append([]byte(nil), c.unsent...)
	}
}

func (c *epollConn) Opening() Opening { return c.opening }

// flush leaves a failure for read to report, since a response may come before it.
func (c *epollConn) flush() {
	for len(c.unsent) > 0 {
		if !c.noteSend(c.socket.Send(c.unsent)) {
			return
		}
	}
}

// noteSend takes the result of a send of unsent, and reports whether it succeeded.
func (c *epollConn) noteSend(n int, errno syscall.Errno) bool {
	if errno != 0 {
		c.writeFailed = errno != syscall.EAGAIN
		return false
	}
	c.unsent = c.unsent[n:]
	if len(c.unsent) == 0 && c.tls != nil {
		c.unsent = c.tls.nextRecords()
	}
	return true
}

func (c *epollConn) Flushed() bool { return len(c.unsent) == 0 }

// Delivery rests on TCP's acknowledgements. A FIN acknowledges all that came
// before it, and a peer that closes with data unread sends a reset instead.
func (c *epollConn) Delivery() Delivery {
	if c.writeFailed {
		return NeverRead
	}
	if !c.sawEOF {
		return MaybeRead
	}
	switch n, err := c.socket.Unacknowledged(); {
	case err != nil:
		return MaybeRead
	case n > 0:
		return NeverRead
	case c.tls != nil: // its closing alert came first, perhaps with our data still unread
		return MaybeRead
	}
	return Read
}

func (c *epollConn) Close() {
	c.closed = true
	if c.cancel != nil {
		c.cancel()
	}
	if c.socket >= 0 {
		c.poller.conns[c.socket] = nil
		c.socket.Close()
		c.socket = -1
	}
}
