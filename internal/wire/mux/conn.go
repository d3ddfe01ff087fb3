// Package mux runs HTTP/2 connections (RFC 9113) for a proxy, as a server or as a client. Its streams are for blocking
// code, and their heads use the types of package message, so that one pipeline serves both versions of HTTP.
//
// One goroutine at a time reads a connection, and hands what arrives to the streams. A stream puts its frames in the
// connection's output buffer. A writer goroutine exists only while that buffer has something in it, and it yields
// before its first write, so that all the streams that are ready share one system call. An idle connection has no
// goroutine and no buffer.
//
// A stream's window is given back as its body is read, and a write waits for the peer's window and for room in the
// output buffer. So a slow reader on one side of a proxy slows the writer on the other.
//
// Conn.mu guards a connection and all of its streams. No callback is made while it is held.
package mux

import (
	"cmp"
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/http2"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

var (
	// ErrRefused is the error of a stream that the server says it did nothing with, or that was never sent.
	ErrRefused = errors.New("the server refused the stream")
	// ErrClosed is within the error of a stream whose connection has ended.
	ErrClosed = errors.New("the HTTP/2 connection has ended")

	errAborted = errors.New("the stream was aborted")
)

// Options has the limits of a connection.
type Options struct {
	// MaxStreams bounds the streams that are in use at once.
	MaxStreams int
	// MaxHead bounds the decoded size of a head, and of a trailer.
	MaxHead int
	// StreamWindow bounds the unread body of a stream.
	StreamWindow int
	// WriteTimeout is how long the peer may take to read each 64 KiB.
	WriteTimeout time.Duration

	// The rest are for a server.

	// ConnectionWindow bounds the unread bodies of all streams together.
	ConnectionWindow int
	// HeadTimeout is how long the preface may take to arrive, and the rest of a head that has begun.
	HeadTimeout time.Duration
	// IdleTimeout is how long a connection may have no stream.
	IdleTimeout time.Duration
}

// Handler takes the streams that clients open.
type Handler interface {
	// ServeStream must not block. It arranges for the stream to be served and then released.
	ServeStream(*Stream)
}

// Conn is one connection. It is safe for concurrent use, but for Receive.
type Conn struct {
	socket  *socket.Conn
	stream  net.Conn // the socket, or TLS over it
	options *Options
	handler Handler // nil for a client

	input // belongs to whoever is reading

	mu      sync.Mutex
	changed sync.Cond // signals the end of the writer, of the last stream, and of the wait for settings
	output
	// streams has those that are open, in the order of their ids.
	streams []*Stream
	// inUse counts the streams that have not been released. One that the peer has reset still counts, so resets
	// can't be used to start more work than MaxStreams.
	inUse     int
	idleSince time.Duration
	lastID    uint32 // the highest that has been opened
	silence   silence

	hasSettings    bool
	peerMaxStreams int
	// sendWindow is the connection's flow-control window, and firstSendWindow is the window of a new stream.
	sendWindow, firstSendWindow int
	// receiveWindow is what the peer may still send, and consumed is what has been read and not yet given back.
	receiveWindow, consumed int

	// isRetiring says that no new stream is taken, and that the connection ends with the last.
	isRetiring bool
	// isPeerLeaving says that a GOAWAY has come, so that not even a reserved stream may begin.
	isPeerLeaving bool
	err           error
}

var epoch = time.Now()

// clock costs half of what time.Now does.
func clock() time.Duration { return time.Since(epoch) }

func newConn(s *socket.Conn, stream net.Conn, options *Options) *Conn {
	c := &Conn{socket: s, stream: stream, options: options, idleSince: clock()}
	c.changed.L = &c.mu
	c.runWriter = c.writeAll
	c.sendWindow, c.firstSendWindow = http2.DefaultWindow, http2.DefaultWindow
	c.peerMaxStreams = options.MaxStreams
	c.table.maxSize = defaultTableSize
	return c
}

// NewServer sends the server's settings. The caller then calls Receive whenever the socket has something to read.
// stream is the socket itself, or TLS over it. options must not be changed afterwards.
func NewServer(s *socket.Conn, stream net.Conn, options *Options, handler Handler) *Conn {
	c := newConn(s, stream, options)
	c.handler, c.unreadPreface, c.waitingSince = handler, http2.Preface, c.idleSince
	c.credit = credit{left: maxCredit, refilledAt: c.idleSince}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sendSettings(options.ConnectionWindow, http2.MaxConcurrentStreams,
		options.MaxStreams, http2.EnableConnectProtocol, 1)
	return c
}

// NewClient starts a goroutine that reads the connection until it ends, and waits for the server's settings. To end
// that wait, close the socket. options must not be changed afterwards.
func NewClient(s *socket.Conn, stream net.Conn, options *Options) (*Conn, error) {
	c := newConn(s, stream, options)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue(append(c.buffer(), http2.Preface...))
	// The connection's window is given back as data arrives, so that one stream's slow reader holds up no other.
	c.sendSettings(clientWindow, http2.EnablePush, 0)
	go c.readUntilClosed()
	for !c.hasSettings && c.err == nil {
		c.changed.Wait()
	}
	return c, c.err
}

// clientWindow is a client's window for the whole connection.
const clientWindow = 1 << 30

// sendSettings takes the connection's window, and more settings as pairs of an id and a value.
func (c *Conn) sendSettings(window int, more ...int) {
	var payload []byte
	all := append(more, http2.InitialWindowSize, c.options.StreamWindow, http2.MaxHeaderListSize, c.options.MaxHead)
	for setting := range slices.Chunk(all, 2) {
		payload = binary.BigEndian.AppendUint16(payload, uint16(setting[0]))
		payload = binary.BigEndian.AppendUint32(payload, uint32(setting[1]))
	}
	c.queue(http2.Append(c.buffer(), http2.Settings, 0, 0, payload))
	c.receiveWindow = max(window, http2.DefaultWindow)
	if added := window - http2.DefaultWindow; added > 0 {
		c.queue(http2.AppendWord(c.buffer(), http2.WindowUpdate, 0, uint32(added)))
	}
}

func (c *Conn) isServer() bool { return c.handler != nil }

// Reserve returns a stream on which a client can send a request, or nil if the connection has no room for one.
func (c *Conn) Reserve() *Stream {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Every reserved stream must still find an id.
	if int64(c.lastID)+2*int64(c.inUse+1) > http2.MaxWindow {
		c.retire()
	}
	if c.isRetiring || c.err != nil || c.inUse >= c.peerMaxStreams {
		return nil
	}
	return c.newStream()
}

// Retire takes no more streams, and closes the connection once those in use have been released. A server tells its
// client so. It may be called again.
func (c *Conn) Retire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retire()
}

func (c *Conn) retire() {
	if c.isRetiring || c.err != nil {
		return
	}
	c.isRetiring = true
	if c.isServer() {
		c.sendGoAway(http2.NoError)
	}
	c.startWriter() // It also closes a connection that has retired.
}

func (c *Conn) sendGoAway(code uint32) {
	var payload [8]byte
	if c.isServer() && !c.hasSentGoAway {
		c.lastServed = c.lastID
	}
	c.hasSentGoAway = true
	binary.BigEndian.PutUint32(payload[:], c.lastServed)
	binary.BigEndian.PutUint32(payload[4:], code)
	c.queue(http2.Append(c.buffer(), http2.GoAway, 0, 0, payload[:]))
}

// RetireIfIdle retires a connection that has had no stream for so long. It reports whether the connection has been
// retired or has ended, for whatever reason.
func (c *Conn) RetireIfIdle(age time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inUse == 0 && clock()-c.idleSince >= age {
		c.retire()
	}
	return c.isRetiring || c.err != nil
}

// find returns the index of an open stream.
func (c *Conn) find(id uint32) (int, bool) {
	return slices.BinarySearchFunc(c.streams, id, func(s *Stream, id uint32) int { return cmp.Compare(s.id, id) })
}

// open returns nil for a stream that is not open.
func (c *Conn) open(id uint32) *Stream {
	if at, found := c.find(id); found {
		return c.streams[at]
	}
	return nil
}

// forget takes a stream out of those that are open.
func (c *Conn) forget(s *Stream) {
	const maxKept = 64
	if !s.isOpen {
		return
	}
	at, _ := c.find(s.id)
	c.streams, s.isOpen = slices.Delete(c.streams, at, at+1), false
	if len(c.streams) == 0 && cap(c.streams) > maxKept {
		c.streams = nil
	}
}
