package held

import (
	"cmp"
	cryptorand "crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/wire/http1"
	"github.com/brunt-dev/brunt/internal/wire/sse"
	"github.com/brunt-dev/brunt/internal/wire/wsframe"
)

type conn struct {
	driver  *driver
	slot    int
	link    load.Line // its Conn is nil once the conn has ended
	stream  *load.Stream
	pooled  bool
	pinged  bool
	backlog int      // bytes sent since it was last flushed
	opening *opening // nil once the stream is open
	frames  wsframe.Reader
	body    *body // for Events and KeepAlive
}

// opening is what only the handshake needs.
type opening struct {
	call *load.Call
	key  string
}

// body is an HTTP response that is being read.
type body struct {
	parser  http1.ResponseParser
	capture http1.Capture
	events  sse.Reader
	expect  *load.StatusSet
	toHEAD  bool
}

func (c *conn) Opened() {
	call := c.opening.call
	c.driver.host.CountOpened(call, c.link.Opening())
	c.body = &body{
		events: sse.Reader{Limit: load.MaxMessage},
		expect: call.Request.Expect,
		toHEAD: call.Request.HeadOnly,
	}
	c.body.capture.SkipBody = c.driver.kind != Events
	c.body.parser.Begin(c.body.toHEAD, &c.body.capture)
	request := call.Request.Wire
	if c.driver.kind == WebSocket {
		nonce := make([]byte, 16)
		cryptorand.Read(nonce)
		c.opening.key = base64.StdEncoding.EncodeToString(nonce)
		request = slices.Concat(request[:len(request)-len("\r\n")],
			[]byte("Sec-WebSocket-Key: "+c.opening.key+"\r\n\r\n"))
	}
	call.Written = transport.Now()
	c.link.Send(request)
}

func (c *conn) Received(data []byte) {
	if c.body != nil {
		data = c.readResponse(data)
	}
	if len(data) > 0 && c.link.Conn != nil && c.body == nil {
		if err := c.frames.Feed(data, c.takeFrame); err != nil {
			c.end(load.Protocol, load.StreamProblem(err))
		}
	}
}

// readResponse returns what came after the response.
func (c *conn) readResponse(data []byte) (rest []byte) {
	b, kind := c.body, c.driver.kind
	n, err := b.parser.Feed(data)
	switch {
	case err != nil:
		c.end(load.Protocol, err.Error())
	case kind == KeepAlive && c.opening == nil && !c.stream.Awaited():
		c.end(load.NoError, "the server closed the idle connection")
	case kind == KeepAlive && b.parser.Done():
		c.takeResponse()
	case kind != KeepAlive && c.opening != nil && b.parser.PastHead():
		c.accept()
	}
	if kind == Events && c.opening == nil && c.link.Conn != nil {
		err := b.events.Feed(b.capture.Body, c.deliver)
		b.capture.Body = b.capture.Body[:0]
		if err != nil {
			c.end(load.Protocol, load.StreamProblem(err))
		} else if b.parser.Done() {
			c.end(load.NoError, streamEnded)
		}
	}
	return data[n:]
}

const streamEnded = "the server ended the stream"

func (c *conn) accept() {
	call, head := c.opening.call, &c.body.capture
	call.Status, call.Degraded = c.body.parser.Status, c.body.parser.Degraded()
	switch webSocket := c.driver.kind == WebSocket; {
	case webSocket && call.Status != 101 || !webSocket && call.Status != 200:
		c.end(load.BadStatus,
			"the server did not accept the stream; check the path, the credentials and the Origin header")
	case webSocket && (head.Get("sec-websocket-accept") != wsframe.Accept(c.opening.key) ||
		head.Get("sec-websocket-extensions") != ""):
		c.end(load.Protocol, "the server's answer to the WebSocket handshake is wrong")
	case !webSocket && !strings.HasPrefix(strings.ToLower(head.Get("content-type")), "text/event-stream"):
		c.end(load.Protocol, "the response's Content-Type is not text/event-stream")
	default:
		c.opening, head.Header = nil, nil
		if webSocket {
			c.body, c.frames.Limit = nil, load.MaxMessage
		}
		c.stream.Open(c.driver.host, c, call)
	}
}

func (c *conn) takeResponse() {
	b := c.body
	status, keep, degraded := b.parser.Status, b.parser.KeepAlive(), b.parser.Degraded()
	b.parser.Begin(b.toHEAD, nil)
	b.capture = (http1.Capture{})
	switch {
	case c.opening != nil:
		call := c.opening.call
		c.opening, call.Status, call.Degraded = nil, status, degraded
		c.stream.Open(c.driver.host, c, call)
	case b.expect.Has(status):
		c.stream.Deliver(nil)
	default:
		c.end(load.BadStatus, "the status was not one that counts as success")
	}
	if !keep {
		c.end(load.NoError, "the server did not keep the connection")
	}
}

func (c *conn) deliver(message []byte) (goOn bool) {
	if c.pooled && c.stream.Awaited() {
		c.driver.idle = append(c.driver.idle, c)
	}
	c.stream.Deliver(message)
	return c.link.Conn != nil
}

func (c *conn) takeFrame(op wsframe.Opcode, payload []byte) (goOn bool) {
	const normal, goingAway = 1000, 1001
	switch op {
	case wsframe.Ping:
		if c.hasRoomFor(maxPong) {
			c.sendFrame(wsframe.Pong, payload)
		}
	case wsframe.Pong:
		if c.pinged {
			c.pinged = false
			return c.deliver(nil)
		}
	case wsframe.Close:
		code := wsframe.NoCode
		if len(payload) >= 2 {
			code, payload = int(binary.BigEndian.Uint16(payload)), payload[:2]
		}
		c.sendFrame(wsframe.Close, payload)
		if detail := fmt.Sprint("the server closed the WebSocket with code ",
			code); code == normal || code == goingAway || code == wsframe.NoCode {
			c.end(load.NoError, detail)
		} else {
			c.end(load.BadStatus, detail)
		}
		return false
	default:
		return c.deliver(payload)
	}
	return true
}

func (c *conn) sendFrame(op wsframe.Opcode, payload []byte) {
	d := c.driver
	d.scratch = wsframe.AppendMasked(d.scratch[:0], op, payload, rand.Uint32())
	c.link.Send(d.scratch)
}

// maxPong is the size of the longest, with its framing.
const maxPong = 131

// hasRoomFor counts bytes that are about to be sent, and reports false if too many wait already.
func (c *conn) hasRoomFor(size int) bool {
	if c.link.Flushed() {
		c.backlog = 0
		return true
	}
	c.backlog += size
	return c.backlog <= load.MaxUnsent+size
}

// Send implements load.StreamLink.
func (c *conn) Send(r *load.Request) bool {
	if !c.hasRoomFor(len(r.Body)) {
		return false
	}
	switch {
	case c.driver.kind == KeepAlive:
		c.link.Send(r.Body)
	case r.Ping:
		c.pinged = true
		c.sendFrame(wsframe.Ping, nil)
	case r.Binary:
		c.sendFrame(wsframe.Binary, r.Body)
	default:
		c.sendFrame(wsframe.Text, r.Body)
	}
	return true
}

// Close implements load.StreamLink.
func (c *conn) Close() {
	if c.driver.kind == WebSocket {
		c.sendFrame(wsframe.Close, []byte{1000 >> 8, 1000 & 0xff})
	}
	c.release()
}

func (c *conn) Closed(err error) {
	cause, detail := load.Classify(err)
	switch kind := c.driver.kind; {
	case c.opening != nil && c.body == nil:
		if c.link.Retry(c.driver.host, c.driver.rotation, c, err) == nil {
			return
		}
	case c.opening != nil:
	case err == io.EOF && (kind == KeepAlive && !c.stream.Awaited() || kind == Events && c.body.parser.EndsAtClose()):
		cause, detail = load.NoError, streamEnded
	case cause == load.Reset:
		detail = "the connection was dropped, with no closing of the stream"
	}
	c.end(cause, detail)
}

// end fails the handshake, or tells the stream. It may be called again.
func (c *conn) end(cause load.Cause, detail string) {
	if c.driver.conns[c.slot] != c {
		return
	}
	c.release()
	if c.opening == nil {
		c.stream.End(cause, detail)
		return
	}
	call := c.opening.call
	call.Done = transport.Now()
	call.Fail(cmp.Or(cause, load.Reset), detail)
	c.driver.host.Complete(call)
}

func (c *conn) release() {
	c.link.HangUp()
	c.driver.forget(c)
}
