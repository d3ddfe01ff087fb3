package proxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/wire/message"
	"github.com/brunt-dev/brunt/internal/wire/mux"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

const (
	// So much of a body that nobody wanted is read, for so long, to keep the connection.
	maxUnwanted    = 256 << 10
	unwantedWithin = time.Second
)

// worker runs one exchange after another. For HTTP/1.1, it is their client itself.
type worker struct {
	exchange
	jobs   chan job
	stream streamClient
	conn   *conn
	reader message.Reader
	writer message.Writer

	bodyRead, wasCut atomic.Bool
	closing          bool // the connection carries no other request
	endsByClosing    bool // nothing else marks the end of the response that has begun
	ending           ending
}

func (w *worker) retire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
}

// serveUntilIdle serves c until it is idle or has ended.
func (w *worker) serveUntilIdle(c *conn) {
	if c.http2.Load() != nil {
		c.receiveHTTP2(nil)
		return
	}
	defer w.reader.Reset(nil)
	w.conn, w.client = c, w
	w.reader.Reset(c.stream)
	w.writer.Reset(c.stream)
	if !c.greeted && !w.greet(c) {
		return
	}
	w.ending = endQuietly
	for answered := false; ; {
		w.reader.SkipEmptyLines()
		if len(w.reader.Buffered()) > 0 {
			answered = w.serveOne(c)
			if answered {
				continue
			}
			break
		}
		// TLS may hold what the socket no longer does, and only a read can tell.
		if answered && c.peer.secure {
			c.socket.SetReadDeadline(c.restsUntil)
		} else if answered && c.park() {
			return
		}
		c.socket.SetNoWait(true)
		err := w.reader.Fill()
		c.socket.SetNoWait(false)
		if err == socket.ErrWouldBlock && c.park() {
			return
		} else if err != nil && err != socket.ErrWouldBlock {
			break
		}
		answered = false
	}
	c.end(w.ending)
}

var h2Preface = []byte("PRI * HTTP/2.0\r\n")

// greet reports whether c is still ours to serve.
func (w *worker) greet(c *conn) bool {
	c.greeted = true
	ok, protocol := true, ""
	if secured, isTLS := c.stream.(*tls.Conn); isTLS {
		protocol, ok = c.handshake(secured, w.proxy.table.Load().Limits.HeaderTimeout)
	} else {
		for ok && len(w.reader.Buffered()) < len(h2Preface) && bytes.HasPrefix(h2Preface, w.reader.Buffered()) {
			ok = w.reader.Fill() == nil
		}
		if bytes.HasPrefix(w.reader.Buffered(), h2Preface) {
			protocol = "h2"
		}
	}
	if !ok {
		c.close()
	} else if protocol == "h2" {
		c.http2.Store(mux.NewServer(c.socket, c.stream, w.proxy.table.Load().http2, c))
		c.receiveHTTP2(w.reader.Buffered())
	}
	return ok && protocol != "h2"
}

// serveOne serves a request, and reports whether the connection may carry another. If not, it sets w.ending.
func (w *worker) serveOne(c *conn) bool {
	// Cutting this request would drop whatever the kernel does not yet have of the previous response.
	if !c.flush() {
		return false
	}
	t := w.proxy.table.Load()
	refused := w.readHead(c, t.Limits)
	if refused == clientGone {
		return false
	}
	h, protocol := &w.request, "HTTP/1.1"
	if h.HasBody() || h.Upgrade != "" {
		c.socket.SetReadDeadline(time.Time{})
		w.bodyRead.Store(false)
	}
	if h.Old {
		protocol = "HTTP/1.0"
	}
	askedToClose := h.Close
	w.closing = askedToClose || refused != nil
	w.endsByClosing = false
	w.start(t, &c.peer, protocol)
	c.socket.Watch(&w.exchange)
	w.serve(refused)
	c.socket.Watch(nil)
	switch {
	case w.wasCut.Load():
		w.wasCut.Store(false)
		w.ending = endAfterCut
		if w.endsByClosing {
			w.ending = endWithReset
		}
	case !w.closing && w.skipBody():
		c.restsUntil = epoch.Add(time.Duration(w.moved.Load()) + t.Limits.IdleTimeout)
		return true
	case !askedToClose || refused != nil || !w.reader.Ended() || len(w.reader.Buffered()) > 0:
		w.ending = endDespiteInput
	}
	return false
}

func (w *worker) readHead(c *conn, limits config.Limits) *problem {
	err := w.reader.ReadRequest(&w.request, limits.MaxHeader, false)
	if err == message.ErrEmpty {
		c.socket.SetReadDeadline(time.Now().Add(limits.HeaderTimeout))
		err = w.reader.ReadRequest(&w.request, limits.MaxHeader, true)
	}
	if err == nil {
		return nil
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return slowClient
	}
	return fromClient(err)
}

func (w *worker) skipBody() bool {
	if w.reader.Ended() {
		return true
	}
	w.conn.socket.SetReadDeadline(time.Now().Add(unwantedWithin))
	for skipped := 0; skipped <= maxUnwanted; {
		piece, err := w.reader.Next(true)
		skipped += len(piece)
		if err != nil {
			return err == io.EOF
		}
	}
	return false
}

func (w *worker) readBody(until time.Time) ([]byte, error) {
	piece, err := w.reader.Next(until.IsZero())
	if err == message.ErrEmpty {
		w.conn.socket.SetReadDeadline(until)
		piece, err = w.reader.Next(true)
		w.conn.socket.SetReadDeadline(time.Time{})
	}
	if err == io.EOF {
		w.bodyRead.Store(true)
	}
	return piece, err
}

func (w *worker) trailer() message.Header { return w.reader.Trailer }
func (w *worker) stopReading()            { w.conn.socket.SetReadDeadline(epoch) }

func (w *worker) inform(h *message.Head) {
	if !w.request.Old {
		w.writer.Response(&message.Head{Status: h.Status, Reason: h.Reason, Header: h.Header, Length: message.Unknown})
		w.writer.Flush()
	}
}

func (w *worker) begin(h *message.Head) {
	request, bodiless, tunnel := &w.request, h.Bodiless(w.request.Method), h.Status == 101
	if tunnel {
		w.conn.socket.Watch(nil) // each side's end is passed on, after all that it sent
		w.reader.Unframe()
	} else {
		h.Upgrade = ""
	}
	if h.Status == 204 || tunnel {
		h.Length = message.Unknown
	}
	unsized := h.Length == message.Unknown && !bodiless
	unwanted := request.HasBody() && !w.bodyRead.Load() && (w.call == nil || h.Status >= 300) &&
		(request.Continue || request.Chunked || request.Length > maxUnwanted)
	misread := w.problem == slowClient || w.problem != nil && w.problem.status == 400
	w.endsByClosing = unsized && request.Old
	w.closing = w.closing || tunnel || w.endsByClosing || unwanted || misread || w.conn.shouldClose()
	h.Chunked, h.Old, h.Close = unsized && !request.Old, request.Old, w.closing && !tunnel
	w.writer.Response(h)
}

func (w *worker) write(piece []byte) error { return w.writer.Body(piece) }
func (w *worker) flush() error             { return w.writer.Flush() }

func (w *worker) end(trailer message.Header) error {
	w.conn.socket.DeferWrites(!w.closing)
	defer w.conn.socket.DeferWrites(false)
	return w.writer.End(trailer)
}

func (w *worker) plainSocket() *socket.Conn {
	if w.conn.peer.secure {
		return nil
	}
	return w.conn.socket
}

// cut closes the connection of a slow client at once. Any other ends when the exchange has returned, so that its client
// still gets what was written before.
func (w *worker) cut() {
	w.wasCut.Store(true)
	switch {
	case w.cause.Load() != slowClient:
		w.conn.socket.SetWriteDeadline(epoch)
	case w.request.Old: // A close could pass for the end of the response.
		w.conn.socket.Reset()
	default:
		w.conn.socket.Close()
	}
}
