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
}

// Connect begins a call, which uses slot until it is finished.
func (s *Server) Connect(scope Scope, slot *Slot, needs Needs) (call Call, err error) {
	var l *link
	h2 := func() bool { return s.speaksH2.Load() && !needs.Upgrade }
	if s.inFlight.Add(1); !h2() && !needs.Fresh {
		l = s.pool.get()
	}
	reused := l != nil
	if !reused && !h2() {
		offerH2 := s.upstream.HTTP2 && !needs.Upgrade
		if l, err = s.dial(scope.Context(), offerH2); err != nil {
			s.inFlight.Add(-1)
			return nil, err
		} else if secured, ok := l.stream.(*tls.Conn); ok && secured.ConnectionState().NegotiatedProtocol == "h2" {
			l.socket.Close() // net/http makes its own
			l = nil
		}
	}
	if l == nil {
		return newStream(scope.Context(), s, needs), nil
	}
	slot.begin(s, l, reused)
	return slot, nil
}

type fixedScope struct{ ctx context.Context }

func (f fixedScope) Context() context.Context { return f.ctx }

// maxDiscarded is how much of a reply Ask reads to keep the connection.
const maxDiscarded = 1 << 20

// Ask sends a whole request for the sake of its status.
func (s *Server) Ask(ctx context.Context, request *message.Head, body Body, fresh bool) (status int, err error) {
	call, err := s.Connect(fixedScope{ctx}, new(Slot), Needs{Fresh: fresh})
	if err != nil {
		return 0, err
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
	var reply message.Head
	for err = call.Send(request, body); err == nil && reply.Status < 200; {
		err = call.Reply(&reply)
	}
	if err != nil {
		return 0, cmp.Or(ctx.Err(), err)
	}
	for read := 0; err == nil && read < maxDiscarded && !fresh && !IsStream(reply.Header); {
		var piece []byte
		piece, err = call.Next(true)
		read += len(piece)
	}
	if fresh {
		call.Abort()
	}
	return reply.Status, nil
}

// IsStream reports whether a message's type is one whose body may be silent for long.
func IsStream(h message.Header) bool {
	kind := h.Get("Content-Type")
	is := func(prefix string) bool { return message.Equal(kind[:min(len(kind), len(prefix))], prefix) }
	return is("text/event-stream") || is("application/grpc")
}
