package message

import (
	"bytes"
	"io"
	"sync"
)

const (
	// A Reader moves from its own small buffer to a large one once a read has filled that.
	smallBuffer = 4 << 10
	largeBuffer = 128 << 10
	// MaxHead is the most that any limit on a head may be, and the limit on a response's and on trailers.
	MaxHead = largeBuffer
)

var largeBuffers = sync.Pool{New: func() any { return new([largeBuffer]byte) }}

// Reader reads messages from a connection. It may be called again after an error
// of its source, such as a timeout, but not after an *Error.
type Reader struct {
	// Trailer is set by the end of a chunked body.
	Trailer Header

	source     io.Reader
	small      []byte
	large      *[largeBuffer]byte
	buffer     []byte // one of those
	start, end int    // the bounds of the unread bytes
	scanned    int    // how much unread data has been searched for the end of a head
	body       body
}

// Reset drops what is buffered. With nil, it only gives memory back.
func (r *Reader) Reset(source io.Reader) {
	if r.large != nil {
		largeBuffers.Put(r.large)
	}
	if r.small == nil && source != nil {
		r.small = make([]byte, smallBuffer)
	}
	r.source = source
	r.large = nil
	r.buffer = r.small
	r.Trailer = nil
	r.start = 0
	r.end = 0
	r.scanned = 0
	r.body = body{}
}

// Buffered is what has arrived and is unread, until the next call.
func (r *Reader) Buffered() []byte { return r.buffer[r.start:r.end] }

// Fill reads from the source once.
func (r *Reader) Fill() error {
	unread := r.Buffered()
	if r.end == len(r.buffer) && r.large == nil {
		r.large = largeBuffers.Get().(*[largeBuffer]byte)
		r.buffer = r.large[:]
		r.start, r.end = 0, copy(r.buffer, unread)
	} else if r.start > 0 {
		r.start, r.end = 0, copy(r.buffer, unread)
	}
	n, err := r.source.Read(r.buffer[r.end:])
	r.end += n
	if n > 0 {
		return nil // an error will come again
	}
	return err
}

// SkipEmptyLines passes over those that old clients send after a body.
func (r *Reader) SkipEmptyLines() {
	for bytes.HasPrefix(r.Buffered(), []byte("\r\n")) {
		r.start, r.scanned = r.start+2, 0
	}
}

// ReadRequest reads a head of up to limit bytes. Unless wait is set, it fails with
// ErrEmpty where it would have to read more. Next then gives the body.
func (r *Reader) ReadRequest(h *Head, limit int, wait bool) error {
	h.Reset()
	text, err := r.lines(limit, wait)
	if err == nil {
		err = h.parseRequest(h.CopyText(text))
	}
	r.begin(h.Chunked, max(h.Length, 0))
	return err
}

// ReadResponse reads a head, which may be an interim one. After a 101, Next gives all that follows.
func (r *Reader) ReadResponse(h *Head, method string) error {
	h.Reset()
	text, err := r.lines(MaxHead, true)
	if err == nil {
		err = h.parseResponse(h.CopyText(text))
	}
	if h.Bodiless(method) && h.Status != 101 {
		r.begin(false, 0)
	} else {
		r.begin(h.Chunked, h.Length)
		lastsUntilClose := h.Status == 101 || h.Length == Unknown && !h.Chunked
		if lastsUntilClose {
			h.Close = true
			r.Unframe()
		}
	}
	r.body.padded = true
	return err
}

// lines reads up to an empty one, and returns those before it. They are valid until the next read.
func (r *Reader) lines(limit int, wait bool) ([]byte, error) {
	for {
		unread := r.Buffered()
		for {
			length := bytes.IndexByte(unread[r.scanned:], '\n') + 1
			if length == 0 || r.scanned+length > limit {
				break
			} else if length == 1 || unread[r.scanned+length-2] != '\r' {
				return nil, errBareLineFeed
			} else if length == 2 {
				text := unread[:r.scanned]
				r.start, r.scanned = r.start+r.scanned+2, 0
				return text, nil
			}
			r.scanned += length
		}
		switch {
		case len(unread) >= limit && r.scanned == 0:
			return nil, &Error{414, "the first line is too long"}
		case len(unread) >= limit:
			return nil, &Error{431, "the headers are too long"}
		case len(unread) > 0 && classes[unread[0]]&inToken == 0 && unread[0] != '\r': // another protocol may never end a line
			return nil, bad("this is not HTTP")
		case !wait:
			return nil, ErrEmpty
		}
		if err := r.Fill(); err != nil {
			return nil, err
		}
	}
}
