// Package sse reads server-sent events, as the HTML standard has them. It does no I/O.
package sse

import (
	"bytes"
	"errors"
)

// ErrTooLarge is an event beyond a Reader's Limit.
var ErrTooLarge = errors.New("an event is larger than the limit")

// Reader takes a stream in pieces of any size.
type Reader struct {
	Limit int // on an event's data

	line, data []byte // so far; each of the event's lines is ended by "\n"
	afterCR    bool
	begun      bool
}

// Feed gives handle the data of each event, for the length of the call, until it returns false.
func (r *Reader) Feed(piece []byte, handle func([]byte) bool) error {
	for len(piece) > 0 {
		if r.afterCR && piece[0] == '\n' {
			piece = piece[1:]
		}
		end := bytes.IndexAny(piece, "\r\n")
		r.afterCR = end >= 0 && piece[end] == '\r'
		if end < 0 {
			end = len(piece)
		}
		r.line = append(r.line, piece[:end]...)
		if len(r.line) > r.Limit+len("\ufeffdata: ") {
			return ErrTooLarge
		}
		if end == len(piece) {
			break
		}
		line := r.line
		piece, r.line = piece[end+1:], r.line[:0]
		if !r.begun {
			line, r.begun = bytes.TrimPrefix(line, []byte("\ufeff")), true
		}
		switch field, value, _ := bytes.Cut(line, []byte(":")); {
		case string(field) == "data":
			value = bytes.TrimPrefix(value, []byte(" "))
			if len(r.data)+len(value) > r.Limit {
				return ErrTooLarge
			}
			r.data = append(append(r.data, value...), '\n')
		case len(line) == 0 && len(r.data) > 0:
			event := r.data[:len(r.data)-1]
			r.data = r.data[:0]
			if !handle(event) {
				return nil
			}
		}
	}
	return nil
}
