package proxy

import (
	"cmp"
	"io"
	"net/http"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/lastgood"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// relay passes the upstream's response on as it comes, and flushes whenever it has to wait for more.
func (x *exchange) relay() {
	call, tunnel := x.call, x.response.Status == 101
	x.restorePrefix()
	kept := x.considerKeeping()
	if tunnel || upstream.IsStream(x.response.Header) {
		x.touch()
		x.expected = expectation{x.route.upstream.StreamIdle, true}
		x.setCall(call)
	}
	x.begin()
	if tunnel {
		x.startUpload(call, true)
	}
	for {
		piece, err := call.Next(false)
		if err == message.ErrEmpty {
			if x.client.flush() != nil {
				x.breakOff(clientGone)
				return
			}
			if kept == nil {
				if failed := x.spliceRest(); failed != nil {
					x.breakOff(failed)
					return
				}
			}
			x.touch()
			x.writing.Store(false)
			piece, err = call.Next(true)
			x.touch()
			x.writing.Store(true)
		}
		if kept != nil && len(kept.Body)+len(piece) > lastgood.MaxBody {
			kept = nil
		} else if kept != nil {
			kept.Body = append(kept.Body, piece...)
		}
		x.bytesOut += int64(len(piece))
		if x.client.write(piece) != nil {
			x.breakOff(clientGone)
			return
		} else if err == io.EOF {
			break
		} else if err != nil {
			x.client.flush()
			x.breakOff(brokenResponse)
			return
		}
		// An upstream that is quicker than the client always has more ready.
		x.touch()
	}
	if kept != nil {
		x.table.parts.Cache.Keep(kept)
	}
	if x.client.end(call.Trailer()) != nil {
		x.breakOff(clientGone)
	}
}

func (x *exchange) breakOff(why *problem) {
	x.problem = cmp.Or(x.cause.Load(), why)
	if x.problem == brokenResponse {
		attempt := x.describe()
		x.server.Report(&attempt, upstream.Failed, io.ErrUnexpectedEOF)
	}
	// A stream has no other end than that one side leaves or falls silent.
	x.failed = x.failed || x.problem.status >= 500 && !x.streaming
	x.client.cut()
}

// begin sends the head that is in x.response.
func (x *exchange) begin() {
	h := &x.response.Header
	if h.Get("Date") == "" {
		var date [len(http.TimeFormat)]byte
		h.Add("Date", x.response.CopyText(time.Now().UTC().AppendFormat(date[:0], http.TimeFormat)))
	}
	h.Set(requestID, x.id)
	apply(x.route.Response, h)
	x.status, x.waited = x.response.Status, x.touch()-x.began
	x.writing.Store(true)
	x.client.begin(&x.response)
}

// answer sends a response of our own.
func (x *exchange) answer(status int, header message.Header, body []byte) {
	x.hangUp()
	x.response.Reset()
	x.response.Status, x.response.Reason, x.response.Length = status, http.StatusText(status), int64(len(body))
	x.response.Header = append(x.response.Header, header...)
	x.begin()
	if !x.response.Bodiless(x.request.Method) {
		x.bytesOut = int64(len(body))
		x.client.write(body)
	}
	x.client.end(nil)
}

func (x *exchange) refuse(p *problem) {
	x.problem, x.failed = p, p.status >= 500
	if p == clientGone {
		x.status, x.waited = p.status, clock()-x.began
		x.client.cut()
		return
	} else if x.failed && x.degrade(p) {
		return
	}
	if p == upstreamSlow && x.deadline {
		// A bare 504 would be read as UNAVAILABLE, which invites a retry.
		const deadlineExceeded = "4"
		kind := message.Field{Name: "Content-Type", Value: x.request.Header.Get("Content-Type")}
		x.answer(200, message.Header{kind, {Name: "Grpc-Status", Value: deadlineExceeded}}, nil)
		return
	}
	x.hangUp() // An upload may set the advice until it has stopped.
	header := message.Header{
		{Name: "Content-Type", Value: "text/plain; charset=utf-8"}, {Name: "Cache-Control", Value: "no-store"},
	}
	if p.status == http.StatusServiceUnavailable {
		header.Add("Retry-After", "1")
	} else if x.advice.Name != "" {
		header = append(header, x.advice)
	}
	x.answer(p.status, header, []byte(p.text+"\n"))
}
