package http1

import "bytes"

const (
	versionPrefix = "HTTP/1."
	errNotHTTP    = SyntaxError("the response does not start with an HTTP/1 status line")
)

// framing is what a message's head says about where it ends and what follows.
type framing struct {
	length    int64
	hasLength bool
	encoded   bool // Transfer-Encoding is present
	chunked   bool // the last transfer coding is chunked
	http10    bool
	keepAlive bool
	close     bool
	degraded  bool
	lastField fieldKind // for a folded line, which continues it
}

type fieldKind uint8

const (
	otherField fieldKind = iota
	lengthField
	encodingField
	connectionField
)

func (f *framing) reusable() bool {
	ambiguous := f.encoded && (f.hasLength || f.http10)
	return !f.close && !ambiguous && (!f.http10 || f.keepAlive)
}

func parseStatusLine(line []byte) (status int, f framing, err error) {
	const codeAt, codeEnd = len("HTTP/1.1 "), len("HTTP/1.1 200")
	if len(line) < codeEnd || string(line[:len(versionPrefix)]) != versionPrefix || !isDigit(line[codeAt-2]) ||
		line[codeAt-1] != ' ' {
		return 0, f, errNotHTTP
	}
	code, ok := ParseDecimal(line[codeAt:codeEnd])
	if !ok || code < 100 || len(line) > codeEnd && line[codeEnd] != ' ' {
		return 0, f, SyntaxError("the status code is not a number from 100 to 999")
	}
	return int(code), framing{http10: line[codeAt-2] == '0'}, nil
}

// field takes in one non-empty header line.
func (f *framing) field(line []byte) error {
	if isSpace(line[0]) {
		return f.value(line)
	}
	colon := bytes.IndexByte(line, ':')
	if colon <= 0 {
		return SyntaxError("a header line has no name and colon")
	}
	switch name := trimSpace(line[:colon]); {
	case equalFold(name, "content-length"):
		f.lastField = lengthField
	case equalFold(name, "transfer-encoding"):
		f.lastField, f.encoded = encodingField, true
	case equalFold(name, "connection"):
		f.lastField = connectionField
	default:
		f.lastField, f.degraded = otherField, f.degraded || equalFold(name, "brunt-degraded")
		return nil
	}
	return f.value(line[colon+1:])
}

// value takes in the comma-separated value of the field last named.
func (f *framing) value(list []byte) error {
	for more := f.lastField != otherField; more; {
		var item []byte
		item, list, more = bytes.Cut(list, []byte(","))
		item = trimSpace(item)
		switch f.lastField {
		case lengthField:
			n, ok := ParseDecimal(item)
			if !ok {
				return SyntaxError("Content-Length is not a number")
			}
			if f.hasLength && n != f.length {
				return SyntaxError("the response has two different Content-Length values")
			}
			f.length, f.hasLength = n, true
		case encodingField:
			if len(item) > 0 {
				f.chunked = equalFold(item, "chunked")
			}
		case connectionField:
			f.close = f.close || equalFold(item, "close")
			f.keepAlive = f.keepAlive || equalFold(item, "keep-alive")
		}
	}
	return nil
}

func parseChunkSize(line []byte) (int64, error) {
	const errSize = SyntaxError("a chunk's size is not a hexadecimal number")
	digits, _, _ := bytes.Cut(line, []byte(";"))
	digits = trimSpace(digits)
	if len(digits) == 0 {
		return 0, errSize
	}
	var size int64
	for _, c := range digits {
		switch lower := c | 0x20; {
		case size >= 1<<58:
			return 0, errSize
		case isDigit(c):
			size = size<<4 | int64(c-'0')
		case 'a' <= lower && lower <= 'f':
			size = size<<4 | int64(lower-'a'+10)
		default:
			return 0, errSize
		}
	}
	return size, nil
}

// ParseDecimal takes digits alone, and none that could overflow.
func ParseDecimal[T string | []byte](digits T) (n int64, ok bool) {
	for i := range len(digits) {
		c := digits[i]
		if !isDigit(c) || n >= 1<<58 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return n, len(digits) > 0
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isSpace(c byte) bool { return c == ' ' || c == '\t' }

func trimSpace(b []byte) []byte {
	for len(b) > 0 && isSpace(b[0]) {
		b = b[1:]
	}
	for len(b) > 0 && isSpace(b[len(b)-1]) {
		b = b[:len(b)-1]
	}
	return b
}

// equalFold compares in ASCII only; bytes.EqualFold would let "K" (U+212A) be "k".
func equalFold(b []byte, lower string) bool {
	if len(b) != len(lower) {
		return false
	}
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		if c != lower[i] {
			return false
		}
	}
	return true
}
