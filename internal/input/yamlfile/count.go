package yamlfile

import (
	"bytes"
	"fmt"
	"strings"
)

// MaxValues bounds the keys, values and list items that a file has written out.
// The parser takes about a kilobyte for each.
const MaxValues = 500_000

// CheckSize fails, with an error that starts with a line's number, if text has
// more values than most. It builds nothing, and leaves mistakes to the parser.
func CheckSize(text []byte, most int) error {
	for _, lineBreak := range []string{"\r\n", "\r", "\u0085", "\u2028", "\u2029"} {
		if bytes.Contains(text, []byte(lineBreak)) {
			text = bytes.ReplaceAll(text, []byte(lineBreak), []byte("\n"))
		}
	}
	c := counter{text: bytes.TrimPrefix(text, []byte("\ufeff")), indents: []int{-1}, key: -1}
	// The parser may queue any number of tokens before it finds that they make no value.
	const tokensEach = 2
	for tokens := 1; c.skipBlanks(); tokens++ {
		if c.token(); c.values > most || tokens/tokensEach > most {
			line := 1 + bytes.Count(bytes.TrimRight(c.text[:c.at], " \n"), []byte("\n"))
			return fmt.Errorf("%d: the file has more than the limit of %d keys and values", line, most)
		}
	}
	return nil
}

// counter knows just enough of YAML to tell punctuation from the inside of a string.
type counter struct {
	text     []byte
	at, line int    // offsets; line is of the start of at's
	values   int    // beneath the root
	indents  []int  // the columns of the open block lists and mappings
	brackets []byte // that are open
	last     byte   // the last token, if it was punctuation
	key      int    // the column of what a colon would make a key, or -1
}

// peek takes the end for a line's.
func (c *counter) peek(ahead int) byte {
	if c.at+ahead >= len(c.text) {
		return '\n'
	}
	return c.text[c.at+ahead]
}

func isBlank(b byte) bool            { return b == ' ' || b == '\t' || b == '\n' }
func isAny(b byte, of string) bool   { return strings.IndexByte(of, b) >= 0 }
func (c *counter) inFlow() bool      { return len(c.brackets) > 0 }
func (c *counter) inBraces() bool    { return c.inFlow() && c.brackets[len(c.brackets)-1] == '{' }
func (c *counter) column() int       { return c.at - c.line }
func (c *counter) parentColumn() int { return c.indents[len(c.indents)-1] }

func (c *counter) step() {
	if c.at == len(c.text) {
		return
	}
	if c.at++; c.text[c.at-1] == '\n' {
		if c.line = c.at; !c.inFlow() {
			c.key = -1
		}
	}
}

// skipBlanks reports whether anything follows them.
func (c *counter) skipBlanks() bool {
	for c.at < len(c.text) && isBlank(c.peek(0)) {
		c.step()
	}
	return c.at < len(c.text)
}

func (c *counter) skipLine() {
	for c.peek(0) != '\n' {
		c.at++
	}
}

func (c *counter) atDocumentMark() bool {
	b := c.peek(0)
	return c.column() == 0 && isAny(b, "-.") && c.peek(1) == b && c.peek(2) == b && isBlank(c.peek(3))
}

// token passes one. It counts the places for values, since a value may be left out.
func (c *counter) token() {
	b := c.peek(0)
	if b == '#' {
		c.skipLine()
		return
	}
	for !c.inFlow() && c.parentColumn() > c.column() {
		c.indents = c.indents[:len(c.indents)-1]
	}
	last := c.last
	if isAny(last, "[{,") && !isAny(b, "]}") {
		if c.values++; c.inBraces() {
			c.values++
		}
	}
	if c.last = 0; c.key < 0 {
		c.key = c.column()
	}
	switch {
	case c.atDocumentMark():
		c.at, c.values, c.indents, c.key = c.at+3, c.values+1, c.indents[:1], -1
	case isAny(b, "-?:") && isBlank(c.peek(1)), b == ':' && c.inFlow() && (!isAny(last, "[{,?:") || c.atWordEnd(true)):
		c.indicator(b)
	case isAny(b, "[{"):
		c.at, c.brackets, c.last = c.at+1, append(c.brackets, b), b
	case isAny(b, "]}"):
		c.at, c.brackets = c.at+1, c.brackets[:max(len(c.brackets)-1, 0)]
	case b == ',':
		c.at, c.last = c.at+1, b
	case b == '!':
		for verbatim := c.peek(1) == '<'; !isBlank(c.peek(0)) && (verbatim || !isAny(c.peek(0), ",[]{}")); c.at++ {
			verbatim = verbatim && c.peek(0) != '>'
		}
	case isAny(b, "&*"):
		for c.at++; !isBlank(c.peek(0)) && !c.atWordEnd(true); c.at++ {
		}
	case isAny(b, `"'`):
		c.quoted(b)
	case isAny(b, "|>") && !c.inFlow():
		c.block()
	default:
		c.plain()
	}
}

func (c *counter) indicator(b byte) {
	if b == '-' {
		c.values++
	} else if !c.inBraces() {
		c.values += 2
	}
	if c.at, c.last = c.at+1, b; !c.inFlow() {
		if c.key > c.parentColumn() {
			c.indents = append(c.indents, c.key)
		}
		c.key = -1
	}
}

func (c *counter) quoted(quote byte) {
	for c.step(); c.at < len(c.text); c.step() {
		if b := c.peek(0); b == '\\' && quote == '"' || b == '\'' && quote == b && c.peek(1) == b {
			c.step()
		} else if b == quote {
			break
		}
	}
	c.step()
}

func (c *counter) block() {
	indent := 0
	for c.at++; isAny(c.peek(0), "+-123456789"); c.at++ {
		if b := c.peek(0); !isAny(b, "+-") {
			indent = max(c.parentColumn(), 0) + int(b-'0')
		}
	}
	for c.skipLine(); c.at < len(c.text); c.skipLine() {
		for c.step(); c.peek(0) == ' '; c.at++ {
		}
		if c.peek(0) == '\n' {
			continue
		}
		if indent == 0 {
			indent = max(c.column(), c.parentColumn()+1, 1)
		}
		if c.column() < indent {
			return
		}
	}
}

// atWordEnd reports whether punctuation comes next, which may be that of a flow.
func (c *counter) atWordEnd(ofFlow bool) bool {
	if c.peek(0) == ':' {
		return isBlank(c.peek(1)) || ofFlow && isAny(c.peek(1), ",]}")
	}
	return ofFlow && isAny(c.peek(0), ",[]{}")
}

func (c *counter) plain() {
	for c.at++; ; c.at++ {
		if isBlank(c.peek(0)) && (!c.skipBlanks() || c.peek(0) == '#' || c.atDocumentMark() || !c.inFlow() && c.column() <= c.parentColumn()) {
			return
		}
		if c.atWordEnd(c.inFlow()) {
			return
		}
	}
}
