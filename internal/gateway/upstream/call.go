package upstream

import (
	"cmp"
	"context"
	"errors"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

// ErrStale says that a server closed a connection as it was being used again. The request may have arrived.
var ErrStale = errors.New("the server closed an idle connection")

// Body is as much of a request's as has arrived.
type Body struct {
	Start   []byte
	Whole   bool
	Trailer message.Header // if it is whole
}

// Call is one request to one server. One goroutine may upload while another reads the response.
type Call interface {
	// Send returns once there is a connection. Unless the body is whole, Upload and EndUpload follow.
	Send(request *message.Head, body Body) error
	Upload(piece []byte) error
	EndUpload(trailer message.Header) error
	// Response reads the next head, which may be an interim one. After a 101 the two bodies are the new protocol's bytes.
	Response(*message.Head) error
	// Next is as message.Reader's.
	Next(wait bool) ([]byte, error)
	Trailer() message.Header
	// Abort makes all of those fail. It may be called from any goroutine, until Finish.
	Abort()
	// Finish must be called once, when nothing else is running.
	Finish()
}

// Scope gives the context of a call, which is asked for only if it is needed.
type Scope interface{ Context() context.Context }

// Needs is what a call asks of its connection.
type Needs struct {
	Fresh   bool // not one that has been used
	Upgrade bool // HTTP/1.1
	// PeekForTrailer is for an HTTP/1.1 client, which can have a stated length or a trailer, but not both.
	PeekForTrailer bool
	GRPC           bool // HTTP/2, even on a pinned connection
	// Lease is the client's own connection, or nil. A request with connection credentials must have one.
	Lease *Lease
}

// Connect begins a call, which uses slot until it is finished.
func (s *Server) Connect(scope Scope, slot *Slot, needs Needs) (call Call, err error) {
	s.inFlight.Add(1)
	if needs.Lease != nil {
		call, err = needs.Lease.connect(scope, s, slot, needs)
	}
	if call == nil && err == nil {
		call, err = s.connectShared(scope, slot, needs)
	}
	if err != nil {
		s.inFlight.Add(-1)
	}
	return call, err
}

func (s *Server) connectShared(scope Scope, slot *Slot, needs Needs) (Call, error) {
	multiplexed := &s.transports[slot.Shard]
	if needs.Fresh {
		multiplexed = &transport{closed: true}
	}
	if s.speaksH2.Load() && !needs.Upgrade {
		return s.connectThrough(multiplexed, scope, slot, needs, nil)
	}
	if !needs.Fresh {
		if idle := s.pool.get(slot.Shard); idle != nil {
			slot.begin(s, idle, true, nil)
			return slot, nil
		}
	}
	offersHTTP2 := s.upstream.HTTP2 && !needs.Upgrade
	dialed, err := s.dial(scope.Context(), offersHTTP2, slot.Shard)
	if err != nil {
		return nil, err
	}
	if !offersHTTP2 || !s.speaksHTTP2On(dialed) {
		slot.begin(s, dialed, false, nil)
		return slot, nil
	}
	stream, err := multiplexed.adopt(scope.Context(), s, dialed)
	if err != nil {
		return nil, err
	}
	return slot.beginStream(s, stream, needs), nil
}

// connectThrough begins a call over HTTP/2, unless the server now chooses HTTP/1.1. Such a connection then goes to
// owner, or to the pool if that is nil.
func (s *Server) connectThrough(t *transport, scope Scope, slot *Slot, needs Needs, owner *pin) (Call, error) {
	stream, dialed, err := t.reserve(scope, s, slot.Shard)
	switch {
	case err != nil:
		return nil, err
	case stream != nil:
		return slot.beginStream(s, stream, needs), nil
	}
	slot.begin(s, dialed, false, owner)
	return slot, nil
}

type fixedScope struct{ ctx context.Context }

func (f fixedScope) Context() context.Context { return f.ctx }

// maxDiscarded is how much of a response Ask reads to keep the connection.
const maxDiscarded = 1 << 20

// Ask sends a whole request for the sake of its status. The request must have no connection credentials.
func (s *Server) Ask(ctx context.Context, request *message.Head, body Body, fresh bool) (status int, err error) {
	err = s.roundTrip(ctx, request, body, fresh, func(response *message.Head, call Call) {
		status = response.Status
		if !fresh && !IsStream(response.Header) {
			discardBody(call)
		}
	})
	return status, err
}

func discardBody(call Call) {
	for read := 0; read < maxDiscarded; {
		piece, err := call.Next(true)
		if err != nil {
			return
		}
		read += len(piece)
	}
}

// roundTrip sends a whole request, and gives the final response to read. A fresh connection is closed afterwards.
func (s *Server) roundTrip(
	ctx context.Context, request *message.Head, body Body, fresh bool, read func(*message.Head, Call),
) error {
	call, err := s.Connect(fixedScope{ctx}, new(Slot), Needs{Fresh: fresh})
	if err != nil {
		return err
	}
	aborted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		call.Abort()
		close(aborted)
	})
	defer func() {
		if !stop() {
			<-aborted
		}
		call.Finish()
	}()
	var response message.Head
	err = call.Send(request, body)
	for err == nil && response.Status < 200 {
		err = call.Response(&response)
	}
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	read(&response, call)
	if fresh {
		call.Abort()
	}
	return nil
}

// IsStream reports whether a message's type is one whose body may be silent for long.
func IsStream(h message.Header) bool {
	kind := h.Get("Content-Type")
	return message.HasPrefix(kind, "text/event-stream") || message.HasPrefix(kind, grpcType)
}

// grpcType is also the start of gRPC-Web's types.
const grpcType = "application/grpc"

// IsGRPC reports whether a message has the content type of gRPC or gRPC-Web.
func IsGRPC(h message.Header) bool { return message.HasPrefix(h.Get("Content-Type"), grpcType) }
