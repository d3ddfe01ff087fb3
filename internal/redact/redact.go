// Package redact keeps secrets out of stored runs, reports and logs, for both programs.
//
// It finds a secret in three ways:
//
//   - By structure: the password of a URL, a data source name or an Oracle login, the value of a setting or flag whose
//     name suggests a secret, and what follows Bearer or Basic.
//   - By shape: a token of 20 or more characters that reads more like random text than like words.
//   - By value: a [Secrets] holds what the user passed in, and finds it again however it is escaped.
//
// Each way marks spans of the original text, and all spans are replaced together at the end. So one replacement can't
// break up a secret that another way would have found.
package redact

import (
	"cmp"
	"slices"
)

// Mark stands in the place of a secret.
const Mark = "REDACTED"

// span is the bytes of a text from start up to, but not including, end.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }

func compareStarts(a, b span) int { return cmp.Compare(a.start, b.start) }

// Text hides the secrets in free text, such as a log or an error, that their structure or shape gives away.
func Text(text string) string { return new(Secrets).Text(text) }

// hide replaces the spans of text with Mark.
func hide(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	return string(appendHidden(nil, text, spans))
}

// appendHidden appends text with one Mark for each group of spans that overlap or touch. It reorders spans.
func appendHidden(dst []byte, text string, spans []span) []byte {
	slices.SortFunc(spans, compareStarts)
	done := 0
	for _, s := range spans {
		if s.start >= s.end {
			continue
		}
		if s.start > done || done == 0 {
			dst = append(dst, text[done:s.start]...)
			dst = append(dst, Mark...)
		}
		done = max(done, s.end)
	}
	return append(dst, text[done:]...)
}

func isLower(c byte) bool        { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool        { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isLetter(c byte) bool       { return isLower(c) || isUpper(c) }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }
func isHex(c byte) bool          { return isDigit(c) || 'a' <= toLower(c) && toLower(c) <= 'f' }
func isNameByte(c byte) bool     { return isAlphanumeric(c) || c == '_' || c == '-' || c == '.' }

func toLower(c byte) byte {
	if isUpper(c) {
		return c + 'a' - 'A'
	}
	return c
}

// skip returns the index of the first byte from start on that fails the test, or the length of text.
func skip(text string, start int, test func(byte) bool) int {
	for start < len(text) && test(text[start]) {
		start++
	}
	return start
}

// skipBack returns the index at which the bytes before end begin to pass the test.
func skipBack(text string, end int, test func(byte) bool) int {
	for end > 0 && test(text[end-1]) {
		end--
	}
	return end
}

// all reports whether every byte of text passes the test.
func all(text string, test func(byte) bool) bool { return skip(text, 0, test) == len(text) }

// some reports whether any byte of text passes the test.
func some(text string, test func(byte) bool) bool {
	for i := range len(text) {
		if test(text[i]) {
			return true
		}
	}
	return false
}
