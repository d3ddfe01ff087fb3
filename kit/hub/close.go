package hub

import (
	"errors"

	"github.com/brunt-dev/brunt/internal/wire/wsframe"
)

// Code says why a connection closed. Those from 4000 to 4999 are the application's own.
type Code int

// The codes of RFC 6455 that a hub sends or reports.
const (
	Normal          Code = 1000
	GoingAway       Code = 1001
	ProtocolError   Code = 1002
	UnsupportedData Code = 1003
	NoCode          Code = 1005 // the Close frame was empty
	Abnormal        Code = 1006 // there was no Close frame
	InvalidData     Code = 1007
	PolicyViolation Code = 1008
	TooLarge        Code = 1009
	InternalError   Code = 1011
)

// Closure is how a connection ended.
type Closure struct {
	Code   Code   // the code of the first Close frame, whichever side sent it
	Reason string // from the same Close frame
	// Err is nil if either side chose to close, and Close did not lose what was queued. Otherwise it
	// is ErrSlow, ErrSilent, ErrPanic, what the peer did wrong, a timeout, or the network's error.
	Err error
}

// Why a hub gives up on a connection.
var (
	ErrSlow   = errors.New("hub: the peer is too far behind")
	ErrSilent = errors.New("hub: the peer did not answer a ping")
	ErrPanic  = errors.New("hub: a callback panicked")
)

// phase only ever rises. In all but open, our Close frame is sent or queued, or never will be.
type phase uint8

const (
	open    phase = iota
	closing       // until the peer's Close frame comes
	failing       // until the peer hangs up: closing on unread bytes is a reset, which could overtake our Close frame
	ending        // until the queue is written
	closed
)

// Close begins the closing handshake, behind the messages that are queued, and returns. Nothing more is
// sent or handed to OnMessage, and all must be over within Timeout. The reason is cut to 123 bytes, and a code that RFC
// 6455 forbids on the wire makes the frame empty. Later calls do nothing.
func (c *Conn[T]) Close(code Code, reason string) {
	if !wsframe.Sendable(int(code)) {
		code, reason = NoCode, ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.beginClose(closing, Closure{Code: code, Reason: reason})
}

func (c *Conn[T]) peerCloses(payload []byte) {
	code, reason, err := wsframe.ParseClose(payload)
	if err != nil {
		c.reject(err)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.beginClose(ending, Closure{Code: Code(code), Reason: reason})
}

// reject ends a connection whose peer broke the protocol.
func (c *Conn[T]) reject(err error) {
	broken, _ := errors.AsType[wsframe.Error](err)
	c.fail(Closure{Code: Code(broken.Code()), Reason: err.Error(), Err: err})
}

func (c *Conn[T]) fail(why Closure) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.beginClose(failing, why)
}

// beginClose moves on to a phase. mu is held.
func (c *Conn[T]) beginClose(next phase, why Closure) {
	if c.phase >= next {
		return
	} else if c.phase == open {
		c.closure = &why
		c.hub.wheel.set(&c.timer, c.hub.options.Timeout)
		if !c.writeFailed {
			c.push(wsframe.Append(nil, wsframe.Close, wsframe.ClosePayload(int(why.Code), why.Reason)))
		}
	}
	c.phase = next
	c.flushSoon()
}

// written takes the next step in closing, now that the queue is empty. mu is held.
func (c *Conn[T]) written() {
	switch {
	case c.phase == ending:
		c.end(nil)
	case c.phase == failing && c.pump != nil:
		go c.pump.closeWrite()
	case c.phase == failing:
		c.socket.closeWrite()
	}
}

// end closes the socket now. cause is reported unless a Close frame has told of another. mu is held.
func (c *Conn[T]) end(cause error) {
	if c.phase == closed {
		return
	} else if c.closure == nil {
		c.closure = &Closure{Code: Abnormal, Err: cause}
	} else if c.phase == closing && c.out != nil { // our Close frame never left
		c.closure.Err = cause
	}
	// With a plain close, the kernel would hold a peer's backlog for minutes more.
	reset := c.out != nil || cause == ErrSilent
	c.phase = closed
	c.dropOutbox()
	c.hold(0)
	c.hub.wheel.clear(&c.timer)
	if c.pump != nil {
		c.pump.close(reset)
	} else {
		c.hub.poller.release(c.socket, reset)
	}
	c.wake()
}
