// Package http1 is an HTTP/1.1 codec (RFC 9112) that does no I/O and, once
// warm, no allocation.
package http1

import (
	"bytes"
	"fmt"
	"iter"
)

const (
	// MaxHead bounds a response's status lines and headers together, interim
	// responses included. It also bounds its trailers, and each chunk line.
	MaxHead = 256 << 10
	// MaxCapture bounds how much of a body a Capture keeps.
	MaxCapture = 16 << 20
	// MaxExcerpt bounds how much of a body is kept for an excerpt.
	MaxExcerpt = 1 << 10
)

// SyntaxError says how a response broke the protocol. It never quotes the response.
type SyntaxError string

func (e SyntaxError) Error() string { return string(e) }

var errHeadTooLong = SyntaxError(fmt.Sprintf("the response's headers are longer than %d KiB", MaxHead>>10))

// Capture receives the final response's header lines and its decoded body.
type Capture struct {
	Header []byte // one field a line, each ended by "\n"
	Body   []byte // the first MaxCapture bytes
	// SkipBody leaves Body empty.
	SkipBody bool
}

// Get returns the value of the first header with that lower-case name.
func (c *Capture) Get(name string) string {
	for value := range c.Values(name) {
		return string(value)
	}
	return ""
}

// Values yields those of every header with that lower-case name.
func (c *Capture) Values(name string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for line := range bytes.Lines(c.Header) {
			if len(line) > len(name) && line[len(name)] == ':' && equalFold(line[:len(name)], name) &&
				!yield(bytes.TrimSpace(line[len(name)+1:])) {
				return
			}
		}
	}
}

type phase uint8

const (
	inStatusLine phase = iota
	inHeaders
	inSizedBody
	inBodyUntilClose
	inChunkSize
	inChunk
	inChunkEnd
	inTrailers
	finished
)

// ResponseParser reads one response from pieces of any size. Call Begin before
// each response. After an error the connection must be dropped.
type ResponseParser struct {
	Status    int   // the status of the final response, once its status line is read
	BodyBytes int64 // after removing chunk framing

	phase    phase
	head     framing
	toHEAD   bool
	started  bool
	left     int64  // the remaining bytes of the body or the current chunk
	lineRoom int    // what remains of MaxHead
	partial  []byte // a line that the last piece ended in
	capture  *Capture

	bodyRoom int // how much more of the body goes into capture
	excerpt  *Capture
	filter   ExcerptFilter
}

// ExcerptFilter chooses the responses that an excerpt is kept of.
type ExcerptFilter interface {
	WantsExcerpt(status int) bool
}

// KeepExcerpt has p put the headers and at least the first MaxExcerpt bytes of the body in a capture,
// if filter wants that for the status. Call it after Begin. If Begin had a capture, into must be the same.
func (p *ResponseParser) KeepExcerpt(into *Capture, filter ExcerptFilter) {
	p.excerpt = into
	p.filter = filter
}

// Captured returns the capture that the response went into, or nil.
func (p *ResponseParser) Captured() *Capture { return p.capture }

func (p *ResponseParser) beginExcerpt() {
	p.capture = p.excerpt
	p.capture.Header = p.capture.Header[:0]
	p.capture.Body = p.capture.Body[:0]
	p.bodyRoom = max(p.bodyRoom, MaxExcerpt)
}

// Begin readies p for the response to a request. capture may be nil.
func (p *ResponseParser) Begin(toHEAD bool, capture *Capture) {
	*p = ResponseParser{toHEAD: toHEAD, lineRoom: MaxHead, partial: p.partial[:0], capture: capture}
	if capture != nil {
		capture.Header, capture.Body = capture.Header[:0], capture.Body[:0]
		if !capture.SkipBody {
			p.bodyRoom = MaxCapture
		}
	}
}

// Started reports whether any byte of the response has arrived.
func (p *ResponseParser) Started() bool { return p.started }

// Done reports whether the whole response has arrived.
func (p *ResponseParser) Done() bool { return p.phase == finished }

// PastHead reports whether the final response's headers have all arrived.
func (p *ResponseParser) PastHead() bool { return p.phase > inHeaders }

// EndsAtClose reports whether a clean close now would complete the response.
func (p *ResponseParser) EndsAtClose() bool { return p.phase == inBodyUntilClose }

// KeepAlive reports whether the connection may carry another request.
func (p *ResponseParser) KeepAlive() bool { return p.Done() && p.head.reusable() }

// Degraded reports whether the response says that it is a substitute, as the gateway's do.
func (p *ResponseParser) Degraded() bool { return p.head.degraded }

// Feed reads data up to the end of the response and returns how much it used.
// It keeps no reference to data.
func (p *ResponseParser) Feed(data []byte) (int, error) {
	p.started = p.started || len(data) > 0
	rest := data
	for len(rest) > 0 && p.phase != finished {
		if p.phase == inSizedBody || p.phase == inChunk || p.phase == inBodyUntilClose {
			rest = p.body(rest)
			continue
		}
		end := bytes.IndexByte(rest, '\n')
		if end < 0 {
			return len(data), p.keepPartial(rest)
		}
		p.lineRoom -= end + 1
		if p.lineRoom < 0 {
			return 0, errHeadTooLong
		}
		line := rest[:end]
		rest = rest[end+1:]
		if len(p.partial) > 0 {
			line = append(p.partial, line...)
			p.partial = line[:0]
		}
		if n := len(line); n > 0 && line[n-1] == '\r' {
			line = line[:n-1]
		}
		if err := p.line(line); err != nil {
			return 0, err
		}
	}
	return len(data) - len(rest), nil
}

func (p *ResponseParser) keepPartial(piece []byte) error {
	p.lineRoom -= len(piece)
	if p.lineRoom < 0 {
		return errHeadTooLong
	}
	p.partial = append(p.partial, piece...)
	// Another protocol may never send a line end, so don't wait for one.
	if start := bytes.TrimLeft(p.partial, "\r"); p.phase == inStatusLine {
		if n := min(len(start), len(versionPrefix)); string(start[:n]) != versionPrefix[:n] {
			return errNotHTTP
		}
	}
	return nil
}

func (p *ResponseParser) body(data []byte) (rest []byte) {
	n := int64(len(data))
	if p.phase != inBodyUntilClose {
		n = min(n, p.left)
		p.left -= n
		if p.left == 0 && p.phase == inChunk {
			p.phase = inChunkEnd
		} else if p.left == 0 {
			p.phase = finished
		}
	}
	p.BodyBytes += n
	if p.bodyRoom > 0 {
		kept := min(int(n), p.bodyRoom)
		p.capture.Body = append(p.capture.Body, data[:kept]...)
		p.bodyRoom -= kept
	}
	return data[n:]
}

func (p *ResponseParser) line(line []byte) (err error) {
	switch p.phase {
	case inStatusLine:
		if len(line) == 0 { // a stray line end after the previous body
			return nil
		}
		p.Status, p.head, err = parseStatusLine(line)
		p.phase = inHeaders
		if err == nil && p.filter != nil && !p.interim() && p.filter.WantsExcerpt(p.Status) {
			p.beginExcerpt()
		}
	case inHeaders:
		if len(line) == 0 {
			p.endHead()
			return nil
		}
		if c := p.capture; c != nil && !p.interim() {
			c.Header = append(append(c.Header, line...), '\n')
		}
		err = p.head.field(line)
	case inChunkSize:
		p.left, err = parseChunkSize(line)
		p.phase, p.lineRoom = inChunk, MaxHead
		if p.left == 0 {
			p.phase = inTrailers
		}
	case inChunkEnd:
		if len(line) != 0 {
			return SyntaxError("a chunk is longer than its stated size")
		}
		p.phase = inChunkSize
	case inTrailers:
		if len(line) == 0 {
			p.phase = finished
		}
	}
	return err
}

func (p *ResponseParser) interim() bool { return p.Status < 200 && p.Status != 101 }

// endHead chooses how the body is delimited, in the order of RFC 9112 §6.3.
func (p *ResponseParser) endHead() {
	switch h := &p.head; {
	case p.interim():
		p.phase, p.Status = inStatusLine, 0
	case p.Status == 101:
		p.phase, h.close = finished, true
	case p.toHEAD || p.Status == 204 || p.Status == 304:
		p.phase = finished
	case h.chunked:
		p.phase, p.lineRoom = inChunkSize, MaxHead
	case h.encoded || !h.hasLength:
		p.phase = inBodyUntilClose
	case h.length == 0:
		p.phase = finished
	default:
		p.phase, p.left = inSizedBody, h.length
	}
}
