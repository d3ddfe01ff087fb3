package message

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
)

// ErrEmpty says that more must be read first.
var ErrEmpty = errors.New("nothing more has arrived")

// maxExtensions is how far chunk extensions, which are dropped, may outweigh the data.
const maxExtensions = 2048

type stage uint8

const (
	ended stage = iota
	sized
	untilClose
	chunkSize
	chunkData
	chunkEnd
	trailer
)

type body struct {
	stage  stage
	left   int64 // the remaining bytes of a sized body, or a chunk
	spare  int64 // for extensions
	padded bool  // a chunk's size may have spaces after it, as some servers send
}

func (r *Reader) begin(chunked bool, length int64) {
	r.Trailer, r.body = nil, body{left: length, spare: maxExtensions}
	if chunked {
		r.body.stage = chunkSize
	} else if length > 0 {
		r.body.stage = sized
	}
}

// Unframe makes Next give all that arrives, until the connection ends.
func (r *Reader) Unframe() { r.body = body{stage: untilClose} }

// Unread returns how much of a body of stated length is still in the source, if none of it is buffered. Otherwise it
// returns zero.
func (r *Reader) Unread() int64 {
	if r.body.stage != sized || len(r.Buffered()) > 0 {
		return 0
	}
	return r.body.left
}

// Skip counts some of the bytes that Unread returned, which the caller has taken from the source itself.
func (r *Reader) Skip(n int) {
	r.body.left -= int64(n)
	if r.body.left == 0 {
		r.body.stage = ended
	}
}

// Ended reports whether the whole body has been read.
func (r *Reader) Ended() bool { return r.body.stage == ended }

// Next returns the next piece of the body, valid until the next call. The last may come
// with io.EOF. Unless wait is set, it fails with ErrEmpty where it would have to read.
func (r *Reader) Next(wait bool) ([]byte, error) {
	for {
		piece, err := r.decode()
		if len(piece) > 0 || err != nil && (err != ErrEmpty || !wait) {
			return piece, err
		} else if err == nil {
			continue
		}
		err = r.Fill()
		if err == io.EOF && r.body.stage == untilClose {
			r.body.stage = ended
		} else if err == io.EOF {
			return nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, err
		}
	}
}

// decode takes one step with what is buffered.
func (r *Reader) decode() ([]byte, error) {
	b, unread := &r.body, r.Buffered()
	switch {
	case b.stage == ended:
		return nil, io.EOF
	case len(unread) == 0, b.stage == chunkEnd && string(unread) == "\r":
		return nil, ErrEmpty
	case b.stage == untilClose:
		r.start = r.end
		return unread, nil
	case b.stage == chunkSize:
		return nil, r.readChunkSize(unread)
	case b.stage == trailer:
		return nil, r.readTrailer()
	case b.stage == chunkEnd:
		if !bytes.HasPrefix(unread, []byte("\r\n")) {
			return nil, bad("a chunk does not end where its size says")
		}
		r.start, b.stage = r.start+2, chunkSize
		return nil, nil
	}
	piece := unread[:min(int64(len(unread)), b.left)]
	r.start, b.left = r.start+len(piece), b.left-int64(len(piece))
	if b.left > 0 {
		return piece, nil
	} else if b.stage == chunkData {
		b.stage = chunkEnd
		return piece, nil
	}
	b.stage = ended
	return piece, io.EOF
}

func (r *Reader) readChunkSize(unread []byte) error {
	const maxDigits = 16
	b, end := &r.body, bytes.IndexByte(unread, '\n')
	switch {
	case end > maxExtensions || end < 0 && len(unread) > maxExtensions:
		return bad("a chunk's first line is too long")
	case end < 0:
		return ErrEmpty
	case end == 0 || unread[end-1] != '\r':
		return errBareLineFeed
	}
	line := string(unread[:end-1])
	digits, extension, _ := strings.Cut(line, ";")
	if b.padded {
		digits = strings.TrimRight(digits, " \t")
	}
	size, err := strconv.ParseUint(digits, 16, 60)
	if err != nil || len(digits) > maxDigits || !all(extension, inValue) || strings.Count(extension, `"`)%2 == 1 {
		return bad("a chunk does not start with its size")
	}
	b.spare = min(b.spare+int64(size)-int64(len(line)-len(digits)), maxExtensions)
	if b.spare < 0 {
		return bad("the chunks have more extensions than data")
	}
	r.start, b.left, b.stage = r.start+end+1, int64(size), chunkData
	if size == 0 {
		b.stage = trailer
	}
	return nil
}

func (r *Reader) readTrailer() error {
	text, err := r.lines(MaxHead, false)
	lines := string(text)
	for err == nil && lines != "" {
		var f Field
		f, lines, err = nextField(lines)
		if len(r.Trailer) >= MaxFields {
			err = &Error{431, "there are too many trailers"}
		} else if MayTrail(f.Name) {
			r.Trailer = append(r.Trailer, f)
		}
	}
	if err == nil {
		r.body.stage = ended
	}
	return err
}
