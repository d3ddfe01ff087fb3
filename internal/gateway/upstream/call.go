package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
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

// Call is one request to one server. One goroutine may upload while another reads the reply.
type Call interface {
	// Send returns once there is a connection. Unless the body is whole, Upload and EndUpload follow.
	Send(request *message.Head, body Body) error
	Upload(piece []byte) error
	EndUpload(trailer message.Header) error
	// Reply reads the next head, which may be an interim one. After a 101 the two bodies are the new protocol's bytes.
	Reply(*message.Head) error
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
	// Foresight is for an HTTP/1.1 client, which can have a stated length or a trailer, but not both.
	Foresight bool
	GRPC      bool // HTTP/2, even on a pinned connection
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
	if s.speaksH2.Load() && !needs.Upgrade {
		return newStream(scope.Context(), s, needs, s.sharedTransport(needs.Fresh)), nil
	}
	if !needs.Fresh {
		if idle := s.pool.get(); idle != nil {
			slot.begin(s, idle, true, nil)
			return slot, nil
		}
	}
	dialed, err := s.dial(scope.Context(), s.upstream.HTTP2 && !needs.Upgrade)
	if err != nil {
		return nil, err
	}
	secured, isTLS := dialed.stream.(*tls.Conn)
	if isTLS && secured.ConnectionState().NegotiatedProtocol == "h2" {
		dialed.socket.Close() // net/http makes its own
		return newStream(scope.Context(), s, needs, s.sharedTransport(needs.Fresh)), nil
	}
	slot.begin(s, dialed, false, nil)
	return slot, nil
}

type fixedScope struct{ ctx context.Context }

func (f fixedScope) Context() context.Context { return f.ctx }

// maxDiscarded is how much of a reply Ask reads to keep the connection.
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
		err = call.Reply(&response)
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

// IsGRPC reports whether a message's type is that of gRPC or gRPC-Web.
func IsGRPC(h message.Header) bool { return message.HasPrefix(h.Get("Content-Type"), grpcType) }
