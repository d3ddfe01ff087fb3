package mux

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/http2"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

// input is the receiving side of a connection.
type input struct {
	unreadPreface string
	frames        http2.Reader
	table         table
	block         partialBlock
	credit        credit
	// now is when the latest bytes were read. It is guarded by Conn.mu.
	now time.Duration
	// waitingSince is when the preface became due, or the header block that is incomplete began.
	waitingSince time.Duration
	scratch      *scratch // nil between reads
}

// scratch is the memory that reading needs. A connection has one only while it reads.
type scratch struct {
	buffer  [64 << 10]byte
	decoder decoder
	// opened has the streams that a client has begun, and gone has those that the peer has ended early. Their handlers
	// and watchers are told once the lock has been released.
	opened, gone []*Stream
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// violation is a peer's breach of the protocol, which ends the connection.
type violation struct {
	code uint32
	why  string
}

func (v *violation) Error() string { return v.why }

func protocolError(why string) error { return &violation{http2.ProtocolError, why} }

// Receive is for a server. It handles some bytes that have been read already, and then all that the socket has. It
// returns the time at which it must be called again even if nothing arrives.
//
// An error means that the connection has ended and that all of its streams have been released. The caller then closes
// it.
func (c *Conn) Receive(unread []byte) (until time.Time, err error) {
	c.scratch = scratches.Get().(*scratch)
	defer func() {
		scratches.Put(c.scratch)
		c.scratch = nil
	}()
	c.socket.SetNoWait(true)
	if len(unread) > 0 {
		err = c.handle(unread)
	}
	for err == nil {
		err = c.readOnce()
	}
	if err == socket.ErrWouldBlock || errors.Is(err, os.ErrDeadlineExceeded) {
		c.frames.Shrink()
		until, err = c.nextDeadline()
	}
	if err != nil {
		c.end(err)
	}
	return until, err
}

// readUntilClosed is for a client.
func (c *Conn) readUntilClosed() {
	c.scratch = scratches.Get().(*scratch)
	defer scratches.Put(c.scratch)
	var err error
	for err == nil {
		err = c.readOnce()
	}
	c.end(err)
	c.socket.Close()
}

func (c *Conn) readOnce() error {
	n, err := c.stream.Read(c.scratch.buffer[:])
	if n > 0 {
		return c.handle(c.scratch.buffer[:n]) // An error will come again.
	}
	return err
}

// handle takes any piece of the input.
func (c *Conn) handle(data []byte) error {
	c.mu.Lock()
	c.now = clock()
	err := c.takeFrames(data)
	c.mu.Unlock()
	c.notify()
	return err
}

func (c *Conn) takeFrames(data []byte) error {
	if c.unreadPreface != "" {
		n := min(len(data), len(c.unreadPreface))
		if !strings.HasPrefix(c.unreadPreface, string(data[:n])) {
			return protocolError("the connection does not start with the preface of HTTP/2")
		}
		c.unreadPreface, data = c.unreadPreface[n:], data[n:]
	}
	for len(data) > 0 {
		frame, rest, err := c.frames.Next(data)
		if err != nil {
			return protocolError(err.Error())
		}
		if frame == nil {
			return nil
		}
		if err := c.takeFrame(frame); err != nil {
			return err
		}
		if err := c.checkFlood(); err != nil {
			return err
		}
		data = rest
	}
	return nil
}

// notify makes the callbacks for what has been handled. A new stream is handed over only now, so that a body which came
// with its head is there already.
func (c *Conn) notify() {
	s := c.scratch
	for _, stream := range s.gone {
		stream.tellWatcher()
	}
	for _, stream := range s.opened {
		c.handler.ServeStream(stream)
	}
	clear(s.gone)
	clear(s.opened)
	s.gone, s.opened = s.gone[:0], s.opened[:0]
}

var errSlowHead = &violation{http2.EnhanceYourCalm, "the preface or a head took too long to arrive"}

// nextDeadline acts on a deadline that has passed, and returns the next.
func (c *Conn) nextDeadline() (time.Time, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := clock()
	next := now + c.options.IdleTimeout
	if c.inUse == 0 && !c.isRetiring {
		if idleUntil := c.idleSince + c.options.IdleTimeout; idleUntil > now {
			next = idleUntil
		} else {
			c.retire()
		}
	}
	if !c.hasSettings || c.block.id != 0 {
		due := c.waitingSince + c.options.HeadTimeout
		if due <= now {
			return time.Time{}, errSlowHead
		}
		next = min(next, due)
	}
	return epoch.Add(next), nil
}

// end fails the streams, and tells a peer what it did wrong. A server then waits until its streams have been released.
func (c *Conn) end(cause error) {
	c.mu.Lock()
	c.err = fmt.Errorf("%w: %w", ErrClosed, cause)
	for len(c.streams) > 0 {
		c.lose(c.streams[len(c.streams)-1], c.err)
	}
	c.wakeBlocked()
	c.changed.Broadcast()
	if breach, isBreach := errors.AsType[*violation](cause); isBreach {
		c.sendGoAway(breach.code)
	}
	c.mu.Unlock()
	c.notify()

	// The peer may not be reading.
	defer time.AfterFunc(linger, func() { c.socket.Close() }).Stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.isWriting || c.isServer() && c.inUse > 0 {
		c.changed.Wait()
	}
}

// lose ends a stream because of something that the peer did.
func (c *Conn) lose(s *Stream, err error) {
	s.fail(err)
	s.isGone.Store(true)
	c.scratch.gone = append(c.scratch.gone, s)
}
