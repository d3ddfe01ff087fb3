package template

import "unicode/utf8"

// Escape is a place that a value may go.
type Escape uint8

// The places.
const (
	Raw    Escape = iota
	URL           // all of one: only what a request line can't carry is escaped
	Path          // one segment
	Query         // one name or value, also of a form
	JSON          // the inside of a string
	Header        // control characters are percent-encoded
	places
)

// minimal returns the escaping that the place needs even for a raw value.
func (e Escape) minimal() Escape {
	switch e {
	case URL, Path, Query:
		return URL
	case Header:
		return Header
	}
	return Raw
}

var safe = func() (safe [places][256]bool) {
	for i := range 256 {
		c := byte(i)
		unreserved := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' ||
			c == '.' || c == '~'
		safe[Raw][c], safe[Path][c], safe[Query][c] = true, unreserved, unreserved
		safe[URL][c] = ' ' < c && c < 0x7f
		safe[JSON][c] = ' ' <= c && c < 0x7f && c != '"' && c != '\\'
		safe[Header][c] = ' ' <= c && c != 0x7f || c == '\t'
	}
	return safe
}()

func (e Escape) leaves(text []byte) bool {
	for _, c := range text {
		if !safe[e][c] {
			return false
		}
	}
	return e != Path || !isDots(text)
}

func (e Escape) append(dst, text []byte) []byte {
	const digits = "0123456789ABCDEF"
	dots := e == Path && isDots(text)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case safe[e][c] && !dots:
			dst = append(dst, c)
		case e != JSON:
			dst = append(dst, '%', digits[c>>4], digits[c&15])
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < utf8.RuneSelf:
			dst = append(dst, '\\', 'u', '0', '0', digits[c>>4], digits[c&15])
		default:
			r, size := utf8.DecodeRune(text[i:])
			dst, i = utf8.AppendRune(dst, r), i+size-1
		}
	}
	return dst
}
