package script

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
)

// Holding is a script that opens connections and keeps them, to count how many a service can.
type Holding struct {
	open, probe load.Request
}

// Hold turns the script of a fixed http or ws URL into one whose every flow takes a connection.
func (s *Script) Hold() (*Holding, error) {
	if s.File != "" || s.requests[0].fixed == nil || s.Multiplexed() {
		return nil, errors.New("--by connections takes an http, https, ws or wss URL with no {{values}}, over HTTP/1.1")
	}
	h := &Holding{open: *s.requests[0].fixed}
	h.probe = load.Request{Body: h.open.Body, Await: true}
	switch s.routes[0].protocol {
	case overHTTP1:
		s.routes[0].protocol, h.probe.Body = overKeepAlive, h.open.Wire
	case overWebSocket:
		if h.open.Body, h.open.Await = nil, false; h.probe.Body == nil {
			h.probe.Body, h.probe.Ping = []byte{}, true
		}
	default: // an event stream can't be asked anything
		h.probe = load.Request{}
	}
	s.Unit = Connections
	return h, nil
}

// NewFlow is for load.Plan. A flow opens a connection and keeps it until the run
// ends. With the given chance, it asks something more at a moment that when picks.
func (h *Holding) NewFlow(chance float64, when func(now time.Duration) time.Duration) func(int) load.Flow {
	return func(int) load.Flow { return &holder{Holding: h, chance: chance, when: when} }
}

type holder struct {
	*Holding
	chance  float64
	when    func(time.Duration) time.Duration
	stage   int
	request load.Request
	stream  load.Stream
}

func (h *holder) Next(last *load.Completion) load.Step {
	const opening, waiting, probing, holding, failing = 0, 1, 2, 3, 4
	ask := func(stage int, r load.Request) load.Step {
		h.stage, h.request = stage, r
		h.request.Stream = &h.stream
		return load.Step{Request: &h.request}
	}
	switch {
	case last == nil:
		return ask(opening, h.open)
	case last.Cause != load.NoError:
	case h.stage == opening && rand.Float64() < h.chance:
		h.stage = waiting
		return load.Step{Pause: max(h.when(last.Done), 1)}
	case h.stage == waiting:
		return ask(probing, h.probe)
	case h.stage != holding && h.stage != failing:
		h.stage = holding
		return load.Step{Pause: load.Forever, Hold: true}
	case !h.stream.IsOpen() && h.stage == holding: // a connection that was not kept is an error here
		return ask(failing, load.Request{})
	}
	h.stream.Close()
	return load.Step{End: load.End{Failed: last.Cause != load.NoError}}
}

func (h *holder) Cut(time.Duration) load.End {
	h.stream.Close()
	return load.End{}
}
