package brunthook

import (
	"bytes"
	"hash/maphash"
	"strings"
	"sync/atomic"
)

const (
	maxStatementBytes = 700
	// omitted ends a statement whose rest could not be read safely.
	omitted = "..."
)

// dialect decides how quotes and comments are read.
type dialect uint8

const (
	anySQL dialect = iota // SQLite, or unknown: whatever could be a literal is one
	postgreSQL
	mySQL
)

// cache holds normalized statements by the hash of their text, so it keeps no literal. Each hash has one
// slot, which the latest statement takes.
var cache [4096]atomic.Pointer[cached]

type cached struct {
	hash      uint64
	statement string
}

var cacheSeed = maphash.MakeSeed()

// normalize returns a statement without its literals and comments, and with its lists collapsed, so that
// all statements from one line of code are equal. It is empty if the text executes nothing.
func normalize(text string, d dialect) string {
	return lookUp(maphash.String(cacheSeed, text), d, func() string { return text })
}

func normalizeBytes(text []byte, d dialect) string {
	return lookUp(maphash.Bytes(cacheSeed, text), d, func() string { return string(text) })
}

func lookUp(hash uint64, d dialect, text func() string) string {
	hash += uint64(d)
	slot := &cache[hash%uint64(len(cache))]
	if entry := slot.Load(); entry != nil && entry.hash == hash {
		return entry.statement
	}
	statement := rewrite(text(), d)
	slot.Store(&cached{hash, statement})
	return statement
}

// addEach adds the statements of a normalized text, which are separated by semicolons.
func (b *batch) addEach(text string) {
	for text != "" {
		var statement string
		statement, text, _ = strings.Cut(text, ";")
		statement = strings.TrimSpace(statement)
		if statement != "" {
			b.add(statement)
		}
	}
}

// rewriter joins tokens into a normalized statement.
type rewriter struct {
	out    []byte
	groups []int // where each open bracket is in out
}

func rewrite(text string, d dialect) string { return rewriteWithin(text, d, maxStatementBytes) }

func rewriteWithin(text string, d dialect, maxBytes int) string {
	w := rewriter{out: make([]byte, 0, min(len(text), maxBytes))}
	l := lexer{rest: text, dialect: d}
	for l.rest != "" {
		if token, spaced := l.next(); token != "" {
			w.add(token, spaced)
		}
	}
	if len(w.groups) > 0 { // the text was cut short
		w.collapseValues(w.groups[len(w.groups)-1])
	}
	statement := cleanField(string(bytes.Trim(w.out, "; ")), maxBytes)
	return strings.Clone(statement) // so that the cache doesn't keep what was cut off
}

func (w *rewriter) add(token string, spaced bool) {
	switch token {
	case ",", ";":
		w.out = append(w.out, token...)
		return
	case ")", "]":
		w.closeGroup(token)
		return
	}
	if len(w.out) > 0 {
		last := w.out[len(w.out)-1]
		if last == ',' || spaced && last != '(' && last != '[' {
			w.out = append(w.out, ' ')
		}
	}
	if token == "(" || token == "[" {
		w.groups = append(w.groups, len(w.out))
	}
	w.out = append(w.out, token...)
}

func (w *rewriter) closeGroup(bracket string) {
	if len(w.groups) == 0 {
		w.out = append(w.out, bracket...)
		return
	}
	start := w.groups[len(w.groups)-1]
	w.groups = w.groups[:len(w.groups)-1]
	w.collapseValues(start)
	w.out = append(w.out, bracket...)
	// A row that repeats the one before it goes.
	before, followsComma := bytes.CutSuffix(w.out[:start], []byte(", "))
	if followsComma && bytes.HasSuffix(before, w.out[start:]) {
		w.out = before
	}
}

// collapseValues shortens what follows the bracket at start to "?", if it is a list of values alone.
func (w *rewriter) collapseValues(start int) {
	rest := w.out[start+1:]
	if len(rest) == 0 {
		return
	}
	for len(rest) > 0 {
		size := valueSize(rest)
		if size == 0 {
			return
		}
		rest = bytes.TrimLeft(rest[size:], ", ")
	}
	w.out = append(w.out[:start+1], '?')
}

// valueSize measures the value that text starts with, such as "?", "?::uuid" or "NULL". It is zero for none.
func valueSize(text []byte) int {
	size := 0
	for size < len(text) && (isWordByte(text[size]) || text[size] == '?' || text[size] == ':') {
		size++
	}
	value, _, _ := bytes.Cut(text[:size], []byte("::"))
	isValue := string(value) == "?" || bytes.EqualFold(value, []byte("NULL")) ||
		bytes.EqualFold(value, []byte("DEFAULT"))
	if isValue && (size == len(text) || text[size] == ',') {
		return size
	}
	return 0
}
