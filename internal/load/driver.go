// Package load paces requests and accounts for every one of them.
//
// An Engine runs a few event loops. Each loop owns a share of the schedule and
// of the connections, and a Driver for each protocol and origin. A simulated user
// is a Flow: a state machine that the loop asks for the next request whenever
// the one before has completed.
package load

import (
	"time"

	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// Request is a request rendered for its driver. It must not change from when it
// is returned in a Step until it has completed.
type Request struct {
	Via   int    // which of the engine's drivers
	Group int    // the index in Tally.Groups that the request also counts in; zero for none
	Wire  []byte // all of an HTTP/1.1 request, or an HTTP/2 header block
	Body  []byte // for HTTP/2; for a stream, a message to send

	HeadOnly   bool // the response has no body, whatever its headers say
	Idempotent bool // it may be sent again if an idle connection was lost
	LastOnConn bool // the connection is closed after it
	GRPC       bool
	Capture    Capture
	Expect     *StatusSet // the statuses that count as success
	// ExpectCodes has a bit for each gRPC status that does; zero for OK alone.
	ExpectCodes uint32

	// Invalid, with no Wire, says why the request could not be made. It fails as a check.
	Invalid string

	// Stream, if not nil, is opened by this request, or with no Wire, is used by it.
	Stream      *Stream
	Binary      bool   // the message is no text
	Ping        bool   // it is a WebSocket ping, whose pong counts as a message
	LastMessage bool   // no more will be sent on a gRPC stream
	Await       bool   // the request ends with a message from the peer
	Match       []byte // the awaited message must contain these bytes
}

// Capture says how much of the response a completion carries.
type Capture uint8

// The parts of a response.
const (
	NoResponse Capture = iota
	HeadOfResponse
	WholeResponse
)

// Completion is how a request ended. Times are on the transport.Now clock.
type Completion struct {
	Due     time.Duration
	Written time.Duration // when its first byte was written; zero if never
	Done    time.Duration

	Status    int // zero if no status line arrived
	BodyBytes int64
	Degraded  bool   // the response has a Brunt-Degraded header
	Cause     Cause  // NoError for a success
	Detail    string // the cause in words; never text from the response

	// Response is set if Request.Capture was, or if Request.WantsExcerpt. It is valid until Flow.Next returns.
	// For a stream, its Body is the message.
	Response *http1.Capture
}

// Fail marks the request as failed.
func (c *Completion) Fail(cause Cause, detail string) { c.Cause, c.Detail = cause, detail }

// Call is a request on its way through a driver, which fills in the Completion.
type Call struct {
	Request *Request
	Completion
	// Slot is the driver's, to find the call again in Abort.
	Slot int

	flow       Flow
	tally      *Tally
	prev, next *Call
	parent     *Call // set if the call belongs to a branch
	branches   int   // how many branches have not ended
	branchCut  bool
	starting   bool // its pause ends with a new run of its flow
	holding    bool // its pause ends with the run
	idle       bool // its flow has sent nothing since it started
}

// Driver speaks one protocol to one origin for one loop, on that loop's goroutine.
type Driver interface {
	// Room says whether Submit may be called now, and at what cost.
	Room() Room
	// Submit starts c. The driver hands it to Host.Complete exactly once, maybe
	// before Submit returns, unless it is aborted first.
	Submit(c *Call)
	// Flush writes what the driver has held back. The loop is about to wait.
	Flush()
	// Abort gives up on a submitted call, and says what it was waiting for.
	Abort(c *Call) (waitingFor string)
	// Trim closes idle connections until at most keep are left.
	Trim(keep int)
	// Idle is how many connections are open and unused.
	Idle() int
}

// IdleEnough is the least pause after which a server might take a connection
// for idle and close it.
const IdleEnough = 20 * time.Millisecond

// What an aborted call may have been waiting for.
const (
	NoResponseInTime = "no response came in time; the server is overloaded or stuck, or --timeout is too short"
	NoEndInTime      = "the response began, but did not end in time"
)

// NotOpened is what a call was waiting for that has no connection yet.
func NotOpened(to transport.Endpoint) string {
	if to.TLS != nil {
		return "the connection or its TLS handshake was not completed in time"
	}
	return "the connection was not accepted in time: the listen queue is full, or a firewall drops it"
}

// Room is a driver's readiness for one more call.
type Room uint8

const (
	// Full means that every connection allowed is busy.
	Full Room = iota
	// MustDial means that the call would open a connection.
	MustDial
	// Ready means that the call would be written at once.
	Ready
)

// Host is what a loop lends to its drivers.
type Host struct {
	Poller      transport.Poller
	Loop        int // its number
	Connections int // the limit on a driver's open connections
	loop        *loop
}

// Complete takes back a call whose Completion is filled in.
func (h Host) Complete(c *Call) { h.loop.complete(c) }

// tallyFor takes nil for what happens apart from any call.
func (h Host) tallyFor(c *Call) *Tally {
	if c == nil {
		return h.loop.tallyAt(transport.Now())
	}
	return c.tally
}

// CountOpened records that a connection was established for c, which may be nil.
func (h Host) CountOpened(c *Call, o transport.Opening) {
	t := h.tallyFor(c)
	t.Opened++
	t.Connect.Record(o.Connect)
	if o.Handshake > 0 {
		t.Handshake.Record(o.Handshake)
	}
	if o.Resumed {
		t.Resumed++
	}
}

// CountResent records that c was sent again because its connection was lost.
func (h Host) CountResent(c *Call) { c.tally.Resent++ }

// CountMessage records a gRPC message in the response to c.
func (h Host) CountMessage(c *Call) { c.tally.Streams.MessagesIn++ }

// NoteStreamLimit records that a server's limit is what keeps requests waiting.
func (h Host) NoteStreamLimit(limit uint32) { h.loop.current.measured.StreamLimit = limit }
