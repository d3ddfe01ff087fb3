package rpc

import (
	"bytes"
	"unicode/utf8"
)

// jsonScanner reads the plain tokens of JSON. Each method passes over white space first. Once a token has been
// declined, the position means nothing.
type jsonScanner struct {
	rest []byte
}

func (s *jsonScanner) skipSpace() {
	for len(s.rest) > 0 && isSpace(s.rest[0]) {
		s.rest = s.rest[1:]
	}
}

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\t' || b == '\r' }

func (s *jsonScanner) isAtEnd() bool {
	s.skipSpace()
	return len(s.rest) == 0
}

// skip takes a punctuation mark, if that is next.
func (s *jsonScanner) skip(mark byte) bool {
	if s.isAtEnd() || s.rest[0] != mark {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// skipWord takes a literal, if that is next.
func (s *jsonScanner) skipWord(word string) (found bool) {
	s.skipSpace()
	s.rest, found = bytes.CutPrefix(s.rest, []byte(word))
	return found
}

// plainString takes a string that has no escapes, and returns it without its quotes.
func (s *jsonScanner) plainString() (text []byte, ok bool) {
	if !s.skip('"') {
		return nil, false
	}
	for i, b := range s.rest {
		if b == '"' {
			text, s.rest = s.rest[:i], s.rest[i+1:]
			return text, utf8.Valid(text)
		}
		if b == '\\' || b < ' ' {
			break
		}
	}
	return nil, false
}

// plainNumber takes a decimal number that has no exponent. It may be in quotes, as protobuf's JSON allows.
func (s *jsonScanner) plainNumber() (text []byte, ok bool) {
	isQuoted := s.skip('"')
	unsigned := bytes.TrimPrefix(s.rest, []byte("-"))
	digits := countDigits(unsigned)
	if digits == 0 || digits > 1 && unsigned[0] == '0' {
		return nil, false
	}
	rest := unsigned[digits:]
	if fraction, hasPoint := bytes.CutPrefix(rest, []byte(".")); hasPoint {
		digits = countDigits(fraction)
		if digits == 0 {
			return nil, false
		}
		rest = fraction[digits:]
	}
	text, s.rest = s.rest[:len(s.rest)-len(rest)], rest
	if !isQuoted {
		return text, true
	}
	s.rest, ok = bytes.CutPrefix(s.rest, []byte(`"`))
	return text, ok
}

func countDigits(text []byte) int {
	for i, b := range text {
		if b < '0' || b > '9' {
			return i
		}
	}
	return len(text)
}
