package script

import (
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
)

// connectionHold opens connections and keeps them, to count how many a service can.
type connectionHold struct {
	open, probe load.Request
}

// Probes is the Chance that a held connection is asked something more. That is
// at a random moment Within a time that begins so long After the plan does.
type Probes struct {
	Chance        float64
	After, Within time.Duration
}

// Hold turns the script of a fixed http or ws URL into one whose every flow takes a connection.
func (s *Script) Hold() error {
	if s.File != "" || s.requests[0].fixed == nil || s.Multiplexed() {
		return errors.New("--by connections takes an http, https, ws or wss URL with no {{values}}, over HTTP/1.1")
	}
	h := &connectionHold{open: *s.requests[0].fixed}
	h.probe = load.Request{Body: h.open.Body, Await: true}
	switch s.routes[0].driver {
	case http1Driver:
		s.routes[0].driver = keepAliveDriver
		h.probe.Body = h.open.Wire
	case webSocketDriver:
		h.open.Body, h.open.Await = nil, false
		if h.probe.Body == nil {
			h.probe.Body, h.probe.Ping = []byte{}, true
		}
	default: // an event stream can't be asked anything
		h.probe = load.Request{}
	}
	s.Unit, s.hold = Connections, h
	return nil
}

// flows is for load.Plan. Each opens a connection and keeps it until the run ends.
func (h *connectionHold) flows(p Probes) func(int) load.Flow {
	began := sync.OnceValue(transport.Now)
	return func(int) load.Flow { return &holder{connectionHold: h, Probes: p, began: began()} }
}

type holder struct {
	*connectionHold
	Probes
	began   time.Duration
	stage   int
	request load.Request
	stream  load.Stream
}

func (h *holder) Next(last *load.Completion) load.Step {
	const opening, waiting, probing, keeping, failing = 0, 1, 2, 3, 4
	ask := func(stage int, r load.Request) load.Step {
		h.stage, h.request = stage, r
		h.request.Stream = &h.stream
		return load.Step{Request: &h.request}
	}
	switch {
	case last == nil:
		return ask(opening, h.open)
	case last.Cause != load.NoError:
	case h.stage == opening && rand.Float64() < h.Chance:
		h.stage = waiting
		return load.Step{Pause: max(h.began+h.After+rand.N(max(h.Within, 1))-last.Done, 1)}
	case h.stage == waiting:
		return ask(probing, h.probe)
	case h.stage != keeping && h.stage != failing:
		h.stage = keeping
		return load.Step{Pause: load.Forever, Hold: true}
	case !h.stream.IsOpen() && h.stage == keeping: // a connection that was not kept is an error here
		return ask(failing, load.Request{})
	}
	h.stream.Close()
	return load.Step{End: load.End{Failed: last.Cause != load.NoError}}
}

func (h *holder) Cut(time.Duration) load.End {
	h.stream.Close()
	return load.End{}
}
