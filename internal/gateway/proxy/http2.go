package proxy

import (
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/wire/http2"
	"github.com/brunt-dev/brunt/internal/wire/message"
	"github.com/brunt-dev/brunt/internal/wire/mux"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

// http2Options returns the HTTP/2 options for client connections that are accepted under these limits.
func http2Options(limits config.Limits) *mux.Options {
	return &mux.Options{
		MaxStreams: 4096, MaxHead: limits.MaxHeader, StreamWindow: 128 << 10, ConnectionWindow: 4 << 20,
		WriteTimeout: limits.ClientTimeout, HeadTimeout: limits.HeaderTimeout, IdleTimeout: limits.IdleTimeout,
	}
}

// receiveHTTP2 reads a connection until it is idle or has ended. unread is what has been read from it already.
func (c *conn) receiveHTTP2(unread []byte) {
	for ; ; unread = nil {
		until, err := c.http2.Load().Receive(unread)
		if err != nil {
			c.close()
			return
		}
		if c.socket.Park(c, until) {
			return
		}
	}
}

// ServeStream implements mux.Handler.
func (c *conn) ServeStream(s *mux.Stream) { c.workers().assign(job{c, s}) }

// serveStream takes one request through the pipeline.
func (w *worker) serveStream(c *conn, s *mux.Stream) {
	defer s.Release()
	w.stream = streamClient{conn: c, stream: s, exchange: &w.exchange}
	w.client = &w.stream
	w.request, s.Head = s.Head, w.request
	var refused *problem
	if s.HeadError != nil {
		refused = fromClient(s.HeadError)
	}
	w.start(w.proxy.table.Load(), &c.peer, "HTTP/2")
	s.Watch(&w.exchange)
	defer s.Watch(nil)
	w.serve(refused)
}

// streamClient is the client of an exchange, for HTTP/2.
type streamClient struct {
	conn     *conn
	stream   *mux.Stream
	exchange *exchange
}

func (c *streamClient) readBody(until time.Time) ([]byte, error) { return c.stream.Read(until) }
func (c *streamClient) trailer() message.Header                  { return c.stream.Trailer() }
func (c *streamClient) stopReading()                             { c.stream.StopReading() }

func (c *streamClient) inform(h *message.Head) {
	c.stream.WriteResponse(&message.Head{Status: h.Status, Header: h.Header, Length: message.Unknown})
	c.stream.Flush()
}

func (c *streamClient) begin(h *message.Head) {
	// gRPC fails with a head alone, which its clients take for a trailer.
	isTrailer := h.Length == 0 && h.Header.Get("Grpc-Status") != ""
	if h.Status == 204 || h.Status == 101 || isTrailer {
		h.Length = message.Unknown
	}
	// Over HTTP/2 any 2xx opens a WebSocket, and there is no 101.
	switch {
	case h.Status == 101:
		h.Status = 200
		h.Header.Remove("Sec-WebSocket-Accept")
	case c.stream.IsWebSocket && h.Status/100 == 2:
		h.Status, c.exchange.status = badResponse.status, badResponse.status
	}
	if c.conn.shouldClose() {
		c.conn.http2.Load().Retire()
	}
	c.stream.WriteResponse(h)
}

// write counts each frame as progress, since a stream may have only a small share of a slow connection.
func (c *streamClient) write(piece []byte) error {
	for len(piece) > http2.MaxFrame {
		if err := c.stream.Write(piece[:http2.MaxFrame]); err != nil {
			return err
		}
		piece = piece[http2.MaxFrame:]
		c.exchange.touch()
	}
	return c.stream.Write(piece)
}

func (c *streamClient) flush() error                     { return c.stream.Flush() }
func (c *streamClient) end(trailer message.Header) error { return c.stream.End(trailer) }
func (c *streamClient) plainSocket() *socket.Conn        { return nil }
func (c *streamClient) cut()                             { c.stream.Abort() }
