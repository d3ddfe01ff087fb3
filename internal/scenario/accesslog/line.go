// Package accesslog reads the access logs of nginx, Apache, Caddy and Envoy, as
// a stream, in the order in which their requests arrived.
package accesslog

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// Entry is one request.
type Entry struct {
	At      time.Time // when it arrived
	Method  string
	Target  string // the path and query; it starts with "/"
	Status  int    // zero if unknown
	Headers []http1.Field
	coarse  bool // At is in whole seconds
}

var (
	errNoRequest = errors.New("it has no request line that can be sent")
	errNoTime    = errors.New("it has no time in a known form")
	errUnknown   = errors.New("it is in none of the formats of nginx, Apache, Caddy or Envoy")
	// errNotAccess is a line of JSON about something else.
	errNotAccess = errors.New("it is not about a request")
)

func parseLine(line string) (e Entry, err error) {
	if strings.HasPrefix(line, "{") {
		e, err = parseJSON(line)
	} else {
		e, err = parseText(line)
	}
	switch {
	case err != nil:
		return e, err
	case !http1.IsToken(e.Method) || e.Method != strings.ToUpper(e.Method) || e.Method == "CONNECT" || !strings.HasPrefix(e.Target, "/"):
		return e, errNoRequest
	case e.Status == 101:
		return e, errors.New("it opened a WebSocket, whose messages a log does not have")
	case e.At.Year() < 1990 || e.At.Year() > 2200:
		return e, errNoTime
	}
	if e.Status < 100 || e.Status > 999 {
		e.Status = 0
	}
	e.Target = withoutRedacted(e.Target)
	e.Headers = slices.DeleteFunc(e.Headers, func(f http1.Field) bool {
		return f.Value == "" || f.Value == "-" || strings.Contains(f.Value, redacted) || !http1.IsFieldValue(f.Value)
	})
	if strings.Contains(e.Target, redacted) {
		return e, errNoRequest
	}
	return e, nil
}

// redacted is what Caddy logs in place of a secret.
const redacted = "REDACTED"

func withoutRedacted(target string) string {
	path, query, _ := strings.Cut(target, "?")
	if !strings.Contains(query, redacted) {
		return target
	}
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool { return strings.Contains(pair, redacted) })
	return strings.TrimSuffix(path+"?"+strings.Join(kept, "&"), "?")
}

// parseText reads the common and combined formats, with anything before and
// after, and Envoy's default one.
func parseText(line string) (e Entry, err error) {
	quote := strings.Index(line, ` "`)
	open := strings.LastIndexByte(line[:max(quote, 0)], '[')
	if open < 0 {
		return e, errUnknown
	}
	stamp, _, _ := strings.Cut(line[open+1:quote], "]")
	if e.At, e.coarse = parseTime(stamp); e.At.IsZero() {
		return e, errNoTime
	}
	request, rest := unquote(line[quote+2:])
	if err := e.setRequest(request); err != nil {
		return e, err
	}
	status, _, _ := strings.Cut(strings.TrimLeft(rest, " "), " ")
	e.Status, _ = strconv.Atoi(status)
	// The agent is the second quoted field, in Envoy's too.
	for i := range 2 {
		_, after, found := strings.Cut(rest, `"`)
		if !found {
			break
		}
		var value string
		if value, rest = unquote(after); i == 1 && open > 0 {
			e.Headers = []http1.Field{{Name: "User-Agent", Value: value}}
		}
	}
	// nginx logs a request when it ends.
	for _, label := range []string{" rt=", " request_time="} {
		if _, after, found := strings.Cut(rest, label); found {
			text, _, _ := strings.Cut(after, " ")
			took, _ := strconv.ParseFloat(strings.Trim(text, `"`), 64)
			e.startedBefore(took)
		}
	}
	return e, nil
}

func (e *Entry) setRequest(line string) error {
	method, rest, _ := strings.Cut(line, " ")
	version := strings.LastIndex(rest, " HTTP/")
	if version < 0 {
		return errNoRequest
	}
	e.Method, e.Target = method, rest[:version]
	return nil
}

func (e *Entry) startedBefore(seconds float64) {
	if e.coarse {
		seconds = math.Round(seconds)
	}
	if seconds > 0 && seconds < 24*3600 {
		e.At = e.At.Add(-time.Duration(seconds * float64(time.Second)))
	}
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
			i++
			if n, err := strconv.ParseUint(text[i+1:min(i+3, len(text))], 16, 8); text[i] == 'x' && err == nil && i+3 <= len(text) {
				c, i = byte(n), i+2
			} else if control := strings.IndexByte("bnrtv", text[i]); control >= 0 {
				c = "\b\n\r\t\v"[control]
			} else {
				c = text[i]
			}
		}
		plain = append(plain, c)
	}
	return "", ""
}

// parseTime returns the zero time for an unknown form.
func parseTime(text string) (at time.Time, coarse bool) {
	for _, layout := range []string{"02/Jan/2006:15:04:05 -0700", time.RFC3339, "2006/01/02 15:04:05"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, !strings.Contains(text, ".")
		}
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil || !(seconds > 0 && seconds < 1e19) {
		return time.Time{}, false
	}
	for coarse = seconds < 1e11 && !strings.Contains(text, "."); seconds >= 1e11; { // milliseconds or nanoseconds
		seconds /= 1000
	}
	return time.UnixMicro(int64(seconds * 1e6)), coarse
}

// parseJSON reads Caddy's keys, Istio's for Envoy, and nginx's variable names.
func parseJSON(text string) (e Entry, err error) {
	if !gjson.Valid(text) {
		return e, errUnknown
	}
	var took float64
	var stamp string
	for key, value := range gjson.Parse(text).ForEach {
		switch key.Str {
		case "request":
			if !value.IsObject() {
				e.setRequest(value.Str)
				break
			}
			e.Method, e.Target = value.Get("method").Str, value.Get("uri").Str
			for _, name := range []string{"User-Agent", "Accept", "Accept-Encoding", "Accept-Language"} {
				e.Headers = append(e.Headers, http1.Field{Name: name, Value: value.Get("headers." + name + ".0").Str})
			}
		case "method", "request_method":
			e.Method = value.Str
		case "path", "request_uri":
			e.Target = value.Str
		case "status", "response_code":
			e.Status = int(value.Int())
		case "user_agent", "http_user_agent":
			e.Headers = append(e.Headers, http1.Field{Name: "User-Agent", Value: value.Str})
		case "start_time":
			stamp, took = value.String(), math.Inf(-1) // it is the arrival already
		case "ts", "msec", "time_iso8601", "time_local", "time":
			if stamp == "" {
				stamp = strings.Trim(value.Raw, `"`)
			}
		case "duration", "request_time":
			if d, err := time.ParseDuration(value.Str); err == nil {
				took += d.Seconds()
			} else {
				took += value.Float()
			}
		}
	}
	if e.Method == "" && e.Target == "" {
		return e, errNotAccess
	}
	if e.At, e.coarse = parseTime(stamp); e.At.IsZero() {
		return e, errNoTime
	}
	e.startedBefore(took)
	return e, nil
}
