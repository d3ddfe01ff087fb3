// Package transport gives an event loop its connections: TCP or TLS, through
// epoll on Linux or through goroutines anywhere. Both behave alike.
//
// Everything here belongs to the loop's goroutine, except Poller.Wake.
// Handlers are called from within Poller.Wait and from nowhere else.
package transport

import (
	"crypto/tls"
	"net/netip"
	"time"
)

var epoch = time.Now()

// Now is the loops' clock: monotonic time since the process began.
func Now() time.Duration { return time.Since(epoch) }

// Handler hears what happens to one connection.
type Handler interface {
	// Opened says that the connection, and its TLS if any, is ready.
	Opened()
	// Received delivers bytes, which are valid only during the call.
	Received(data []byte)
	// Closed says that the connection failed or, with io.EOF, that the peer
	// closed it cleanly. It is the last call; the handler must call Close.
	Closed(err error)
}

// Delivery is what is known about the last write on a closed connection.
type Delivery uint8

const (
	// MaybeRead means that the peer may or may not have read it.
	MaybeRead Delivery = iota
	// NeverRead means that the peer had closed before it all arrived.
	NeverRead
	// Read means that the peer took it in and then closed.
	Read
)

// Route is the two ends of a connection.
type Route struct {
	To     netip.AddrPort
	From   netip.Addr // the zero value lets the system choose
	Socket string     // a Unix socket's path, in place of the others
	Tunnel Tunnel     // if To is a proxy's
}

// Opening is how a connection was made.
type Opening struct {
	Connect, Handshake time.Duration // the latter is zero without TLS
	Resumed            bool
	Protocol           string // the application protocol that TLS negotiated
}

// MaxReused is the longest buffer that may be written again.
const MaxReused = 64 << 10

// Conn is a connection, from the moment it is dialled.
type Conn interface {
	// Write sends data without blocking. Up to MaxReused bytes may change once the
	// connection is Flushed or closed; more must never change. Call it only once the connection is open and Flushed. A
	// failure shows as Closed.
	Write(data []byte)
	// Queue is Write, but the data may wait for the Poller's Flush, so that several connections share a system call.
	// A Handler must not call it.
	Queue(data []byte)
	// Send is Write for data that may change afterwards, and may be called while
	// earlier data waits. The caller bounds how much does. Use one or the other.
	Send(data []byte)
	// Opening says how the connection was made, once it is open.
	Opening() Opening
	// Flushed reports whether all that was written has left our buffers.
	Flushed() bool
	// Delivery may be asked during Handler.Closed.
	Delivery() Delivery
	// Close drops the connection. Its handler is not called again.
	Close()
}

// Poller runs connections for one loop.
type Poller interface {
	// Dial starts a connection, with TLS unless config is nil. It has no time
	// limit of its own: Close the Conn to give up.
	Dial(route Route, config *tls.Config, h Handler) (Conn, error)
	// Flush sends what has been queued. Call it before anything slow.
	Flush()
	// Wait delivers what has happened, sleeping for it until the deadline (by
	// Now) at the latest. It may return early, and returns the time it slept.
	Wait(deadline time.Duration) time.Duration
	// Pause sleeps for some microseconds without looking at any connection, if
	// the system can time that. It returns the time it slept.
	Pause(d time.Duration) time.Duration
	// Wake ends the current or next Wait. Any goroutine may call it.
	Wake()
	// Close releases the poller, once all its connections are closed.
	Close()
}

// HandshakeError is a failure of TLS itself, after TCP had connected.
type HandshakeError struct{ Err error }

func (e *HandshakeError) Error() string { return e.Err.Error() }
func (e *HandshakeError) Unwrap() error { return e.Err }
