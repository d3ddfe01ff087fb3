package accesslog

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// textLine is a line of text, split at its quoted request line.
type textLine struct {
	Entry
	before, after string
}

// parseText reads the formats that have a quoted request line, and JSON that has a time before it.
func parseText(line string) (Entry, error) {
	if start := strings.Index(line, `{"`); start > 0 && strings.HasSuffix(line, "}") {
		// This is Caddy's console format, or a container's log.
		stamp, _, _ := strings.Cut(line[:start], "\t")
		if at, _ := parseTime(stamp); at.IsZero() {
			stamp, _, _ = strings.Cut(stamp, " ")
		}
		if e, err := parseJSON(line[start:], stamp); err != errUnknown && !strings.Contains(line[:start], " HTTP/") {
			return e, err
		}
	}
	l, found := splitAtRequest(line)
	switch {
	case !found && bracketedTime(line) != "":
		return l.Entry, errNoRequest
	case !found:
		return l.Entry, errUnknown
	case l.readLoadBalancer():
		return l.Entry, nil
	}
	l.At, l.coarse = parseTime(bracketedTime(line))
	if l.At.IsZero() {
		return l.Entry, errNoTime
	}
	l.after = strings.TrimLeft(l.after, " ")
	if !startsWithDigit(l.after) {
		l.readHAProxy()
	} else {
		l.readCombined()
	}
	return l.Entry, nil
}

func startsWithDigit(text string) bool { return text != "" && '0' <= text[0] && text[0] <= '9' }

// splitAtRequest finds the first quoted field that is a request line.
func splitAtRequest(line string) (l textLine, found bool) {
	for at := 0; ; {
		quote := strings.IndexByte(line[at:], '"')
		if quote < 0 {
			return l, false
		}
		at += quote + 1
		// A quote that closes a field is followed by a space.
		if at == len(line) || line[at] < 'A' || line[at] > 'Z' {
			continue
		}
		if request, rest := unquote(line[at:]); l.setRequest(request) {
			l.before, l.after = line[:at-1], rest
			return l, true
		}
	}
}

// bracketedTime returns the first field in brackets that is a time, or "".
func bracketedTime(line string) string {
	const longest = 40
	for {
		_, after, found := strings.Cut(line, "[")
		if !found {
			return ""
		}
		text, _, _ := strings.Cut(after[:min(len(after), longest)], "]")
		if at, _ := parseTime(text); at.Year() >= 1990 {
			return text
		}
		line = after
	}
}

// readCombined reads what follows the request in the common and combined formats, and in Envoy's and Traefik's.
func (l *textLine) readCombined() {
	status, _, _ := strings.Cut(l.after, " ")
	l.Status, _ = strconv.Atoi(status)
	// Envoy's line starts with its time, and has other fields where the agent would be.
	if isEnvoy := strings.HasPrefix(l.before, "["); !isEnvoy {
		l.takeAgent(2)
	}
	// nginx logs a request when it ends.
	for _, label := range []string{" rt=", " request_time="} {
		if _, after, found := strings.Cut(l.after, label); found {
			text, _, _ := strings.Cut(after, " ")
			took, _ := strconv.ParseFloat(strings.Trim(text, `"`), 64)
			l.startedBefore(took)
		}
	}
}

// takeAgent takes the nth quoted field after the request, if there is one.
func (l *textLine) takeAgent(nth int) {
	value, rest := "", l.after
	for range nth {
		_, after, found := strings.Cut(rest, `"`)
		if !found {
			return
		}
		value, rest = unquote(after)
	}
	l.Headers = []http1.Field{{Name: "User-Agent", Value: value}}
}

// haproxyStatus finds the status after the five timers.
var haproxyStatus = regexp.MustCompile(` (?:[-+]?\d+/){4}[-+]?\d+ (\d{3}) `)

// readHAProxy reads a line whose timestamp is the request's arrival time.
func (l *textLine) readHAProxy() {
	if m := haproxyStatus.FindStringSubmatch(l.before); m != nil {
		l.Status, _ = strconv.Atoi(m[1])
	}
}

// readLoadBalancer reports whether the line is one of AWS's Application or Classic Load Balancer, and reads it if so.
func (l *textLine) readLoadBalancer() bool {
	// These are the time, the balancer, the client, the target, three durations, two statuses and two sizes.
	const fieldCount, firstDuration, status = 11, 4, 7
	if strings.HasSuffix(l.before, "] ") {
		return false
	}
	fields := strings.Fields(l.before)
	if len(fields) < fieldCount {
		return false
	}
	hasType := len(fields) > fieldCount
	fields = fields[len(fields)-fieldCount:]
	at, err := time.Parse(time.RFC3339, fields[0])
	if err != nil {
		return false
	}
	l.At = at
	l.Status, _ = strconv.Atoi(fields[status])
	l.takeAgent(1)
	// An Application Load Balancer, whose lines start with a type, logs the time of the response.
	if hasType {
		var took float64
		for _, text := range fields[firstDuration:status] {
			seconds, _ := strconv.ParseFloat(text, 64)
			took += max(seconds, 0)
		}
		l.startedBefore(took)
	}
	return true
}

// unquote reads up to a closing quote, through nginx's \xHH and Apache's \" and \\.
func unquote(text string) (value, rest string) {
	if end := strings.IndexAny(text, `"\`); end >= 0 && text[end] == '"' {
		return text[:end], text[end+1:]
	}
	var plain []byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '"' {
			return string(plain), text[i+1:]
		}
		if c == '\\' && i+1 < len(text) {
			var length int
			c, length = unescape(text[i+1:])
			i += length
		}
		plain = append(plain, c)
	}
	return "", ""
}

// unescape reads what follows a backslash, and returns how much of text that was.
func unescape(text string) (c byte, length int) {
	if text[0] == 'x' && len(text) >= 3 {
		if n, err := strconv.ParseUint(text[1:3], 16, 8); err == nil {
			return byte(n), 3
		}
	}
	if control := strings.IndexByte("bnrtv", text[0]); control >= 0 {
		return "\b\n\r\t\v"[control], 1
	}
	return text[0], 1
}
