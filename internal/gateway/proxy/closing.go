package proxy

import (
	"crypto/tls"
	"errors"
	"io"
	"os"
	"time"
)

// An HTTP/1.1 connection is closed in stages (RFC 9112 §9.6). The kernel answers input on a closed socket with a reset,
// and then drops whatever it has not yet delivered, which may be the end of a good response.

const (
	// linger is how long input is discarded when more of it is likely.
	linger = 2 * time.Second
	// The kernel has no event for a delivery, so it is asked at intervals that grow between these two.
	firstDeliveryCheck, maxDeliveryCheck = 10 * time.Millisecond, time.Second
)

// ending is the way in which an HTTP/1.1 connection ends.
type ending uint8

const (
	// endQuietly is for a client that should have nothing more to send.
	endQuietly ending = iota
	// endDespiteInput is for a client that may still be sending.
	endDespiteInput
	// endAfterCut leaves out TLS's closing alert, which would say that nothing is missing.
	endAfterCut
	// endWithReset follows a cut response that a plain close would make look whole.
	endWithReset
)

// flush gives the client its usual time to make room for the end of the last response. If that passes, it closes the
// socket and reports false.
func (c *conn) flush() bool {
	if c.socket.IsFlushed() {
		return true
	}
	c.socket.SetWriteDeadline(time.Now().Add(c.clientTimeout()))
	if c.socket.Flush() != nil {
		c.socket.Close()
		return false
	}
	c.socket.SetWriteDeadline(time.Time{})
	return true
}

func (c *conn) clientTimeout() time.Duration { return c.proxy.table.Load().Limits.ClientTimeout }

// end closes c once the client has all that was written, has left, or has taken nothing for its usual time.
func (c *conn) end(how ending) {
	defer c.close()
	if !c.flush() {
		return
	}
	if how == endWithReset {
		c.awaitDelivery(how)
		c.socket.Reset()
		return
	}
	if how == endQuietly && c.socket.Unacknowledged() == 0 {
		return
	}
	if secured, isTLS := c.stream.(*tls.Conn); isTLS && how != endAfterCut {
		secured.CloseWrite()
	}
	c.socket.CloseWrite()
	c.isLingering.Store(true)
	if how == endQuietly || errors.Is(c.discardInput(linger), os.ErrDeadlineExceeded) {
		c.awaitDelivery(how)
	}
}

// awaitDelivery discards input while the kernel is still sending, unless that makes no progress.
func (c *conn) awaitDelivery(how ending) {
	left := c.socket.Unacknowledged()
	movedAt := time.Now()
	pause := firstDeliveryCheck
	for left > 0 && time.Since(movedAt) < c.clientTimeout() {
		switch err := c.discardInput(pause); {
		case err == nil && how == endWithReset:
			time.Sleep(pause)
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return // No more input can come, so the kernel can deliver the rest after the close.
		}
		if now := c.socket.Unacknowledged(); now < left {
			left = now
			movedAt = time.Now()
		}
		pause = min(2*pause, maxDeliveryCheck)
	}
}

// discardInput reads for at most so long. It returns nil if the client has closed its side.
func (c *conn) discardInput(within time.Duration) error {
	c.socket.SetReadDeadline(time.Now().Add(within))
	_, err := io.Copy(io.Discard, c.socket)
	return err
}

func (c *conn) close() {
	c.stream.Close()
	c.socket.Close()
	c.peer.pins.Close()
	if p := c.proxy; p.conns[c.socket.Shard()].remove(c) {
		p.meter.Connections.Add(-1)
	}
}
