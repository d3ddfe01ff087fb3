package proxy

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/patient"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

// stream is the client of an exchange, for HTTP/2.
type stream struct {
	conn    *conn
	writer  http.ResponseWriter
	control *http.ResponseController
	request *http.Request
	body    patient.Reader
	wasCut  atomic.Bool
}

func (p *Proxy) serveHTTP2(w http.ResponseWriter, r *http.Request) {
	c := r.Context().Value(connKey{}).(*conn)
	t, x, s := p.table.Load(), exchanges.Get().(*exchange), &stream{conn: c, writer: w, control: http.NewResponseController(w), request: r, body: patient.Reader{Source: r.Body}}
	x.proxy, x.client = p, s
	var refused *problem
	if err := readHead(&x.request, r); err != nil {
		refused = fromClient(err)
	}
	x.start(t, &c.peer, "HTTP/2")
	stop := context.AfterFunc(r.Context(), x.HungUp)
	x.serve(refused)
	if stop() { // or else it may yet be told, when it is another's
		x.client = nil
		exchanges.Put(x)
	}
	if s.wasCut.Load() {
		panic(http.ErrAbortHandler)
	}
	// net/http sends the last of the reply after we return.
	s.control.SetWriteDeadline(time.Now().Add(t.Limits.ClientTimeout))
}

func readHead(h *message.Head, r *http.Request) error {
	h.Reset()
	if err := h.TakeMap(r.Header); err != nil {
		return err
	} else if h.Length != message.Unknown && h.Length != r.ContentLength {
		return &message.Error{Status: 400, Why: "the body is not as long as Content-Length says"}
	}
	for name := range r.Trailer {
		h.Header.Add("Trailer", name)
	}
	// net/http answers an expectation itself, when the body is first read.
	if h.Chunked, h.Continue, h.Upgrade = r.ContentLength < 0, false, ""; r.ContentLength == 0 && !message.IsSafe(r.Method) {
		h.Length = 0
	}
	return h.Aim(r.Method, r.RequestURI, r.Host)
}

func (s *stream) readBody(until time.Time) ([]byte, error) { return s.body.Next(until) }
func (s *stream) trailer() message.Header                  { return message.TrailerOf(s.request.Trailer) }
func (s *stream) stopReading()                             { s.request.Body.Close() }

func (s *stream) inform(h *message.Head) {
	for _, f := range h.Header {
		s.writer.Header().Add(f.Name, f.Value)
	}
	s.writer.WriteHeader(h.Status)
	clear(s.writer.Header())
}

func (s *stream) begin(h *message.Head) {
	header := s.writer.Header()
	header["Content-Type"], header["Content-Length"] = nil, nil // or net/http makes them up
	for _, f := range h.Header {
		// Trailers all go by their prefix. net/http would repeat a header whose name was announced.
		if !message.Equal(f.Name, "Trailer") {
			header.Add(f.Name, f.Value)
		}
	}
	if h.Length != message.Unknown && h.Status != 204 && (h.Length > 0 || h.Header.Get("Grpc-Status") == "") {
		header.Set("Content-Length", strconv.FormatInt(h.Length, 10))
	}
	if s.conn.outstays() {
		header.Set("Connection", "close") // which net/http turns into GOAWAY
	}
	s.writer.WriteHeader(h.Status)
}

func (s *stream) write(piece []byte) (err error) {
	if len(piece) > 0 {
		_, err = s.writer.Write(piece)
	}
	return err
}

func (s *stream) flush() error { return s.control.Flush() }

func (s *stream) end(trailer message.Header) error {
	for _, f := range trailer {
		s.writer.Header().Add(http.TrailerPrefix+http.CanonicalHeaderKey(f.Name), f.Value)
	}
	return nil
}

func (s *stream) cut() {
	if !s.wasCut.Swap(true) {
		s.control.SetWriteDeadline(epoch)
	}
}
