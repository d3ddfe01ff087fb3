package methodfield

import "encoding/json"

// maxJSONString holds the longest method with every character escaped, and its quotes.
const maxJSONString = maxMethod*len(`\u005f`) + len(`""`)

// jsonScanner finds the member _method of a top-level object. It follows strings and nesting, and validates nothing.
type jsonScanner struct {
	report   func(value string)
	depth    int
	inString bool
	escaped  bool   // the last byte was a backslash that begins an escape
	text     []byte // the start of the latest string at depth 1, with its quotes
	isValue  bool   // the next value, or the present one, belongs to the key _method
}

func (j *jsonScanner) scan(piece []byte) {
	for _, c := range piece {
		if j.inString {
			j.scanString(c)
		} else {
			j.scanStructure(c)
		}
	}
}

func (j *jsonScanner) scanStructure(c byte) {
	switch c {
	case '"':
		j.inString = true
		j.text = append(j.text[:0], c)
	case ':':
		j.isValue = j.depth == 1 && j.decoded() == "_method"
		j.text = j.text[:0]
	case ',':
		j.isValue = false
	case '{', '[':
		if j.isValue && c == '[' { // Express takes the first of a list.
			j.report(Any)
		}
		j.isValue = false
		j.depth++
	case '}', ']':
		j.isValue = false
		j.depth--
	}
}

func (j *jsonScanner) scanString(c byte) {
	j.inString = j.escaped || c != '"'
	j.escaped = !j.escaped && c == '\\'
	if j.depth == 1 && len(j.text) < maxJSONString {
		j.text = append(j.text, c)
	}
	if j.isValue && (!j.inString || len(j.text) == maxJSONString) {
		j.report(j.decoded())
		j.isValue = false
	}
}

// decoded returns the latest string, or Any if that is malformed or too long.
func (j *jsonScanner) decoded() string {
	var text string
	if json.Unmarshal(j.text, &text) != nil {
		return Any
	}
	return text
}

// end has nothing to report, because no server accepts JSON that ends inside a string.
func (j *jsonScanner) end() {}

// pending is false for the same reason.
func (j *jsonScanner) pending() bool { return false }
