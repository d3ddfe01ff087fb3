package hub

import (
	"errors"
	"io"
	"runtime/debug"

	"github.com/brunt-dev/brunt/internal/wire/wsframe"
)

// dispatch reads one buffer's worth and calls back. If there is more, the connection goes to the end of the line.
func (c *Conn[T]) dispatch() {
	returned := false
	defer func() {
		if !returned {
			c.survive(recover())
		}
		c.endDispatch()
	}()
	if !c.opened {
		c.opened = true
		if c.hub.options.OnOpen != nil {
			c.hub.options.OnOpen(c)
		}
	}
	buffer := borrow()
	if data := c.read(buffer[:]); len(data) > 0 {
		c.parse(data)
	}
	buffers.Put(buffer)
	returned = true
}

// survive deals with a callback that panicked, or that ended its goroutine.
func (c *Conn[T]) survive(panicked any) {
	h := c.hub
	h.counts.panics.Add(1)
	h.options.Logger.Error("a WebSocket callback panicked", "hub", h.options.Name,
		"panic", panicked, "stack", string(debug.Stack()))
	c.fail(Closure{Code: InternalError, Err: ErrPanic})
}

func (c *Conn[T]) endDispatch() {
	c.mu.Lock()
	if c.phase > closing {
		c.in = nil
	}
	held := 0
	if c.in != nil {
		held = c.in.Held()
	}
	grew := held > c.held
	c.hold(held)
	over := c.phase == closed
	c.scheduled = over
	if c.readable {
		c.wake()
	}
	c.mu.Unlock()
	if over {
		c.finish()
	} else if grew {
		c.hub.relieve()
	}
}

// hold accounts for a half-read message. mu is held.
func (c *Conn[T]) hold(bytes int) {
	if bytes != c.held {
		c.hub.buffered.add(bytes - c.held)
		c.held = bytes
	}
}

// finish is the end of the last dispatch.
func (c *Conn[T]) finish() {
	returned := false
	defer func() {
		if !returned {
			c.survive(recover())
		}
		c.hub.releaseAdmission()
	}()
	c.leaveAll()
	if c.hub.options.OnClose != nil {
		c.hub.options.OnClose(c, *c.closure)
	}
	returned = true
}

// read never blocks. It returns nothing that is not worth parsing.
func (c *Conn[T]) read(buffer []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.readable || c.phase == closed {
		return nil
	}
	var n int
	var err error
	if c.pump != nil {
		n, err = c.pump.take(buffer)
	} else {
		n, err = c.socket.read(buffer, c.hungUp)
	}
	c.readable = n == len(buffer) || n > 0 && (c.hungUp || err != nil)
	if n > 0 {
		c.hear()
		err = nil // The next read returns it again, after these bytes have been handled.
	}
	switch {
	case errors.Is(err, io.EOF) && c.phase > closing && c.out != nil:
		c.phase = ending // it may still be listening for our Close frame
	case errors.Is(err, io.EOF):
		c.end(io.ErrUnexpectedEOF)
	case err != nil:
		c.end(err)
	case c.phase <= closing:
		return buffer[:n]
	}
	return nil
}

func (c *Conn[T]) parse(data []byte) {
	fresh := wsframe.Reader{Limit: c.hub.options.MaxMessage, FromClient: true, Deflate: c.windowBits > 0}
	reader := &fresh
	if c.in != nil {
		reader = c.in
	}
	switch err := reader.Feed(data, c.handle); {
	case err != nil:
		c.reject(err)
	case reader.Idle():
		c.in = nil
	case c.in == nil:
		c.in = new(fresh)
	}
}

// handle reports whether more is wanted.
func (c *Conn[T]) handle(op wsframe.Opcode, payload []byte) bool {
	if op == wsframe.Close {
		c.peerCloses(payload)
		return false
	}
	c.mu.Lock()
	phase := c.phase
	c.mu.Unlock()
	switch h := c.hub; {
	case phase != open || op == wsframe.Pong:
	case op == wsframe.Ping:
		c.send(wsframe.Pong, payload)
	default:
		h.counts.in.Add(1)
		if h.options.OnMessage != nil {
			h.options.OnMessage(c, Kind(op), payload)
		}
	}
	return phase <= closing
}
