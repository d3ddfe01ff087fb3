package accesslog

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/brunt-dev/brunt/internal/input"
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

// Append writes it as a line, without the secrets in its target.
func (e *Entry) Append(b []byte) []byte {
	b = append(e.At.UTC().AppendFormat(append(b, `{"format":1,"start_time":"`...), time.RFC3339Nano), '"')
	b = appendText(b, "method", e.Method)
	b = appendText(b, "host", e.Host)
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
		for plain < len(text) && text[plain]-' ' < 0x7f-' ' && text[plain] != '"' && text[plain] != '\\' {
			plain++
		}
		if b, text = append(b, text[:plain]...), text[plain:]; text == "" {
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

const redacted = "REDACTED"

// appendTarget hides the values whose names suggest a secret, and whatever looks like a token.
func appendTarget(b []byte, target string) []byte {
	for dividers := "/;?"; target != ""; {
		end := strings.IndexAny(target, dividers)
		if end < 0 {
			end = len(target)
		}
		value := target[:end]
		if name, rest, named := strings.Cut(value, "="); named && !isToken(name) {
			if b, value = append(appendEscaped(b, name), '='), rest; input.IsSecretName(name) || nestsSecret(rest) {
				value = redacted
			}
		}
		if isToken(value) {
			value = redacted
		}
		if b, target = appendEscaped(b, value), target[end:]; target != "" {
			if b = append(b, target[0]); target[0] == '?' {
				dividers = "&"
			}
			target = target[1:]
		}
	}
	return b
}

// nestsSecret is true of a value, such as a URL to return to, that has a secret among pairs of its own.
func nestsSecret(value string) bool {
	if plain, err := url.QueryUnescape(value); err == nil {
		value = plain
	}
	return input.IsSecretName(value[:max(strings.LastIndexByte(value, '='), 0)])
}

// isToken is true of a JWT, and of a long run of letters and digits. UUIDs, 24-digit ids and slugs are shorter, or broken up.
func isToken(text string) bool {
	const shortest = 28
	if len(text) < shortest {
		return false
	}
	var run, digits, capitals int
	for _, c := range []byte(text) {
		switch run++; {
		case '0' <= c && c <= '9':
			digits++
		case 'A' <= c && c <= 'Z':
			capitals++
		case (c < 'a' || c > 'z') && c != '_':
			run, digits, capitals = 0, 0, 0
		}
		if run >= shortest && digits+capitals >= 3 && digits < run {
			return true
		}
	}
	return strings.Contains(text, "eyJ")
}
