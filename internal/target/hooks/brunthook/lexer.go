package brunthook

import "strings"

// lexer splits SQL into tokens, and gives "?" for each literal and placeholder. Where the end of a string or
// comment depends on a setting of the server, or on a dialect that is unknown, it omits the rest of the text.
type lexer struct {
	rest    string
	dialect dialect

	last, beforeLast string // tokens
	depth            int    // the nesting depth of parentheses
}

// next returns a token, and whether space or a comment came before it. The token is empty at the end.
func (l *lexer) next() (token string, spaced bool) {
	for token == "" && l.rest != "" {
		token = l.scan()
		spaced = spaced || token == ""
	}
	l.last, l.beforeLast = token, l.last
	return token, spaced
}

// scan consumes at least one byte. It returns "" for space or a comment.
func (l *lexer) scan() string {
	switch c := l.rest[0]; {
	case c <= ' ':
		l.take(1)
		return ""
	case l.atLineComment():
		return l.lineComment()
	case strings.HasPrefix(l.rest, "/*"):
		return l.blockComment()
	case c == '\'':
		return l.quoted(false)
	case c == '"':
		return l.doubleQuoted()
	case c == '`':
		return l.identifier()
	case l.atNumber():
		return l.number()
	case c == '?', c == '$' && isDigit(l.at(1)):
		l.take(1 + span(l.rest[1:], isDigit))
		return "?"
	case c == '$' && l.dialect != mySQL:
		return l.dollarQuoted()
	case isWordByte(c):
		return l.word()
	case c == '[' && l.dialect == anySQL && l.bracketsHoldLoneQuote():
		return l.omitRest()
	case c == '(':
		l.depth++
	case c == ')':
		l.depth--
	}
	return l.take(1)
}

func (l *lexer) take(n int) string {
	taken := l.rest[:n]
	l.rest = l.rest[n:]
	return taken
}

// at is zero beyond the end.
func (l *lexer) at(i int) byte {
	if i < len(l.rest) {
		return l.rest[i]
	}
	return 0
}

func (l *lexer) omitRest() string {
	l.rest = ""
	return omitted
}

func (l *lexer) atLineComment() bool {
	if l.rest[0] == '#' {
		return l.dialect != postgreSQL
	}
	return strings.HasPrefix(l.rest, "--") && (l.dialect != mySQL || l.at(2) <= ' ')
}

func (l *lexer) lineComment() string {
	isCertain := l.dialect != anySQL || l.rest[0] == '-' && l.at(2) <= ' '
	// Only PostgreSQL ends a comment at a carriage return.
	comment := l.take(span(l.rest, func(c byte) bool { return c != '\n' && (c != '\r' || l.dialect != postgreSQL) }))
	if !isCertain && mayOpenQuote(comment) {
		return l.omitRest()
	}
	return ""
}

func (l *lexer) blockComment() string {
	depth := 1
	for i := 2; i+1 < len(l.rest); i++ {
		switch pair := l.rest[i : i+2]; {
		case pair == "/*" && l.dialect == anySQL: // only some dialects nest them
			return l.omitRest()
		case pair == "/*" && l.dialect == postgreSQL:
			depth++
			i++
		case pair == "*/":
			depth--
			i++
		}
		if depth > 0 {
			continue
		}
		comment := l.take(i + 1)
		isCode := strings.HasPrefix(comment, "/*!") || strings.HasPrefix(comment, "/*M!") // to MySQL or MariaDB
		if isCode && mayOpenQuote(comment) {
			return l.omitRest()
		}
		return ""
	}
	l.rest = ""
	return ""
}

func mayOpenQuote(text string) bool {
	return strings.ContainsAny(text, `'"$`) || strings.Contains(text[1:], "/*")
}

// quoted consumes a string. Unless backslashes are known to escape, one before a quote has two readings.
func (l *lexer) quoted(backslashEscapes bool) string {
	quote := l.rest[0]
	for i := 1; i < len(l.rest); i++ {
		switch c := l.rest[i]; {
		case c == '\\' && l.at(i+1) == quote && !backslashEscapes:
			l.rest = ""
			return "? " + omitted
		case c == '\\', c == quote && l.at(i+1) == quote:
			i++
		case c == quote:
			l.take(i + 1)
			return "?"
		}
	}
	l.rest = ""
	return "?"
}

// doubleQuoted consumes what is a name to PostgreSQL, a string to MySQL, and either to SQLite.
func (l *lexer) doubleQuoted() string {
	if l.dialect == postgreSQL {
		return l.identifier()
	}
	whole := l.rest
	token := l.quoted(false)
	isName := l.dialect == anySQL && l.expectsTable() || l.last == "." || l.at(0) == '.'
	if text := whole[:len(whole)-len(l.rest)]; isName && isPlainName(strings.Trim(text, `"`)) {
		return text
	}
	return token
}

func (l *lexer) expectsTable() bool {
	if strings.EqualFold(l.last, "FROM") { // but not in TRIM(a FROM b), or IS DISTINCT FROM b
		return l.depth == 0 && !strings.EqualFold(l.beforeLast, "DISTINCT")
	}
	return isOneOf(l.last, "JOIN", "INTO", "UPDATE")
}

// bracketsHoldLoneQuote reports whether a name such as SQLite's [owner's] is next. Its quote would turn the strings
// that follow inside out.
func (l *lexer) bracketsHoldLoneQuote() bool {
	const maxNameBytes = 256
	name, _, _ := strings.Cut(l.rest[:min(len(l.rest), maxNameBytes)], "]")
	return strings.Count(name, "'")%2 == 1
}

// identifier consumes a quoted name.
func (l *lexer) identifier() string {
	end := strings.IndexByte(l.rest[1:], l.rest[0])
	if end < 0 {
		return l.omitRest()
	}
	name := l.take(end + 2)
	// The name of a role or a channel may be made from a user's, such as an email address.
	if strings.ContainsAny(name, "';@:") {
		return "?"
	}
	return name
}

func (l *lexer) dollarQuoted() string {
	size := 1 + span(l.rest[1:], func(c byte) bool { return isWordByte(c) && c != '$' })
	if l.at(size) != '$' {
		return l.take(size) // a named parameter
	}
	delimiter := l.take(size + 1)
	_, l.rest, _ = strings.Cut(l.rest, delimiter)
	return "?"
}

func (l *lexer) atNumber() bool {
	i := 0
	if l.rest[0] == '-' && l.expectsOperand() {
		i++
	}
	if l.at(i) == '.' {
		i++
	}
	return isDigit(l.at(i))
}

func (l *lexer) expectsOperand() bool {
	if len(l.last) == 1 {
		return strings.Contains("([,=<>+-*/", l.last)
	}
	return isOneOf(l.last, "SELECT", "AND", "OR", "BETWEEN", "WHEN", "THEN", "ELSE", "LIMIT")
}

func (l *lexer) number() string {
	size := 1
	for {
		c := l.at(size)
		isExponentSign := (c == '-' || c == '+') && l.rest[size-1]|0x20 == 'e' && isDigit(l.at(size+1))
		continues := isWordByte(c) && c != '$' || c == '.'
		if !continues && !isExponentSign {
			l.take(size)
			return "?"
		}
		size++
	}
}

func (l *lexer) word() string {
	word := l.take(span(l.rest, isWordByte))
	isBoolean := isOneOf(word, "TRUE", "FALSE")
	switch {
	case isBoolean && !isOneOf(l.last, "IS", "NOT"):
		return "?"
	case l.at(0) != '\'':
		return word
	case isOneOf(word, "E"):
		return l.quoted(l.dialect == postgreSQL)
	case isOneOf(word, "Q", "NQ"): // Oracle's, with a delimiter of the writer's choice
		return l.omitRest()
	case isOneOf(word, "N", "B", "X"), word[0] == '_': // the last is a character set
		return l.quoted(false)
	}
	return word
}

func isOneOf(word string, keywords ...string) bool {
	for _, keyword := range keywords {
		if len(word) == len(keyword) && strings.EqualFold(word, keyword) {
			return true
		}
	}
	return false
}

// span counts the bytes at the start of text that belong.
func span(text string, belongs func(byte) bool) int {
	n := 0
	for n < len(text) && belongs(text[n]) {
		n++
	}
	return n
}

func isPlainName(text string) bool { return span(text, isWordByte) == len(text) }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	isLetter := 'a' <= c|0x20 && c|0x20 <= 'z' || c >= 0x80
	return isLetter || isDigit(c) || c == '_' || c == '$'
}
