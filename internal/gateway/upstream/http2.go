package upstream

import (
	"errors"
	"net/http"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/message"
	"github.com/brunt-dev/brunt/internal/wire/mux"
)

// ErrUnprocessed is a request that an HTTP/2 server turned away, and says that it did nothing with.
var ErrUnprocessed = mux.ErrRefused

// An HTTP/1.1 client can have a stated length or a trailer, but not both. So for such a client, a response of up to
// maxAhead is given aheadWithin to end, which shows whether it has a trailer.
const maxAhead, aheadWithin = 64 << 10, 10 * time.Millisecond

// streamCall is a Call over HTTP/2.
type streamCall struct {
	server         *Server
	stream         *mux.Stream
	peekForTrailer bool
	method         string
	takesTrailers  bool
	hasResponse    bool
}

// MayRefuse reports whether a call can fail with ErrUnprocessed.
func MayRefuse(call Call) bool {
	_, isHTTP2 := call.(*streamCall)
	return isHTTP2
}

// beginStream makes the slot's call over HTTP/2.
func (c *Slot) beginStream(s *Server, stream *mux.Stream, needs Needs) Call {
	c.overHTTP2 = streamCall{server: s, stream: stream, peekForTrailer: needs.PeekForTrailer}
	return &c.overHTTP2
}

// Send leaves errors to Response, since a server may answer and reset the stream before it has read it all.
func (c *streamCall) Send(request *message.Head, body Body) error {
	if request.Host == "" {
		request.Host = c.server.origin.Authority()
	}
	c.method, c.takesTrailers = request.Method, request.TakesTrailers
	c.stream.WriteRequest(request, c.server.tls != nil)
	c.stream.Write(body.Start)
	if body.Whole {
		c.stream.End(body.Trailer)
	} else {
		c.stream.Flush()
	}
	return nil
}

// Upload implements Call.
func (c *streamCall) Upload(piece []byte) error {
	if err := c.stream.Write(piece); err != nil {
		return err
	}
	return c.stream.Flush()
}

// EndUpload implements Call.
func (c *streamCall) EndUpload(trailer message.Header) error { return c.stream.End(trailer) }

// Response implements Call.
func (c *streamCall) Response(h *message.Head) error {
	err := c.stream.ReadResponse(h)
	if errors.Is(err, mux.ErrClosed) && !c.hasResponse && !c.stream.IsFirst() {
		return ErrStale
	}
	if err != nil {
		return err
	}
	c.hasResponse = true
	h.Reason = http.StatusText(h.Status)
	if c.peekForTrailer && !h.Bodiless(c.method) {
		c.chooseLengthOrTrailer(h)
	}
	return nil
}

// chooseLengthOrTrailer takes away a response's length if a trailer may follow it.
func (c *streamCall) chooseLengthOrTrailer(h *message.Head) {
	isShort := h.Length != message.Unknown && h.Length <= maxAhead
	var wait time.Duration
	if isShort {
		wait = aheadWithin
	}
	arrived := c.stream.AwaitEnd(wait)
	// Only a long body keeps its length without our knowing that no trailer follows.
	mayTrail := isShort || c.takesTrailers || h.Header.Get("Trailer") != ""
	switch {
	case arrived.HasTrailer || !arrived.IsWhole && mayTrail:
		h.Length = message.Unknown
	case arrived.IsWhole && !arrived.HasBody:
		h.Length = 0
	}
}

// Next implements Call.
func (c *streamCall) Next(wait bool) ([]byte, error) {
	if wait {
		return c.stream.Read(time.Time{})
	}
	return c.stream.ReadArrived()
}

// Trailer implements Call.
func (c *streamCall) Trailer() message.Header { return c.stream.Trailer() }

// Abort implements Call.
func (c *streamCall) Abort() { c.stream.Abort() }

// Finish gives later calls another connection if this one has fallen silent, since it may have died unseen. Pings would
// tell, but gRPC servers punish those.
func (c *streamCall) Finish() {
	if !c.hasResponse {
		c.stream.RetireIfSilent(min(time.Second, c.server.upstream.Timeout/2))
	}
	c.stream.Release()
	c.server.inFlight.Add(-1)
	*c = streamCall{}
}
