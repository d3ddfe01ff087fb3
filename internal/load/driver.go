// Package load paces requests and accounts for every one of them.
//
// An Engine runs a few event loops. Each loop owns a share of the schedule and
// of the connections, and a Driver that speaks the protocol. A simulated user
// is a Flow: a state machine that the loop asks for the next request whenever
// the one before has completed.
package load

import (
	"time"

	"github.com/brunt-dev/brunt/internal/load/transport"
)

// Request is a request rendered for its driver. It must not change once it has
// been returned in a Step.
type Request struct {
	Wire       []byte
	HeadOnly   bool       // the reply has no body, whatever its headers say
	Idempotent bool       // it may be sent again if an idle connection was lost
	LastOnConn bool       // it tells the server to close the connection
	Capture    bool       // the completion should carry the reply
	Expect     *StatusSet // the statuses that count as success
}

// Completion is how a request ended. Times are on the transport.Now clock.
type Completion struct {
	Due     time.Duration
	Written time.Duration // when its first byte was written; zero if never
	Done    time.Duration

	Status    int // zero if no status line arrived
	BodyBytes int64
	Cause     Cause  // NoError for a success
	Detail    string // the cause in words; never text from the reply

	// Reply is set if Request.Capture was, and is valid until Flow.Next returns.
	Reply *Reply
}

// Reply is a captured answer.
type Reply struct {
	Header func(lowerName string) string
	Body   []byte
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
}

// Driver speaks one protocol for one loop, on that loop's goroutine.
type Driver interface {
	// Room says whether Submit may be called now, and at what cost.
	Room() Room
	// Submit starts c. The driver hands it to Host.Complete exactly once, maybe
	// before Submit returns, unless it is aborted first.
	Submit(c *Call)
	// Abort gives up on a submitted call, and says what it was waiting for.
	Abort(c *Call) (waitingFor string)
	// Trim closes idle connections until at most keep are left.
	Trim(keep int)
	// Idle is how many connections are open and unused.
	Idle() int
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

// Host is what a loop lends to its driver.
type Host struct {
	Poller      transport.Poller
	Connections int // the most that may be open at once
	loop        *loop
}

// Complete takes back a call whose Completion is filled in.
func (h Host) Complete(c *Call) { h.loop.complete(c) }

// CountOpened records that a connection was established for c.
func (h Host) CountOpened(c *Call) { c.tally.Opened++ }

// CountResent records that c was sent again because its connection was lost.
func (h Host) CountResent(c *Call) { c.tally.Resent++ }

// Flow is one simulated user. A loop reuses it from start to start.
type Flow interface {
	// Next returns the first step if last is nil, and otherwise the step after
	// the one that last completed. It may Fail last, before that is counted.
	Next(last *Completion) Step
}

// Step is a flow's next request. The zero Step ends the flow; a first step
// must have a Request.
type Step struct {
	Request *Request
	Think   time.Duration // from the last completion until this step is due
}

// Single is the flow of one request. It holds no state, so all users can share it.
type Single struct{ Request *Request }

// Next implements Flow.
func (s *Single) Next(last *Completion) Step {
	if last != nil {
		return Step{}
	}
	return Step{Request: s.Request}
}
