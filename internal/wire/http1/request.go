package http1

import (
	"fmt"
	"slices"
	"strings"
)

// Field is one header, with its name in the letter case that will be sent.
type Field struct{ Name, Value string }

// IsToken reports whether s may be a method or a header name.
func IsToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r <= ' ' || r >= 0x7f || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

// IsFieldValue reports whether s may be a header's value.
func IsFieldValue(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f })
}

// AppendRequest appends a request to dst. The caller has checked the method
// and fields, and the fields include those that frame the body, which is
// chunk-encoded if chunked is set.
func AppendRequest(dst []byte, method, target string, fields []Field, body []byte, chunked bool) []byte {
	dst = fmt.Appendf(dst, "%s %s HTTP/1.1\r\n", method, target)
	for _, f := range fields {
		dst = fmt.Appendf(dst, "%s: %s\r\n", f.Name, f.Value)
	}
	dst = append(dst, "\r\n"...)
	if !chunked {
		return append(dst, body...)
	}
	if len(body) > 0 {
		dst = slices.Grow(fmt.Appendf(dst, "%x\r\n", len(body)), len(body)+len("\r\n0\r\n\r\n"))
		dst = append(append(dst, body...), "\r\n"...)
	}
	return append(dst, "0\r\n\r\n"...)
}
