// Package methodfield finds the _method field, by which Rack, Symfony and Laravel let a POST stand for another method.
//
// A body is scanned piece by piece in constant memory. The standard library's parsers don't suit that: they hold a
// whole field or string, and they reject or skip malformed input that those frameworks accept. Where servers differ,
// the scanners report a field that any of them would find.
package methodfield

import (
	"slices"
	"strings"
)

// Any is reported for a field that is not plainly one method's name, since a server might trim or decode it to any.
const Any = "*"

// maxMethod is the length of the longest name that is reported as itself.
const maxMethod = 32

// format is the scanner of one kind of body.
type format interface {
	scan(piece []byte)
	// end takes the end of the body.
	end()
	// pending reports whether a _method field has begun whose value has not been reported.
	pending() bool
}

// Scanner reads one body. It is not safe for concurrent use.
type Scanner struct {
	formats []format
	found   []string
}

// NewScanner takes the values of a request's Content-Type headers. It returns nil if no server looks for the field in
// such a body.
func NewScanner(contentTypes []string) *Scanner {
	s := new(Scanner)
	joined := strings.Join(contentTypes, ", ")
	lower := strings.ToLower(joined)
	// Rack reads a body as a form if it has no type, or a multipart type with no boundary.
	isForm := len(contentTypes) == 0 || slices.ContainsFunc(contentTypes, lacksMediaType)
	if strings.Contains(lower, "multipart/") {
		boundary := plainBoundary(joined)
		s.formats = append(s.formats, newMultipartScanner(boundary, s.report))
		isForm = isForm || boundary == ""
	}
	if isForm || strings.Contains(lower, "x-www-form-urlencoded") {
		s.formats = append(s.formats, &formScanner{report: s.report})
	}
	// Laravel looks for these anywhere in the header, even in a parameter.
	if strings.Contains(lower, "/json") || strings.Contains(lower, "+json") {
		s.formats = append(s.formats, &jsonScanner{report: s.report})
	}
	if s.formats == nil {
		return nil
	}
	return s
}

func lacksMediaType(contentType string) bool {
	contentType = strings.TrimSpace(contentType)
	return contentType == "" || contentType[0] == ';' || contentType[0] == ','
}

// Scan takes the next piece of the body, and whether that is the last. It returns the methods that the piece completes,
// in upper case or as Any. The result is valid until the next call.
func (s *Scanner) Scan(piece []byte, last bool) []string {
	s.found = s.found[:0]
	for _, f := range s.formats {
		f.scan(piece)
		if last {
			f.end()
		}
	}
	return s.found
}

// Pending reports whether the body so far ends inside a _method field, which a server would act on if the body were cut
// off there. A field is pending for less than 2 KiB.
func (s *Scanner) Pending() bool { return slices.ContainsFunc(s.formats, format.pending) }

func (s *Scanner) report(value string) {
	switch {
	case value == "":
	case len(value) > maxMethod || strings.ContainsFunc(value, isNotLetter):
		s.found = append(s.found, Any)
	default:
		s.found = append(s.found, strings.ToUpper(value))
	}
}

func isNotLetter(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') }
