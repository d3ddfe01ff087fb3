package methodfield

import (
	"bytes"
	"regexp"
	"strings"
)

const (
	// maxBoundary is the limit in RFC 2046. A longer boundary is recognized by its start.
	maxBoundary = 70
	// maxPending bounds what may follow the name _method in a part, before the part ends.
	maxPending = 1 << 10
	// headerWindow is more than the longest of methodNames and the longest of charsetShifts together.
	headerWindow = 32
)

var (
	boundaryParameter = regexp.MustCompile(`(?i)boundary[\s*0-9]*=`)
	plainParameter    = regexp.MustCompile(`;\s*(boundary)="?([^\s";,\\]+)`)

	// methodNames are how a part's header, as normalize leaves it, names the part _method. Rack goes by Content-ID
	// if there is no other name.
	methodNames = []string{";name=_method", ":name=_method", ";name=.method", ":name=.method", "content-id:_method"}
	// charsetShifts are the escape sequences of ISO-2022-JP, which Rack 3 removes from a name in that charset.
	charsetShifts = []string{"\x1b(b", "\x1b(j", "\x1b(i", "\x1b$b", "\x1b$@"}
)

// plainBoundary returns text that every server's idea of the boundary starts with. That is empty if they may disagree:
// PHP, for one, takes whatever follows the first = after the first "boundary".
func plainBoundary(contentType string) string {
	match := plainParameter.FindStringSubmatchIndex(contentType)
	if match == nil || len(boundaryParameter.FindAllString(contentType, 2)) > 1 {
		return ""
	}
	before := contentType[:match[2]]
	if strings.Contains(strings.ToLower(before), "boundary") {
		return ""
	}
	boundary := contentType[match[4]:match[5]]
	return boundary[:min(len(boundary), maxBoundary)]
}

// multipartScanner takes the delimiter, wherever it is in a line, for the start of a part's header. PHP ends that
// header at the first empty line, and Rack only at two CRLFs after the delimiter's line, so the scanner follows both.
// It reads a value only where the two agree on its start, and otherwise reports Any.
type multipartScanner struct {
	report    func(value string)
	delimiter []byte
	recent    []byte // ends with the latest bytes of the body

	inPHPHeader  bool
	inRackHeader bool
	lines        int    // lines that have ended since the delimiter
	header       []byte // ends with the latest bytes of the header, normalized

	named      bool // the part is _method, and has not been reported
	sinceNamed int  // in bytes
	value      []byte
}

func newMultipartScanner(boundary string, report func(string)) *multipartScanner {
	return &multipartScanner{report: report, delimiter: []byte("--" + boundary)}
}

func (m *multipartScanner) scan(piece []byte) {
	lastOfDelimiter := m.delimiter[len(m.delimiter)-1]
	for _, c := range piece {
		m.recent = slide(m.recent, c, len("--")+maxBoundary)
		if m.named {
			m.scanNamed(c)
		}
		if m.inPHPHeader || m.inRackHeader {
			m.scanHeader(c)
		}
		if c == lastOfDelimiter && bytes.HasSuffix(m.recent, m.delimiter) {
			m.beginPart()
		}
	}
}

// slide appends c to a window, of which at least the last size bytes are kept.
func slide(window []byte, c byte, size int) []byte {
	if len(window) >= 4*size {
		window = append(window[:0], window[len(window)-size:]...)
	}
	return append(window, c)
}

func (m *multipartScanner) beginPart() {
	if m.named {
		value, inValue := bytes.CutSuffix(m.value, m.delimiter)
		value = bytes.TrimSuffix(value, []byte("\n"))
		value = bytes.TrimSuffix(value, []byte("\r"))
		if !inValue {
			value = []byte(Any)
		}
		m.endField(string(value))
	}
	m.inPHPHeader = true
	m.inRackHeader = true
	m.lines = 0
}

func (m *multipartScanner) scanNamed(c byte) {
	if !m.inPHPHeader {
		m.value = append(m.value, c)
	}
	m.sinceNamed++
	if m.sinceNamed > maxPending {
		m.endField(Any)
	}
}

func (m *multipartScanner) scanHeader(c byte) {
	if endsName(c) && suffixAmong(m.header, methodNames) != "" {
		m.header = m.header[:0]
		m.named = true
		if !m.inPHPHeader {
			m.endField(Any)
		}
	}
	// PHP drops the rest of a line after a NUL, which can hide a name or end the header.
	if c == 0 && m.inPHPHeader {
		m.endField(Any)
	}
	m.normalize(c)
	if c == '\n' {
		m.endLine()
	}
}

// endsName reports whether a name may end before c. Anything else would make it a longer name.
func endsName(c byte) bool {
	isDigit := '0' <= c && c <= '9'
	return isNotLetter(rune(c)) && !isDigit && strings.IndexByte("_-.", c) < 0
}

// normalize adds c to header in lower case, unless it is something that a server may drop from a name or before one.
func (m *multipartScanner) normalize(c byte) {
	if strings.IndexByte(" \t\r\n\v\f\x00\\\"'[]", c) >= 0 {
		return
	}
	if c == '=' && bytes.HasSuffix(m.header, []byte("=")) { // PHP takes several for one.
		return
	}
	if 'A' <= c && c <= 'Z' {
		c += 'a' - 'A'
	}
	m.header = slide(m.header, c, headerWindow)
	m.header = m.header[:len(m.header)-len(suffixAmong(m.header, charsetShifts))]
}

func (m *multipartScanner) endLine() {
	m.lines++
	twoCRLFs := bytes.HasSuffix(m.recent, []byte("\r\n\r\n"))
	if suffixAmong(m.recent, []string{"\n\n", "\n\r\n"}) != "" {
		if m.named && !twoCRLFs {
			m.endField(Any)
		}
		m.inPHPHeader = false
	}
	if twoCRLFs && m.lines > 2 {
		m.inRackHeader = false
	}
}

// suffixAmong returns the first of the suffixes that text has, or "".
func suffixAmong(text []byte, suffixes []string) string {
	for _, suffix := range suffixes {
		if len(text) >= len(suffix) && string(text[len(text)-len(suffix):]) == suffix {
			return suffix
		}
	}
	return ""
}

func (m *multipartScanner) endField(value string) {
	m.report(value)
	m.named = false
	m.sinceNamed = 0
	m.value = m.value[:0]
}

func (m *multipartScanner) end() {
	if m.named {
		m.endField(Any)
	}
}

func (m *multipartScanner) pending() bool { return m.named }
