package load

import (
	"bytes"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// Flow is one simulated user. A loop reuses it from start to start.
type Flow interface {
	// Next returns the first step if last is nil, and otherwise the step after
	// the one that last completed. It may Fail last, before that is counted.
	// After a pause or a fork, last has only its Done.
	Next(last *Completion) Step
	// Cut ends a run of the flow at the step that it last returned, as a failure,
	// and lets go of what it holds.
	Cut(now time.Duration) End
}

// Step is what a flow does next: a request, a pause, a fork, or with none, its End.
type Step struct {
	Request *Request
	Pause   time.Duration
	// Hold makes the pause end with the run, and not be cut by it. Forever does only that.
	Hold bool
	// Fork is flows to run side by side. Their Ends are not counted.
	Fork []Flow
	End  End
}

// Forever is a Pause that is to Hold until the run ends, if it has a Duration.
const Forever = MaxDuration + 1

// End is how a run of a flow went.
type End struct {
	Failed bool
	// Exhausted, as a first step, says that neither this flow nor any other can start.
	Exhausted bool
	Group     int           // the index in Tally.Groups that the flow counts in; zero for none
	Took      time.Duration // without its pauses
}

// Single is the flow of one request. It holds no state, so all users can share it.
type Single struct {
	Request *Request
	// CheckRedirect, if not nil, is given each redirect, and may Fail it. Several loops may call it at once.
	CheckRedirect func(*Completion)
}

// Next implements Flow.
func (s *Single) Next(last *Completion) Step {
	if last == nil {
		return Step{Request: s.Request}
	}
	if IsRedirect(last.Status) && s.CheckRedirect != nil {
		s.CheckRedirect(last)
	}
	return Step{End: End{Failed: last.Cause != NoError}}
}

// Cut implements Flow.
func (*Single) Cut(time.Duration) End { return End{} }

// probeFlow is Single, and keeps the answer.
type probeFlow struct {
	request *Request
	answer  Completion
}

func (a *probeFlow) Next(last *Completion) Step {
	if last != nil {
		a.answer = *last
		if last.Response != nil {
			a.answer.Response = &http1.Capture{Header: bytes.Clone(last.Response.Header), Body: bytes.Clone(last.Response.Body)}
		}
	}
	return (&Single{Request: a.request}).Next(last)
}

func (*probeFlow) Cut(time.Duration) End { return End{} }
