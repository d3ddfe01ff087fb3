package message

import (
	"time"

	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// Error is a message that is refused. It never quotes the message.
type Error struct {
	Status int // with which to answer a request
	Why    string
}

func (e *Error) Error() string { return e.Why }

func bad(why string) error { return &Error{400, why} }

var errBareLineFeed = bad("a line does not end with CR LF")

const (
	// Unknown is the Length of a message that states none.
	Unknown = -1
	// MaxFields limits the number of fields in a head, and in a trailer.
	MaxFields = 1000
	// maxOptions bounds the names in Connection, each of which costs a pass over the fields.
	maxOptions = 32
)

// Head is the start line and the headers of a request or a response.
// Its strings stay valid unless Recycle is called, but Header's array is used
// again. It may be moved by assignment, but the original must not be used afterwards.
type Head struct {
	Method, Target, Host string // Target is a path with any query, or "*"
	Status               int
	Reason               string

	// Header has the end-to-end fields alone. The others are read into what follows.
	Header        Header
	Length        int64  // as stated, even if no body follows
	Chunked       bool   // a body of Unknown length follows
	Close         bool   // the connection ends with this exchange
	Old           bool   // HTTP/1.0
	Continue      bool   // the client waits for a 100 before it sends the body
	TakesTrailers bool   // TE: trailers
	Upgrade       string // the protocol that is asked for, or switched to
	// KeepAlive is how long a server says that it keeps the connection open while idle, or zero if it does not say.
	KeepAlive time.Duration

	hosts   int
	options []string
	text    []byte // what its strings point into
}

// Reset empties h. It keeps its memory, except what earlier strings point into.
func (h *Head) Reset() {
	clear(h.Header)
	clear(h.options)
	if len(h.text) > 0 {
		h.text = nil
	}
	*h = Head{Header: h.Header[:0], options: h.options[:0], text: h.text, Length: Unknown}
}

// HasBody is for a request.
func (h *Head) HasBody() bool { return h.Chunked || h.Length > 0 }

// Bodiless reports whether a response to that method ends with its head.
func (h *Head) Bodiless(method string) bool {
	return h.Status < 200 || h.Status == 204 || h.Status == 304 || method == "HEAD"
}

// IsConnectionField reports whether a header is about one connection or its framing, and so never in a Header.
func IsConnectionField(name string) bool {
	var h Head
	h.Take(Field{Name: name})
	return len(h.Header) == 0
}

// Take adds a well-formed field. A response's Status must be set first. Call Settle after the last.
func (h *Head) Take(f Field) error {
	switch name := f.Name; {
	case Equal(name, "Host") && h.Status == 0:
		h.Host, h.hosts = f.Value, h.hosts+1
	case Equal(name, "Content-Length"):
		n, ok := http1.ParseDecimal(f.Value)
		if !ok {
			return bad("Content-Length is not a number")
		} else if h.Length != Unknown && (h.Status == 0 || h.Length != n) {
			return bad("Content-Length is given twice")
		}
		h.Length = n
	case Equal(name, "Transfer-Encoding"):
		if h.Chunked || h.Old || !Equal(f.Value, "chunked") {
			return bad("the only Transfer-Encoding is chunked, once, in HTTP/1.1")
		}
		h.Chunked = true
	case Equal(name, "Connection"):
		if f.Value == "keep-alive" && !h.Old { // which says nothing
			break
		}
		for option := range items(f.Value) {
			h.options = append(h.options, option)
			if len(h.options) > maxOptions {
				return bad("Connection names too many options")
			}
		}
	case Equal(name, "Upgrade"):
		h.Upgrade = f.Value
	case Equal(name, "Expect"):
		h.Continue = !h.Old
		if !Equal(f.Value, "100-continue") && h.Status == 0 {
			return &Error{417, "only 100-continue can be expected"}
		}
	case Equal(name, "TE"):
		for coding := range items(f.Value) {
			h.TakesTrailers = h.TakesTrailers || Equal(coding, "trailers")
		}
	case Equal(name, "Keep-Alive"):
		h.takeKeepAlive(f.Value)
	case Equal(name, "Proxy-Authorization"), Equal(name, "Proxy-Authenticate"):
	case Equal(name, "Proxy-Connection"), Equal(name, "HTTP2-Settings"):
	case len(h.Header) >= MaxFields:
		return &Error{431, "there are too many headers"}
	default:
		h.Header = append(h.Header, f)
	}
	return nil
}

// Settle checks the fields against each other, and drops those that Connection names.
func (h *Head) Settle() error {
	if h.Chunked && h.Length != Unknown {
		return bad("there are both Content-Length and Transfer-Encoding")
	}
	for name := range h.Header.Items("Trailer") {
		if !MayTrail(name) {
			return bad("Trailer names a field that can't be one")
		}
	}
	var keepAlive, upgrade bool
	for _, option := range h.options {
		switch {
		case Equal(option, "close"):
			h.Close = true
		case Equal(option, "keep-alive"):
			keepAlive = true
		case Equal(option, "upgrade"):
			upgrade = true
		default:
			h.Header.Remove(option)
		}
	}
	h.Close = h.Close || h.Old && !keepAlive
	if !upgrade || h.Old {
		h.Upgrade = ""
	}
	return nil
}

// MayTrail reports whether a trailer may have a field of that name.
func MayTrail(name string) bool { return !IsConnectionField(name) && !Equal(name, "Trailer") }

func (h *Head) takeLines(lines string) error {
	for lines != "" {
		f, rest, err := nextField(lines)
		if err == nil {
			err = h.Take(f)
		}
		lines = rest
		if err != nil {
			return err
		}
	}
	return h.Settle()
}
