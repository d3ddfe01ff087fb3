package load

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/wire/http1"
	"github.com/brunt-dev/brunt/internal/wire/http2"
	"github.com/brunt-dev/brunt/internal/wire/sse"
	"github.com/brunt-dev/brunt/internal/wire/wsframe"
)

// Stream is a conversation that one user holds: a WebSocket, an event stream or
// a gRPC stream. It belongs to one loop. The zero value is closed.
type Stream struct {
	// Keep has it hold messages that no request awaits, for a later one.
	Keep bool

	host     Host
	link     StreamLink // nil unless it is open
	asked    int64      // when its opening was due, in Unix nanoseconds
	inbox    [][]byte
	waiting  *Call
	response http1.Capture
	cause    Cause // why the stream ended, unless we ended it
	detail   string
	dropped  bool
}

// StreamLink is a driver's side of an open stream.
type StreamLink interface {
	// Send writes r's message. It reports false if more than MaxUnsent is waiting already.
	Send(r *Request) bool
	// Close ends the stream from our side. The Stream is told nothing more.
	Close()
}

const (
	// MaxMessage bounds one message of a stream.
	MaxMessage = http1.MaxCapture
	// MaxUnsent is how many bytes of earlier messages may wait for a peer that is not reading.
	MaxUnsent = 4 << 20
	// MaxInbox is how many messages a stream keeps for later requests; then it drops the oldest.
	MaxInbox = 64
)

// stampMark goes before the time at which a message was made.
const stampMark = "brunt-sent-"

// AppendStamp appends the time in a form that any stream recognizes in a message,
// for its delivery latency. It is the wall clock's, so that processes can share it.
func AppendStamp(dst []byte) []byte {
	return strconv.AppendInt(append(dst, stampMark...), time.Now().UnixNano(), 10)
}

// Open is for a driver, when the peer has accepted the stream that c asked for.
// The call ends now, or if it awaits a message, with that.
func (s *Stream) Open(host Host, link StreamLink, c *Call) {
	*s = Stream{Keep: s.Keep, host: host, link: link, asked: time.Now().Add(c.Due - transport.Now()).UnixNano()}
	c.tally.Streams.Opened++
	s.exchange(c)
}

// Exchange is for a driver that keeps a stream of its own, to use it for c.
func (s *Stream) Exchange(c *Call) {
	c.Written = transport.Now()
	s.exchange(c)
}

func (s *Stream) exchange(c *Call) {
	r := c.Request
	if r.Body != nil {
		if s.link == nil || !s.link.Send(r) {
			s.fail(c)
			return
		}
		// What came before a message is no response to it.
		c.tally.Streams.MessagesOut++
		if r.Await {
			s.inbox = nil
		}
	}
	for r.Await && len(s.inbox) > 0 {
		message := s.inbox[0]
		s.inbox = s.inbox[1:]
		if s.answer(c, message) {
			return
		}
	}
	switch {
	case s.link == nil:
		s.fail(c)
	case r.Await:
		s.waiting = c
	default:
		s.end(c)
	}
}

func (s *Stream) fail(c *Call) {
	c.Fail(s.cause, s.detail)
	if s.link != nil {
		c.Fail(Timeout, "the peer has stopped reading the stream")
	}
	s.end(c)
}

func (s *Stream) end(c *Call) {
	s.waiting, c.Done = nil, transport.Now()
	s.host.Complete(c)
}

func (s *Stream) answer(c *Call, message []byte) bool {
	if !bytes.Contains(message, c.Request.Match) {
		return false
	}
	s.response.Body, c.Response, c.BodyBytes = message, &s.response, int64(len(message))
	s.end(c)
	s.response.Body = nil
	return true
}

// Awaited reports whether a call is waiting for a message.
func (s *Stream) Awaited() bool { return s.waiting != nil }

// Deliver is for a driver, with a message that is valid only during the call.
func (s *Stream) Deliver(message []byte) {
	t := s.host.tallyFor(s.waiting)
	t.Streams.MessagesIn++
	if _, after, stamped := bytes.Cut(message, []byte(stampMark)); stamped {
		const digits = 19
		// One from before the stream is a replay, such as a room's history.
		if sent, err := strconv.ParseInt(string(after[:min(len(after), digits)]),
			10, 64); err == nil && sent >= s.asked {
			t.Delivery.Record(time.Since(time.Unix(0, sent)))
		}
	}
	if s.waiting != nil && s.answer(s.waiting, message) {
		return
	}
	// One that overtakes a response is kept; one that a receiver has passed over is not.
	t.BodyBytes += uint64(len(message))
	if s.Keep && (s.waiting == nil || s.waiting.Request.Body != nil) {
		s.inbox = append(s.inbox[max(len(s.inbox)+1-MaxInbox, 0):], bytes.Clone(message))
	}
}

// End is for a driver, when the peer has ended the stream: as its protocol says
// to if cause is NoError. detail is for a request that needs it afterwards.
func (s *Stream) End(cause Cause, detail string) {
	t := s.host.tallyFor(s.waiting)
	s.link = nil
	s.cause = cause
	s.detail = detail
	s.dropped = cause != NoError
	if s.dropped {
		t.Streams.Dropped++
	} else {
		s.cause = Truncated
		t.Streams.ClosedByPeer++
	}
	if s.waiting != nil {
		s.fail(s.waiting)
	}
}

// IsOpen is false once either side has ended the stream.
func (s *Stream) IsOpen() bool { return s.link != nil }

// Dropped reports whether the stream broke.
func (s *Stream) Dropped() bool { return s.dropped }

// Forget has the call that awaits a message wait no more.
func (s *Stream) Forget() { s.waiting = nil }

// Close ends the stream, if it is open.
func (s *Stream) Close() {
	link := s.link
	s.link = nil
	s.inbox = nil
	s.waiting = nil
	s.dropped = false
	if link != nil {
		link.Close()
	}
}

// NoMessageInTime is what an aborted exchange was waiting for.
const NoMessageInTime = "the message that it waited for did not come in time"

// exchanges is the driver for requests that need no connection: those on streams
// that are open already, and invalid ones.
type exchanges struct{ host Host }

func (e exchanges) Submit(c *Call) {
	if c.Request.Invalid == "" {
		c.Request.Stream.Exchange(c)
		return
	}
	c.Done = transport.Now()
	c.Fail(Check, c.Request.Invalid)
	e.host.Complete(c)
}

func (exchanges) Room() Room { return Ready }
func (exchanges) Flush()     {}
func (exchanges) Trim(int)   {}
func (exchanges) Idle() int  { return 0 }

func (exchanges) Abort(c *Call) string {
	c.Request.Stream.Forget()
	return NoMessageInTime
}

// StreamProblem is a codec's error in words, with the figure if a message was over MaxMessage.
func StreamProblem(err error) string {
	if err == wsframe.ErrTooLarge || err == sse.ErrTooLarge || err == http2.ErrTooLarge {
		return fmt.Sprintf("%v of %d MiB", err, MaxMessage>>20)
	}
	return err.Error()
}
