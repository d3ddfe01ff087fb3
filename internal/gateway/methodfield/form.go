package methodfield

import (
	"net/url"
	"strconv"
	"strings"
)

const (
	// escapeSize is the length of a percent escape.
	escapeSize = len("%5F")
	// maxFormName holds _method and one more character, all escaped, which is enough to tell it from other names.
	maxFormName = (len("_method") + 1) * escapeSize
	// ignoredBeforeName is what some server drops from the start of a name: PHP drops spaces, and Rack 2 brackets.
	ignoredBeforeName = " []"
)

// IsName reports whether some server reads the escaped name of a query or form field as _method. PHP takes a dot for an
// underscore and ends a name at a NUL, and several parsers take brackets for a list.
func IsName(escaped string) bool {
	if escaped == "" || strings.IndexByte("_.%+"+ignoredBeforeName, escaped[0]) < 0 {
		return false
	}
	name := strings.TrimLeft(unescapeName(escaped), ignoredBeforeName)
	if end := strings.IndexAny(name, "[]\x00"); end >= 0 {
		name = name[:end]
	}
	return strings.EqualFold(name, "_method") || strings.EqualFold(name, ".method")
}

// unescapeName keeps a malformed escape and decodes the rest, as PHP does. url.QueryUnescape would give up.
func unescapeName(escaped string) string {
	var name []byte
	for i := 0; i < len(escaped); i++ {
		c := escaped[i]
		if c == '+' {
			c = ' '
		} else if c == '%' && i+escapeSize <= len(escaped) {
			if code, err := strconv.ParseUint(escaped[i+1:i+escapeSize], 16, 8); err == nil {
				c = byte(code)
				i += escapeSize - 1
			}
		}
		name = append(name, c)
	}
	return string(name)
}

type formState int

const (
	inName formState = iota
	inMethodValue
	inOtherValue
)

// formScanner reads application/x-www-form-urlencoded. Like older servers, it also ends a field at a semicolon.
type formScanner struct {
	report func(value string)
	state  formState
	text   []byte // the start of the name, or the value of _method, still escaped
}

func (f *formScanner) scan(piece []byte) {
	for _, c := range piece {
		switch {
		case c == '&' || c == ';':
			f.end()
		case f.state == inName:
			f.scanName(c)
		case f.state == inMethodValue:
			f.scanValue(c)
		}
	}
}

func (f *formScanner) scanName(c byte) {
	if c == '=' {
		f.state = inOtherValue
		if IsName(string(f.text)) {
			f.state = inMethodValue
		}
		f.text = f.text[:0]
		return
	}
	if len(f.text) == maxFormName {
		return
	}
	f.text = append(f.text, c)
	// What servers ignore is dropped at once, so that no amount of it can push the name out of text.
	switch string(f.text) {
	case " ", "+", "%20", "[", "%5B", "%5b", "]", "%5D", "%5d":
		f.text = f.text[:0]
	}
}

func (f *formScanner) scanValue(c byte) {
	f.text = append(f.text, c)
	if len(f.text) > maxMethod*escapeSize {
		f.report(Any)
		f.state = inOtherValue
	}
}

// end ends a field.
func (f *formScanner) end() {
	if f.state == inMethodValue {
		value, err := url.QueryUnescape(string(f.text))
		if err != nil {
			value = Any
		}
		f.report(value)
	}
	f.state = inName
	f.text = f.text[:0]
}

func (f *formScanner) pending() bool { return f.state == inMethodValue }
