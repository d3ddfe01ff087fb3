package mux

import (
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/http2"
	"github.com/brunt-dev/brunt/internal/wire/message"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

// Stream is one request and its response. One goroutine may read while another writes, and any may call Abort. It
// must not be used after Release, and nor must anything that it has returned, other than strings.
type Stream struct {
	// Head is the request, for a server. It is what HTTP/1.1 would have: a WebSocket is a GET that asks for an upgrade.
	Head message.Head
	// HeadError says why that request must be refused, or is nil.
	HeadError error
	// IsWebSocket says that the request was an extended CONNECT (RFC 8441).
	IsWebSocket bool

	conn    *Conn
	changed sync.Cond
	state
	buffers

	// watchMu is held while the watcher is told, so it comes before any lock of the watcher's.
	watchMu sync.Mutex
	watcher socket.Watcher
	isGone  atomic.Bool
}

// state is guarded by Conn.mu.
type state struct {
	id     uint32
	began  time.Duration
	method string // the method of a client's request
	// isOpen says that it is in Conn.streams: it has begun, has not failed, and one side has not ended.
	isOpen    bool
	isBlocked bool // it is in Conn.blocked
	err       error

	hasHead, hasEnded bool
	isReadStopped     bool
	interim           []message.Head
	// bodyLeft is what Content-Length still promises, or message.Unknown.
	bodyLeft int64
	// receiveWindow is what the peer may still send, and consumed is what has been read and not yet given back.
	receiveWindow, consumed int

	hasSentHead, hasSentEnd bool
	sendWindow              int
}

// buffers is the memory that a stream keeps for its next use.
type buffers struct {
	// unread is the body that has arrived, and lent is the piece that Read last returned.
	unread, lent []byte
	trailer      message.Header
	// block and held are a head and a piece of the body that wait for Flush. They belong to the writing goroutine.
	block, held []byte
}

var streams = sync.Pool{New: func() any { return new(Stream) }}

func (c *Conn) newStream() *Stream {
	s := streams.Get().(*Stream)
	s.conn, s.changed.L, s.bodyLeft = c, &c.mu, message.Unknown
	c.inUse++
	return s
}

// fitsLength counts so much more of the body, and reports whether that agrees with Content-Length.
func (s *Stream) fitsLength(n int, ends bool) bool {
	if s.bodyLeft == message.Unknown {
		return true
	}
	if int64(n) > s.bodyLeft {
		return false
	}
	s.bodyLeft -= int64(n)
	return !ends || s.bodyLeft == 0
}

// takeData returns how many bytes it has kept for Read.
func (s *Stream) takeData(f *http2.Frame, ends bool) (kept int) {
	s.receiveWindow -= f.Length
	if !s.isReadStopped && len(f.Payload) > 0 {
		s.unread, kept = append(s.unread, f.Payload...), len(f.Payload)
		s.conn.credit.earn()
	}
	if ends {
		s.endInput()
	}
	s.giveBack(f.Length - len(f.Payload))
	s.changed.Broadcast()
	return kept
}

func (s *Stream) endInput() {
	s.hasEnded = true
	if s.hasSentEnd {
		s.conn.forget(s)
	}
	s.changed.Broadcast()
}

// giveBack returns bytes to the stream's window, once there are enough of them.
func (s *Stream) giveBack(n int) {
	s.consumed += n
	if s.isOpen && !s.hasEnded && s.consumed >= s.conn.options.StreamWindow/4 {
		s.conn.answer(http2.WindowUpdate, s.id, uint32(s.consumed))
		s.receiveWindow += s.consumed
		s.consumed = 0
	}
}

func (s *Stream) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.conn.forget(s)
	s.changed.Broadcast()
}

// ReadResponse is for a client. It waits for the next head, which may be an interim one.
func (s *Stream) ReadResponse(h *message.Head) error {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	for {
		switch {
		case s.err == errAborted:
			return s.err
		case len(s.interim) > 0:
			*h, s.interim = s.interim[0], s.interim[1:]
			return nil
		case s.hasHead:
			*h, s.Head = s.Head, *h
			return nil
		case s.err != nil:
			return s.err
		}
		s.changed.Wait()
	}
}

// Read returns the next piece of the body, which is valid until the next call. The last may come with io.EOF. Unless
// until is zero, it then fails with os.ErrDeadlineExceeded, and may be called again.
func (s *Stream) Read(until time.Time) ([]byte, error) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if !s.isReadable() && !s.await(until, (*Stream).isReadable) {
		return nil, os.ErrDeadlineExceeded
	}
	return s.take()
}

// ReadArrived is Read, but fails with message.ErrEmpty where that would wait.
func (s *Stream) ReadArrived() ([]byte, error) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if !s.isReadable() {
		return nil, message.ErrEmpty
	}
	return s.take()
}

func (s *Stream) isReadable() bool { return len(s.unread) > 0 || s.isInputOver() }

func (s *Stream) isInputOver() bool { return s.hasEnded || s.err != nil || s.isReadStopped }

// await reports whether a condition came to hold before a time, which may be zero for never.
func (s *Stream) await(until time.Time, holds func(*Stream) bool) bool {
	if !until.IsZero() {
		c := s.conn
		timer := time.AfterFunc(time.Until(until), func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			s.changed.Broadcast()
		})
		defer timer.Stop()
	}
	for !holds(s) {
		if !until.IsZero() && time.Until(until) <= 0 {
			return false
		}
		s.changed.Wait()
	}
	return true
}

// take gives what arrived before a reset, since a server may reset a stream as soon as its response is whole.
func (s *Stream) take() ([]byte, error) {
	if s.err == errAborted || s.isReadStopped {
		return nil, errAborted
	}
	piece := s.unread
	s.unread, s.lent = s.lent[:0], piece
	s.giveBack(len(piece))
	if s.conn.isServer() {
		s.conn.giveBack(len(piece))
	}
	switch {
	case s.hasEnded:
		return piece, io.EOF
	case len(piece) > 0:
		return piece, nil
	}
	return nil, s.err
}

// Arrived describes a message whose body is still unread.
type Arrived struct {
	IsWhole, HasBody, HasTrailer bool
}

// AwaitEnd waits at most so long for the whole message, and describes what has arrived.
func (s *Stream) AwaitEnd(within time.Duration) Arrived {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if within > 0 && !s.isInputOver() {
		s.await(time.Now().Add(within), (*Stream).isInputOver)
	}
	return Arrived{IsWhole: s.hasEnded, HasBody: len(s.unread) > 0, HasTrailer: len(s.trailer) > 0}
}

// Trailer may be called once Read has returned io.EOF.
func (s *Stream) Trailer() message.Header { return s.trailer }

// StopReading makes Read fail, and leaves the response alone.
func (s *Stream) StopReading() {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.isReadStopped = true
	s.changed.Broadcast()
}

// Watch tells w if the peer has reset the stream or closed the connection, or does so. No earlier Watcher is told
// anything after it returns. w may be nil.
func (s *Stream) Watch(w socket.Watcher) {
	s.watchMu.Lock()
	defer s.watchMu.Unlock()
	s.watcher = w
	if w != nil && s.isGone.Load() {
		w.HungUp()
	}
}

// tellWatcher checks isGone again, because the stream may have been released and used anew meanwhile.
func (s *Stream) tellWatcher() {
	s.watchMu.Lock()
	defer s.watchMu.Unlock()
	if s.watcher != nil && s.isGone.Load() {
		s.watcher.HungUp()
	}
}

// Abort resets the stream, so that the peer knows that it is not whole. Reads and writes then fail.
func (s *Stream) Abort() {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.reset()
	s.err = errAborted
	s.changed.Broadcast()
}

// reset closes a stream that is still open.
func (s *Stream) reset() {
	c := s.conn
	if !s.isOpen {
		return
	}
	code := uint32(http2.Cancel)
	switch {
	case c.isServer() && s.hasSentEnd:
		code = http2.NoError // The response is whole, and the rest of the request is not wanted.
	case c.isServer():
		code = http2.InternalError
	}
	c.queue(http2.AppendWord(c.buffer(), http2.ResetStream, s.id, code))
	c.forget(s)
}

// IsFirst reports whether a client's stream was the first of its connection.
func (s *Stream) IsFirst() bool {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	return s.id == 1
}

// Release resets the stream unless both of its messages have ended, and gives back its place on the connection. It
// must be called once, when nothing else is running, and after any Watch has been undone.
func (s *Stream) Release() {
	c := s.conn
	c.mu.Lock()
	s.reset()
	if s.isBlocked {
		c.blocked = slices.DeleteFunc(c.blocked, func(other *Stream) bool { return other == s })
	}
	if c.isServer() && len(s.unread) > 0 {
		c.giveBack(len(s.unread))
	}
	c.inUse--
	if c.inUse == 0 {
		c.idleSince = clock()
		c.changed.Broadcast()
	}
	if c.inUse == 0 && c.isRetiring {
		c.startWriter()
	}
	c.mu.Unlock()

	s.Head.Reset()
	clear(s.trailer)
	s.isGone.Store(false)
	s.HeadError = nil
	s.IsWebSocket = false
	s.conn = nil
	s.state = state{}
	s.buffers = buffers{emptied(s.unread), emptied(s.lent), s.trailer[:0], emptied(s.block), s.held[:0]}
	streams.Put(s)
}

// emptied lets go of a buffer that a large message has grown.
func emptied(buffer []byte) []byte {
	const maxKept = 32 << 10
	if cap(buffer) > maxKept {
		return nil
	}
	return buffer[:0]
}
