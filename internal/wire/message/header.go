// Package message reads and writes HTTP/1.1 for a proxy (RFC 9112).
//
// It refuses whatever two readers might frame differently, and nothing that it reads is written as it came: heads and
// chunks are always made anew. A head is copied once, into a string of which its fields are slices, so they stay valid
// in logs, shadows and the cache.
package message

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// Field is one header.
type Field = http1.Field

// Header is fields in their order and letter case. Its methods ignore the case of names.
type Header []Field

// Equal ignores the case of ASCII letters, and of no others: strings.EqualFold takes the kelvin sign for a k.
func Equal(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) {
		if lower[a[i]] != lower[b[i]] {
			return false
		}
	}
	return true
}

// HasPrefix is strings.HasPrefix, but ignores case as Equal does.
func HasPrefix(s, prefix string) bool { return len(s) >= len(prefix) && Equal(s[:len(prefix)], prefix) }

var lower = func() (table [256]byte) {
	for i := range table {
		table[i] = byte(i)
		if 'A' <= i && i <= 'Z' {
			table[i] += 'a' - 'A'
		}
	}
	return table
}()

// Get is the first value of that name, or "".
func (h Header) Get(name string) string {
	for i := range h {
		if Equal(h[i].Name, name) {
			return h[i].Value
		}
	}
	return ""
}

// Values yields each value of that name.
func (h Header) Values(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range h {
			if Equal(h[i].Name, name) && !yield(h[i].Value) {
				return
			}
		}
	}
}

// Items yields the members of a comma-separated list, over every field of that name.
func (h Header) Items(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for value := range h.Values(name) {
			for item := range items(value) {
				if !yield(item) {
					return
				}
			}
		}
	}
}

func items(list string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for item := range strings.SplitSeq(list, ",") {
			item = Trim(item)
			if item != "" && !yield(item) {
				return
			}
		}
	}
}

// Clone returns a copy that shares no memory with h, not even that of its strings.
func (h Header) Clone() Header {
	clone := make(Header, len(h))
	for i, f := range h {
		clone[i] = Field{Name: strings.Clone(f.Name), Value: strings.Clone(f.Value)}
	}
	return clone
}

// Add appends a field, which the caller has checked.
func (h *Header) Add(name, value string) { *h = append(*h, Field{Name: name, Value: value}) }

// Remove drops every field of that name.
func (h *Header) Remove(name string) {
	*h = slices.DeleteFunc(*h, func(f Field) bool { return Equal(f.Name, name) })
}

// Set is Remove, then Add.
func (h *Header) Set(name, value string) {
	h.Remove(name)
	h.Add(name, value)
}

// Trim takes the spaces and tabs off both ends of a value.
func Trim(s string) string {
	for s != "" && (s[0] == ' ' || s[0] == '\t') {
		s = s[1:]
	}
	for s != "" && (s[len(s)-1] == ' ' || s[len(s)-1] == '\t') {
		s = s[:len(s)-1]
	}
	return s
}

// A byte's classes say where it may stand.
const (
	inToken = 1 << iota
	inValue
	inTarget
	inHost
	inHex
)

var classes = func() (table [256]uint8) {
	for i := range table {
		c := string([]byte{byte(i)})
		for class, belongs := range map[uint8]bool{
			inToken:  http1.IsToken(c),
			inValue:  http1.IsFieldValue(c),
			inTarget: i > ' ' && i != 0x7f && i != '#',
			inHex:    strings.Contains("0123456789abcdefABCDEF", c),
			inHost:   strings.Contains("abcdefghijklmnopqrstuvwxyz0123456789-._~", strings.ToLower(c)),
		} {
			if belongs {
				table[i] |= class
			}
		}
	}
	return table
}()

func all(s string, class uint8) bool { return span(s, class) == len(s) }

// cut is strings.Cut, but quicker for a separator that comes soon.
func cut(s string, separator byte) (before, after string) {
	for i := range len(s) {
		if s[i] == separator {
			return s[:i], s[i+1:]
		}
	}
	return s, ""
}

// span is how many bytes at the start of s are of a class.
func span(s string, class uint8) int {
	for i := range len(s) {
		if classes[s[i]]&class == 0 {
			return i
		}
	}
	return len(s)
}

// nextField reads the first of some lines, each of which ends with CR LF.
func nextField(lines string) (f Field, rest string, err error) {
	colon := span(lines, inToken)
	if colon == 0 || lines[colon] != ':' {
		return f, "", bad("a header is folded, or its name is not a token followed by a colon")
	}
	value, rest, err := nextLine(lines[colon+1:])
	return Field{Name: lines[:colon], Value: Trim(value)}, rest, err
}

// nextLine takes the same.
func nextLine(lines string) (line, rest string, err error) {
	end := valueLength(lines)
	if !strings.HasPrefix(lines[end:], "\r\n") {
		return "", "", bad("a line has a control character")
	}
	return lines[:end], lines[end+2:], nil
}

// IsValue reports whether a field may have that value.
func IsValue(text string) bool { return valueLength(text) == len(text) }

// valueLength is how many bytes at the start of a text may be in a field's value.
func valueLength(text string) int {
	end := 0
	// Eight bytes are taken at a time, while none is a control character.
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; end+8 <= len(text); end += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[end : end+8]))
		deletes := word ^ 0x7f*ones
		if ((word-' '*ones)&^word|(deletes-ones)&^deletes)&highs != 0 {
			break
		}
	}
	return end + span(text[end:], inValue)
}
