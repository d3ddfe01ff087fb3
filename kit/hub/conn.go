package hub

import (
	"sync"

	"github.com/brunt-dev/brunt/internal/wire/wsframe"
)

// The invariants of a connection:
//
//   - It is in the hands of at most one of the callbacks' workers, which is its dispatch. Only
//     a dispatch reads, so messages stay in order and a busy callback pauses its own reading.
//   - Its descriptor is used only with mu held and phase not closed, and is closed under mu.
//     So whoever gets that number next is out of reach, and the poller's events are mere hints.
//   - When it is idle, in and out are nil.

// Conn is one client's connection. Its methods may be called at once from any goroutines, also after it has closed.
type Conn[T any] struct {
	// Data is what Authenticate returned. The hub never looks at it, and the connection's own callbacks may change it.
	Data T

	hub         *Hub[T]
	pump        *pump // nil if the poller serves the connection
	socket      descriptor
	subprotocol uint16 // the index in Options.Subprotocols plus one, or zero for none
	windowBits  uint8  // zero without compression

	opened bool            // set by the first dispatch, which calls OnOpen; only dispatches use it
	in     *wsframe.Reader // holds a partly read message, or nil; only the dispatch uses this field

	timer timer[*Conn[T]] // guarded by the wheel's lock

	mu          sync.Mutex // guards the fields below
	out         *outbox
	closure     *Closure // set once it is known why the connection ends
	memberships []membership[T]
	held        int    // bytes that the frame reader has buffered
	heard       uint32 // the tick of the last sign of life
	sent        uint32 // the kernel's backlog at the last check plus the bytes written since; stops at MaxUint32
	behind      bool   // the kernel held a backlog at the last check
	phase       phase
	pinged      bool // a ping was sent, and nothing has arrived since
	scheduled   bool // a dispatch is queued or running
	readable    bool
	hungUp      bool // the peer hung up, so reading must go on after a short read
	writing     bool // a writer is queued or running for the connection
	writeFailed bool // a write has failed
}

// Kind says how a message's bytes are meant.
type Kind byte

// The kinds of message.
const (
	Text   = Kind(wsframe.Text) // in UTF-8
	Binary = Kind(wsframe.Binary)
)

// Subprotocol returns the negotiated subprotocol, or "" if there is none.
func (c *Conn[T]) Subprotocol() string {
	if c.subprotocol == 0 {
		return ""
	}
	return c.hub.options.Subprotocols[c.subprotocol-1]
}

// Queued is about how many bytes wait for the peer, beyond what the kernel holds.
// A sender of much data can pace itself by it.
func (c *Conn[T]) Queued() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.out.size()
}

// notify passes on what the poller saw.
func (c *Conn[T]) notify(readable, writable, hungUp bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hungUp = c.hungUp || hungUp
	if readable {
		c.readable = true
		c.wake()
	}
	if writable && c.out != nil && c.out.stalled {
		c.wakeWriter()
	}
}

// wake asks for a dispatch. mu is held.
func (c *Conn[T]) wake() {
	if !c.scheduled {
		c.scheduled = true
		c.hub.callbacks.add(c)
	}
}

const bufferSize = 32 << 10

// buffers are borrowed for one read or write.
var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func borrow() *[bufferSize]byte { return buffers.Get().(*[bufferSize]byte) }
