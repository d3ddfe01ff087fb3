package message

import (
	"io"
	"strconv"
)

// gathered is the most that a Writer copies, to save a write.
const gathered = 16 << 10

// Writer writes messages to a connection. After an error it does nothing, and Flush reports that.
type Writer struct {
	to      io.Writer
	buffer  []byte
	chunked bool
	err     error
}

// Reset drops what is buffered.
func (w *Writer) Reset(to io.Writer) {
	if cap(w.buffer) > 2*gathered {
		w.buffer = nil
	}
	*w = Writer{to: to, buffer: w.buffer[:0]}
}

// Request begins one. The caller must write just as much body as h says.
func (w *Writer) Request(h *Head) {
	w.text(h.Method, " ", h.Target, " HTTP/1.1\r\nHost: ", h.Host, "\r\n")
	if h.TakesTrailers {
		w.text("TE: trailers\r\nConnection: TE\r\n")
	}
	w.head(h)
}

// Response writes the head of a response. With neither a Length nor Chunked, only closing can end its body.
// h.Old says that the client is.
func (w *Writer) Response(h *Head) {
	w.buffer = strconv.AppendInt(append(w.buffer, "HTTP/1.1 "...), int64(h.Status), 10)
	w.text(" ", h.Reason, "\r\n")
	if h.Close {
		w.text("Connection: close\r\n")
	} else if h.Old {
		w.text("Connection: keep-alive\r\n")
	}
	w.head(h)
}

func (w *Writer) head(h *Head) {
	if h.Upgrade != "" {
		w.text("Connection: Upgrade\r\nUpgrade: ", h.Upgrade, "\r\n")
	}
	w.chunked = h.Chunked
	if h.Chunked {
		w.text("Transfer-Encoding: chunked\r\n")
	} else if h.Length != Unknown {
		w.buffer = append(strconv.AppendInt(append(w.buffer, "Content-Length: "...), h.Length, 10), "\r\n"...)
	}
	w.fields(h.Header)
}

func (w *Writer) fields(h Header) {
	b := w.buffer
	for i := range h {
		b = append(append(append(append(b, h[i].Name...), ": "...), h[i].Value...), "\r\n"...)
	}
	w.buffer = append(b, "\r\n"...)
}

func (w *Writer) text(pieces ...string) {
	for _, piece := range pieces {
		w.buffer = append(w.buffer, piece...)
	}
}

// Body adds a piece of it.
func (w *Writer) Body(piece []byte) error {
	if len(piece) == 0 {
		return w.err
	}
	if w.chunked {
		w.buffer = append(strconv.AppendInt(w.buffer, int64(len(piece)), 16), "\r\n"...)
	}
	if len(w.buffer)+len(piece) > gathered && w.Flush() == nil && len(piece) > gathered/2 {
		_, w.err = w.to.Write(piece)
	} else if w.err == nil {
		w.buffer = append(w.buffer, piece...)
	}
	if w.chunked {
		w.text("\r\n")
	}
	return w.err
}

// End finishes the message, and flushes. Only a chunked one has a place for a trailer.
func (w *Writer) End(trailer Header) error {
	if w.chunked {
		w.text("0\r\n")
		w.fields(trailer)
	}
	return w.Flush()
}

// Flush writes what is buffered.
func (w *Writer) Flush() error {
	if len(w.buffer) > 0 && w.err == nil {
		_, w.err = w.to.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
	return w.err
}
