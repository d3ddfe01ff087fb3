package h2

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http2/hpack"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/wire/http1"
	"github.com/brunt-dev/brunt/internal/wire/http2"
	"github.com/brunt-dev/brunt/internal/wire/sse"
)

// stream is one of a driver's slots: spare, queued, or open on a conn.
type stream struct {
	slot    int
	call    *load.Call // nil once it has opened a user's Stream
	tries   int
	capture http1.Capture
	exchange
}

// exchange is the part of a stream that begins anew on each conn.
type exchange struct {
	conn     *conn
	id       uint32
	headSize int

	unsent         []byte
	window         int
	lastMessage    bool // the last message of a user's Stream is in unsent
	sentAll        bool
	unacknowledged int
	afterIdle      bool // it is the first on a conn that had been unused

	status, grpcStatus int
	length, received   int64 // length is -1 if none was stated
	headed, isEvents   bool
	excerpted          bool // its status is one that the request wants an excerpt of

	// From the request, which a user may reuse once its Stream is open.
	grpc        bool
	expectCodes uint32
	user        *load.Stream
	messages    http2.MessageReader
	events      *sse.Reader
}

const noGRPCStatus = -1

// begin sends s's request.
func (c *conn) begin(s *stream) {
	call, r := s.call, s.call.Request
	s.exchange = exchange{
		conn:        c,
		id:          c.nextID,
		headSize:    len(r.Wire),
		window:      c.streamWindow,
		length:      -1,
		grpcStatus:  noGRPCStatus,
		grpc:        r.GRPC,
		expectCodes: r.ExpectCodes,
		user:        r.Stream,
	}
	s.capture = http1.Capture{Header: s.capture.Header[:0], Body: s.capture.Body[:0]}
	s.messages.Limit = load.MaxMessage
	if now := transport.Now(); call.Written == 0 {
		call.Written, s.afterIdle = now, c.nextID > 1 && len(c.open) == 0 && now-c.idleSince >= load.IdleEnough
	}
	c.open[s.id], c.nextID = s, c.nextID+2
	c.draining = c.draining || r.LastOnConn || c.nextID > http2.MaxWindow
	c.touch()
	block := r.Wire
	if c.mustEmptyTable {
		block, c.mustEmptyTable = append([]byte{http2.EmptyTable}, block...), false
	}
	s.sentAll = len(r.Body) == 0 && (s.user == nil || !s.grpc)
	if s.sentAll {
		c.out = http2.AppendHeaders(c.out, s.id, block, http2.EndStream)
		return
	}
	c.out = http2.AppendHeaders(c.out, s.id, block, 0)
	if s.user != nil { // a gRPC server need send no headers before its first message
		s.call = nil
		s.user.Open(c.driver.host, s, call)
		return
	}
	s.unsent = r.Body
	if !s.send() {
		c.sending = append(c.sending, s)
	}
}

// send writes what the windows allow, and reports whether that was all.
func (s *stream) send() bool {
	for c := s.conn; len(s.unsent) > 0; {
		n := min(len(s.unsent), http2.MaxFrame, s.window, c.window)
		if n <= 0 {
			return false
		}
		var flags byte
		s.sentAll = n == len(s.unsent) && (s.user == nil || s.lastMessage)
		if s.sentAll {
			flags = http2.EndStream
		}
		c.out = http2.Append(c.out, http2.Data, flags, s.id, s.unsent[:n])
		s.unsent, s.window, c.window = s.unsent[n:], s.window-n, c.window-n
		c.touch()
	}
	return true
}

// Send implements load.StreamLink, for gRPC messages with their framing.
func (s *stream) Send(r *load.Request) bool {
	waiting := len(s.unsent)
	if waiting > load.MaxUnsent {
		return false
	}
	s.unsent, s.lastMessage = append(s.unsent, r.Body...), r.LastMessage
	if waiting == 0 && !s.send() {
		s.conn.sending = append(s.conn.sending, s)
	}
	return true
}

// Close implements load.StreamLink, and is how a call is aborted too.
func (s *stream) Close() {
	d := s.conn.driver
	s.leave(true)
	s.call, d.spare = nil, append(d.spare, s)
}

// leave takes s off its conn, and if told to, has the server forget it too.
func (s *stream) leave(reset bool) {
	c := s.conn
	delete(c.open, s.id)
	if len(s.unsent) > 0 {
		c.sending = slices.DeleteFunc(c.sending, func(other *stream) bool { return other == s })
	}
	s.conn, s.unsent = nil, nil
	if reset {
		c.out = http2.AppendWord(c.out, http2.ResetStream, s.id, http2.Cancel)
		// Its headers may still be queued, and another stream is about to take its place.
		c.draining = !c.owe(s.headSize+resetSize) || c.draining
		c.touch()
	}
	if len(c.open) == 0 {
		c.idleSince = transport.Now()
	}
	c.offerRoom()
	c.endIfDrained()
}

func (s *stream) takeField(f hpack.HeaderField) {
	switch f.Name {
	case ":status":
		s.status, _ = strconv.Atoi(f.Value)
		isFinal := s.status >= 200 && s.status <= 999
		s.excerpted = isFinal && s.call != nil && s.call.Request.WantsExcerpt(s.status)
		return
	case "grpc-status":
		var err error
		s.grpcStatus, err = strconv.Atoi(f.Value)
		if err != nil {
			s.grpcStatus = load.GRPCUnknown
		}
	case "brunt-degraded":
		if s.call != nil {
			s.call.Degraded = true
		}
	case "content-length":
		s.length, _ = strconv.ParseInt(f.Value, 10, 64)
	case "content-type":
		s.isEvents = s.user != nil && strings.HasPrefix(strings.ToLower(f.Value), "text/event-stream")
	}
	if s.captures() && len(s.capture.Header) < http1.MaxHead && !strings.Contains(f.Value, "\n") {
		s.capture.Header = append(append(append(append(s.capture.Header, f.Name...), ": "...), f.Value...), '\n')
	}
}

// captures reports whether s has a call that is to be given the response.
func (s *stream) captures() bool {
	return s.call != nil && (s.excerpted || s.call.Request.Capture != load.NoResponse)
}

// keepBody adds data to the captured body, up to a limit on the whole.
func (s *stream) keepBody(data []byte, limit int) {
	room := max(limit-len(s.capture.Body), 0)
	s.capture.Body = append(s.capture.Body, data[:min(len(data), room)]...)
}

func (s *stream) endHeaders(last bool) {
	call := s.call
	switch {
	case s.status < 100 || s.status > 999 || s.headed && !last || s.status < 200 && last:
		s.end(true, load.Protocol, "the server broke HTTP/2: a response has no valid status, or headers where none belong")
		return
	case s.status < 200:
		s.capture.Header, s.status = s.capture.Header[:0], 0
		return
	case call != nil:
		call.Status = s.status
	}
	s.headed = true
	if call != nil && s.user != nil {
		if s.status != 200 || !s.isEvents {
			s.end(true, load.BadStatus, "the server did not answer with 200 and text/event-stream")
			return
		}
		id := s.id
		s.call, s.events = nil, &sse.Reader{Limit: load.MaxMessage}
		s.user.Open(s.conn.driver.host, s, call)
		if s.conn == nil || s.id != id {
			return
		}
	}
	if last {
		s.finish()
	}
}

func (s *stream) takeData(f *http2.Frame) {
	if !s.headed {
		s.end(true, load.Protocol, "the server broke HTTP/2: a body came before its headers")
		return
	}
	var err error
	s.received += int64(len(f.Payload))
	switch {
	case s.events != nil:
		err = s.events.Feed(f.Payload, s.deliver)
	case s.grpc && s.status == 200:
		err = s.messages.Feed(f.Payload, s.deliver)
	case s.call != nil && s.call.Request.Capture == load.WholeResponse:
		s.keepBody(f.Payload, http1.MaxCapture)
	case s.excerpted:
		s.keepBody(f.Payload, http1.MaxExcerpt)
	}
	if s.call != nil {
		s.call.BodyBytes = s.received
	}
	switch {
	case s.conn == nil: // its user closed it
	case err != nil:
		s.end(true, load.Protocol, load.StreamProblem(err))
	case f.Flags&http2.EndStream != 0:
		s.finish()
	default:
		s.conn.acknowledge(s.id, &s.unacknowledged, f.Length, s.conn.driver.StreamWindow)
	}
}

// deliver keeps, for a call, only the last message.
func (s *stream) deliver(message []byte) (goOn bool) {
	if s.user != nil {
		s.user.Deliver(message)
	} else {
		s.conn.driver.host.CountMessage(s.call)
		if s.call.Request.Capture == load.WholeResponse {
			s.capture.Body = append(s.capture.Body[:0], message...)
		}
	}
	return s.conn != nil
}

// finish is for the server's end of the stream.
func (s *stream) finish() {
	cause, detail := load.NoError, "the server ended the stream"
	switch bodiless := s.status == 204 || s.status == 304 || s.call != nil && s.call.Request.HeadOnly; {
	case s.grpc && s.status != 200:
		cause, detail = load.BadStatus, "the HTTP status of a gRPC call was not 200"
	case s.grpc && s.grpcStatus == noGRPCStatus:
		cause, detail = load.Protocol, "the response has no grpc-status; the server may not speak gRPC"
	case s.grpc && !s.messages.Between(), s.received < s.length && !bodiless:
		cause, detail = load.Truncated, "the stream ended before the whole response had come"
	case s.grpc:
		if failure := s.conn.driver.host.CountGRPC(s.call, s.grpcStatus, s.expectCodes); failure != "" {
			cause, detail = load.BadStatus, failure
		}
	}
	if s.captures() {
		s.call.Response = &s.capture
	}
	s.end(!s.sentAll, cause, detail)
}

func (s *stream) end(reset bool, cause load.Cause, detail string) {
	d := s.conn.driver
	s.leave(reset)
	if s.call == nil {
		d.spare = append(d.spare, s)
		s.user.End(cause, detail)
		return
	}
	if cause != load.NoError {
		s.call.Fail(cause, detail)
	}
	d.complete(s)
}

func (s *stream) takeReset(code uint32) {
	switch {
	case code == http2.RefusedStream:
		s.retry()
	case s.headed && s.call != nil:
		s.end(false, load.Truncated, "the server reset the stream before the whole response had come")
	default:
		s.end(false, load.Reset, "the server reset the stream; see its log for a panic")
	}
}

// lose is for the end of s's connection.
func (s *stream) lose(cause load.Cause, detail string) {
	switch {
	case s.call != nil && s.headed && cause == load.Reset:
		s.end(false, load.Truncated, "the connection ended before the whole response had come")
	case s.call != nil && s.afterIdle && s.call.Request.Idempotent && cause == load.Reset:
		s.retry() // the server closed a kept connection just as we reused it
	default:
		s.end(false, cause, detail)
	}
}

// retry queues a call that the server has not acted on.
func (s *stream) retry() {
	// A server that goes away after every few streams turns a queue's last away many times.
	const maxTries = 1000
	d := s.conn.driver
	s.tries++
	if s.call == nil || s.headed || s.tries > maxTries {
		s.end(false, load.Reset, "the server refused the stream, or went away before it")
		return
	}
	s.leave(false)
	if s.afterIdle {
		d.host.CountResent(s.call)
	}
	d.enqueue(s)
}
