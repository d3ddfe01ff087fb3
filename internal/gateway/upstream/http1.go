package upstream

import (
	"sync/atomic"

	"github.com/brunt-dev/brunt/internal/wire/message"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

// Slot is the memory of one call at a time. Over HTTP/1.1, it is also that Call. The zero value is ready.
type Slot struct {
	// Shard says where idle connections are looked for first. Slots that differ in it seldom wait for the same lock.
	Shard int

	overHTTP2 streamCall

	reader message.Reader
	writer message.Writer

	server           *Server
	link             *link
	pin              *pin // where the link goes afterwards; nil for the pool
	method           string
	reused, heard    bool
	sent, open       bool // all of the request; and the response's head leaves the connection fit for another
	switched, killed atomic.Bool
}

func (c *Slot) begin(s *Server, l *link, reused bool, owner *pin) {
	c.server = s
	c.link = l
	c.pin = owner
	c.reused = reused
	c.heard, c.sent, c.open = false, false, false
	c.reader.Reset(l.stream)
	c.writer.Reset(l.stream)
}

// Send leaves errors to Response, since a server may answer and close before it has read it all.
func (c *Slot) Send(request *message.Head, body Body) error {
	c.method = request.Method
	if request.Host == "" {
		request.Host = c.server.origin.Authority()
	}
	c.writer.Request(request)
	c.writer.Body(body.Start)
	if body.Whole {
		c.link.socket.DeferWrites(true)
		c.sent = c.writer.End(body.Trailer) == nil
		c.link.socket.DeferWrites(false)
	} else {
		c.writer.Flush()
	}
	return nil
}

// Upload implements Call.
func (c *Slot) Upload(piece []byte) error {
	c.writer.Body(piece)
	return c.writer.Flush()
}

// EndUpload implements Call.
func (c *Slot) EndUpload(trailer message.Header) error {
	if c.switched.Load() {
		return c.link.stream.(interface{ CloseWrite() error }).CloseWrite()
	}
	err := c.writer.End(trailer)
	c.sent = err == nil
	return err
}

// Response implements Call.
func (c *Slot) Response(h *message.Head) error {
	first := !c.heard
	c.heard = true
	mayBeStale := first && c.reused
	if mayBeStale && c.reader.Fill() != nil {
		return ErrStale
	}
	if err := c.reader.ReadResponse(h, c.method); err != nil {
		return err
	}
	// Some servers send a 408 as they close an idle connection.
	if mayBeStale && h.Status == 408 && h.Close {
		return ErrStale
	}
	c.open = h.Status >= 200 && !h.Close
	c.link.noteResponse(h.KeepAlive)
	if h.Status == 101 {
		c.switched.Store(true)
	}
	return nil
}

// Next implements Call.
func (c *Slot) Next(wait bool) ([]byte, error) { return c.reader.Next(wait) }

// PlainBody returns the connection, and how many bytes of the response's body can be taken straight from it. That is
// zero with TLS or chunks, and while Next has something to return.
func (c *Slot) PlainBody() (*socket.Conn, int64) {
	if c.server.tls != nil {
		return nil, 0
	}
	return c.link.socket, c.reader.Unread()
}

// SkipBody counts bytes that were taken in that way.
func (c *Slot) SkipBody(n int) { c.reader.Skip(n) }

// Trailer implements Call.
func (c *Slot) Trailer() message.Header { return c.reader.Trailer }

// Abort implements Call.
func (c *Slot) Abort() {
	c.killed.Store(true)
	c.link.socket.Close()
}

// Finish keeps the connection only if both messages were whole, and nothing followed the response.
func (c *Slot) Finish() {
	whole := c.sent && c.reader.Ended() && len(c.reader.Buffered()) == 0
	reusable := whole && c.open && !c.killed.Load()
	switch {
	case !reusable:
		c.link.socket.Close()
		c.killed.Store(false)
		c.switched.Store(false)
	case c.pin != nil:
		c.pin.put(c.server, c.link)
	default:
		c.server.pool.put(c.Shard, c.link)
	}
	c.server.inFlight.Add(-1)
	c.server, c.link, c.pin = nil, nil, nil
	c.reader.Reset(nil)
	c.writer.Reset(nil)
}
