package accesslog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/brunt-dev/brunt/internal/redact"
)

// Entry is one request. An empty text is left out.
type Entry struct {
	At                               time.Time
	Took                             time.Duration
	Client, Protocol, Method, Host   string
	Target, UserAgent, ID            string
	Status                           int
	BytesIn, BytesOut                int64
	Route, Server, Degraded, Problem string
}

// Append writes it as a line, without the secrets in its host and target.
func (e *Entry) Append(b []byte) []byte {
	b = append(e.At.UTC().AppendFormat(append(b, `{"format":1,"start_time":"`...), time.RFC3339Nano), '"')
	b = appendText(b, "method", e.Method)
	// A request that was refused may have userinfo before its host.
	b = appendText(b, "host", e.Host[strings.LastIndexByte(e.Host, '@')+1:])
	b = append(appendTarget(append(b, `,"path":"`...), e.Target), '"')
	b = strconv.AppendInt(append(b, `,"status":`...), int64(e.Status), 10)
	b = strconv.AppendInt(append(b, `,"duration_us":`...), e.Took.Microseconds(), 10)
	b = strconv.AppendInt(append(b, `,"bytes_in":`...), e.BytesIn, 10)
	b = strconv.AppendInt(append(b, `,"bytes_out":`...), e.BytesOut, 10)
	b = appendText(b, "client", e.Client)
	b = appendText(b, "protocol", e.Protocol)
	b = appendText(b, "user_agent", e.UserAgent)
	b = appendText(b, "request_id", e.ID)
	b = appendText(b, "route", e.Route)
	b = appendText(b, "server", e.Server)
	b = appendText(b, "degraded", e.Degraded)
	b = appendText(b, "problem", e.Problem)
	return append(b, "}\n"...)
}

// appendTarget appends a path and query without its secrets, escaped for JSON.
func appendTarget(b []byte, target string) []byte {
	start := len(b)
	b = redact.AppendLoggedTarget(b, target)
	if slices.ContainsFunc(b[start:], needsEscape) {
		return appendEscaped(b[:start], string(b[start:]))
	}
	return b
}

func needsEscape(c byte) bool { return c < ' ' || c > '~' || c == '"' || c == '\\' }

func appendText(b []byte, name, value string) []byte {
	if value == "" {
		return b
	}
	return append(appendEscaped(append(append(append(b, `,"`...), name...), `":"`...), value), '"')
}

// appendEscaped leaves only printable ASCII, so that a line is safe in a terminal too.
func appendEscaped(b []byte, text string) []byte {
	for text != "" {
		plain := 0
		for plain < len(text) && !needsEscape(text[plain]) {
			plain++
		}
		b, text = append(b, text[:plain]...), text[plain:]
		if text == "" {
			break
		}
		r, size := utf8.DecodeRuneInString(text)
		for _, unit := range utf16.AppendRune(nil, r) {
			b = fmt.Appendf(b, `\u%04x`, unit)
		}
		text = text[size:]
	}
	return b
}
