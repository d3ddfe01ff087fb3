package upstream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/patient"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// A reply of stated length that is this small and this prompt is read with its head. That saves a write, and shows if it has a trailer.
const maxAhead, aheadWithin = 64 << 10, 10 * time.Millisecond

// stream is a Call through net/http's HTTP/2.
type stream struct {
	server    *Server
	needs     Needs
	transport *transport
	reused    atomic.Bool
	ctx       context.Context
	cancel    context.CancelFunc
	request   *http.Request
	upload    *io.PipeWriter
	interim   chan *http.Response
	done      chan struct{} // the round trip has set the next two
	reply     *http.Response
	err       error

	body  patient.Reader
	ahead []byte // of the body, read with the head
	ended error  // how that ended, if it has
}

func newStream(ctx context.Context, s *Server, needs Needs, t *transport) *stream {
	const maxInterim = 8
	c := &stream{server: s, needs: needs, transport: t}
	c.interim, c.done = make(chan *http.Response, maxInterim), make(chan struct{})
	c.ctx, c.cancel = context.WithCancel(ctx)
	return c
}

func (c *stream) Send(h *message.Head, body Body) error {
	connected := make(chan struct{})
	connect := sync.OnceFunc(func() { close(connected) })
	c.request = c.newRequest(h).WithContext(httptrace.WithClientTrace(c.ctx, &httptrace.ClientTrace{
		GotConn: func(got httptrace.GotConnInfo) {
			c.reused.Store(got.Reused)
			connect()
		},
		Got1xxResponse: func(status int, header textproto.MIMEHeader) error {
			select {
			case c.interim <- &http.Response{StatusCode: status, Header: http.Header(header), ContentLength: message.Unknown}:
			default:
			}
			return nil
		},
	}))
	c.setBody(h, body)
	go c.roundTrip()
	select {
	case <-connected:
		return nil
	case <-c.done:
		return c.err
	}
}

func (c *stream) roundTrip() {
	defer close(c.done)
	began, replies := time.Now(), c.transport.replies.Load()
	if c.reply, c.err = c.transport.RoundTrip(c.request); c.err == nil {
		c.transport.replies.Add(1)
		c.body.Source = c.reply.Body
		return
	} else if c.transport.replies.Load() == replies {
		c.server.suspect(c.transport, time.Since(began))
	}
	c.err = explain(c.err, c.reused.Load())
}

func (c *stream) newRequest(h *message.Head) *http.Request {
	r := &http.Request{Method: h.Method, Host: cmp.Or(h.Host, c.server.origin.Authority()), Header: make(http.Header, len(h.Header)+2), Trailer: http.Header{}}
	// An opaque URL is sent as it is, but one that starts with two slashes is taken to have a host.
	if r.URL = (&url.URL{Scheme: "https", Host: c.server.address.String(), Opaque: h.Target}); strings.HasPrefix(h.Target, "//") {
		r.URL.Opaque = "//" + r.Host + h.Target
	}
	if c.server.tls == nil {
		r.URL.Scheme = "http"
	}
	r.Header["User-Agent"] = nil // or net/http gives its own
	for _, f := range h.Header {
		r.Header.Add(f.Name, f.Value)
	}
	for name := range h.Header.Items("Trailer") {
		r.Trailer[http.CanonicalHeaderKey(name)] = nil
	}
	if r.Header.Del("Trailer"); h.TakesTrailers {
		r.Header.Set("Te", "trailers")
	}
	return r
}

func (c *stream) setBody(h *message.Head, body Body) {
	r, start := c.request, bytes.Clone(body.Start) // net/http may read it after we have moved on
	if r.ContentLength = h.Length; !body.Whole {
		rest, upload := io.Pipe()
		r.Body, c.upload = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(bytes.NewReader(start), rest), rest}, upload
		context.AfterFunc(c.ctx, func() { upload.CloseWithError(context.Canceled) })
	} else if !h.HasBody() && message.IsIdempotent(h.Method) {
		r.ContentLength = 0
	} else {
		// Given GetBody or no body, net/http would send it again after some errors that don't say it went unprocessed.
		r.Body = io.NopCloser(bytes.NewReader(start))
		c.setTrailer(body.Trailer)
	}
}

func (c *stream) setTrailer(trailer message.Header) {
	for _, f := range trailer {
		c.request.Trailer.Add(f.Name, f.Value)
	}
}

func (c *stream) Upload(piece []byte) (err error) {
	if len(piece) > 0 {
		_, err = c.upload.Write(piece)
	}
	return err
}

func (c *stream) EndUpload(trailer message.Header) error {
	// Once net/http reads the body it has done with the trailer, until the end.
	if len(trailer) > 0 {
		if _, err := c.upload.Write(nil); err != nil {
			return err
		}
		c.setTrailer(trailer)
	}
	return c.upload.Close()
}

func (c *stream) Reply(h *message.Head) error {
	select {
	case early := <-c.interim:
		return toHead(h, early)
	case <-c.done:
	}
	if len(c.interim) > 0 {
		return toHead(h, <-c.interim)
	} else if c.err != nil {
		return c.err
	} else if err := toHead(h, c.reply); err != nil {
		return err
	}
	announced := len(c.reply.Trailer) > 0
	switch {
	case h.Bodiless(c.request.Method):
		c.ended = io.EOF
		return nil
	case h.Length == 0: // its end must go with its head, which is how gRPC fails
		_, c.ended = c.body.Next(time.Time{})
	case h.Length != message.Unknown && h.Length <= maxAhead:
		c.readAhead()
	}
	// Only a long body keeps its length without our knowing that no trailer follows.
	mayTrail := announced || h.Length <= maxAhead || c.request.Header.Get("Te") != ""
	if c.ended == io.EOF {
		mayTrail = len(c.reply.Trailer) > 0
	}
	if c.needs.Foresight && mayTrail {
		h.Length = message.Unknown
	}
	return nil
}

func (c *stream) readAhead() {
	for until := time.Now().Add(aheadWithin); c.ended == nil; {
		piece, err := c.body.Next(until)
		if err == os.ErrDeadlineExceeded {
			return
		}
		c.ahead, c.ended = append(c.ahead, piece...), err
	}
}

func toHead(h *message.Head, reply *http.Response) error {
	h.Reset()
	if h.Status, h.Reason = reply.StatusCode, http.StatusText(reply.StatusCode); h.Status < 100 || h.Status > 999 {
		return errors.New("the status is not from 100 to 999")
	}
	if err := h.TakeMap(reply.Header); err != nil {
		return err
	}
	for name := range reply.Trailer {
		h.Header.Add("Trailer", name)
	}
	h.Length, h.Chunked = max(reply.ContentLength, message.Unknown), false
	return nil
}

func (c *stream) Next(wait bool) ([]byte, error) {
	if piece := c.ahead; len(piece) > 0 {
		c.ahead = nil
		return piece, nil
	} else if c.ended != nil {
		return nil, c.ended
	} else if !wait {
		return nil, message.ErrEmpty
	}
	return c.body.Next(time.Time{})
}

func (c *stream) Trailer() message.Header { return message.TrailerOf(c.reply.Trailer) }

func (c *stream) Abort() { c.cancel() }

func (c *stream) Finish() {
	if c.cancel(); c.request != nil {
		if <-c.done; c.reply != nil {
			c.reply.Body.Close()
		}
	}
	c.server.inFlight.Add(-1)
}
