package mux

import (
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/http2"
)

const (
	// Streams wait while the output buffer holds maxOutput. Frames that answer the peer's own don't wait.
	maxOutput = 128 << 10
	// writePiece is how much the peer must read within Options.WriteTimeout.
	writePiece = 64 << 10
	// linger is how often a server that is closing looks at its client, and how long it waits after an error.
	linger = time.Second
)

// output is the sending side of a connection.
type output struct {
	pending *[]byte // nil while there is nothing to write
	// answers counts the frames in pending that the peer's own have caused.
	answers int
	// blocked has the streams that wait for room in pending, or for the connection's window.
	blocked []*Stream

	isWriting bool
	runWriter func() // writeAll, so that starting it allocates nothing

	// mustEmptyTable says that the next header block must set the size of the peer's table.
	mustEmptyTable bool
	hasSentGoAway  bool
	lastServed     uint32 // the id in that frame
	isShutDown     bool
}

var outputBuffers = sync.Pool{New: func() any { return new([]byte) }}

// buffer returns the pending output. Append frames to it, and give the result to queue.
func (c *Conn) buffer() []byte {
	if c.pending == nil {
		c.pending = outputBuffers.Get().(*[]byte)
	}
	return *c.pending
}

func (c *Conn) queue(extended []byte) {
	*c.pending = extended
	c.startWriter()
}

// answer queues a frame of one number that the peer's own frames have called for.
func (c *Conn) answer(kind http2.Type, id, word uint32) {
	c.answers++
	c.queue(http2.AppendWord(c.buffer(), kind, id, word))
}

func (c *Conn) hasRoom() bool { return c.pending == nil || len(*c.pending) < maxOutput }

func (c *Conn) startWriter() {
	if !c.isWriting {
		c.isWriting = true
		go c.runWriter()
	}
}

func (c *Conn) wakeBlocked() {
	for _, s := range c.blocked {
		s.isBlocked = false
		s.changed.Broadcast()
	}
	clear(c.blocked)
	c.blocked = c.blocked[:0]
}

// writeAll runs until there is nothing more to write.
func (c *Conn) writeAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inUse > 0 {
		// The other streams that are ready can add their frames first.
		c.mu.Unlock()
		runtime.Gosched()
		c.mu.Lock()
	}
	for c.pending != nil {
		batch, canWrite := c.pending, !c.isShutDown
		c.pending, c.answers = nil, 0
		c.wakeBlocked()
		c.mu.Unlock()
		if canWrite {
			c.write(*batch)
		}
		*batch = (*batch)[:0]
		outputBuffers.Put(batch)
		c.mu.Lock()
	}
	c.isWriting = false
	c.changed.Broadcast()
	if c.isRetiring && c.inUse == 0 && !c.isShutDown {
		c.isShutDown = true
		go c.shutDown()
	}
}

// write closes the socket if it fails. The reader then ends the streams.
func (c *Conn) write(batch []byte) {
	for piece := range slices.Chunk(batch, writePiece) {
		c.socket.SetWriteDeadline(epoch.Add(clock() + c.options.WriteTimeout))
		if _, err := c.stream.Write(piece); err != nil {
			c.socket.Close()
			return
		}
	}
}

// shutDown ends a connection that has retired, and has written all that it had.
func (c *Conn) shutDown() {
	if !c.isServer() {
		c.stream.Close()
		return
	}
	c.stream.(interface{ CloseWrite() error }).CloseWrite()
	c.awaitClose(c.socket.Unacknowledged(), clock())
}

// finalSilence is how long a client may take over what its kernel holds, before it is taken to have finished.
const finalSilence = 5 * time.Second

// awaitClose closes the socket once the client has had everything and has fallen silent, or has stopped reading. Until
// then it may send a WINDOW_UPDATE, which a closed socket would answer with a reset that loses the rest of a response.
// unsent is what the kernel holds for the client, and movedAt is when that last fell.
func (c *Conn) awaitClose(unsent int, movedAt time.Duration) {
	time.AfterFunc(linger, func() {
		now, left := clock(), c.socket.Unacknowledged()
		if left < unsent {
			movedAt = now
		}
		c.mu.Lock()
		isDone := c.err != nil || left == 0 && now-c.now >= finalSilence
		c.mu.Unlock()
		if isDone || now-movedAt > c.options.WriteTimeout {
			c.socket.Close()
			return
		}
		c.awaitClose(left, movedAt)
	})
}
