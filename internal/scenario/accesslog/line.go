// Package accesslog reads the access logs of web servers, proxies and load balancers.
//
// A log is read as a stream, so its size does not matter. Most servers write a line when a request ends, so the reader
// subtracts the duration where there is one, and sorts the entries by arrival within a bounded window. A line that
// can't be read is counted and skipped.
package accesslog

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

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
	errUnknown   = errors.New("it is in none of the formats that brunt reads; see docs/import.md")
	// errNotAccess is a line about something else, which is no mistake.
	errNotAccess = errors.New("it is not about a request")
)

// parser reads the lines of one log in turn. The zero value is ready.
type parser struct {
	// columns are the field names from the last #Fields line of a W3C log.
	columns []string
}

func (p *parser) parse(line string) (Entry, error) {
	e, err := p.parseAnyFormat(line)
	if err != nil {
		return e, err
	}
	e.Target = withoutOrigin(e.Target)
	isMethod := http1.IsToken(e.Method) && e.Method == strings.ToUpper(e.Method) && e.Method != "CONNECT" &&
		e.Method != "-"
	switch {
	case !isMethod || !strings.HasPrefix(e.Target, "/"):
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

func (p *parser) parseAnyFormat(line string) (Entry, error) {
	switch {
	case strings.HasPrefix(line, "{"):
		return parseJSON(line, "")
	case strings.HasPrefix(line, "#"):
		if names, isHeader := strings.CutPrefix(line, "#Fields:"); isHeader {
			p.columns = strings.Fields(names)
		}
		return Entry{}, errNotAccess
	case p.columns != nil:
		return parseColumns(line, p.columns)
	case cloudFrontStart.MatchString(line):
		return parseColumns(line, cloudFrontColumns)
	}
	return parseText(line)
}

var origin = regexp.MustCompile(`^(?i)(https?|wss?)://[^/?]*/?`)

// withoutOrigin leaves the path and query of a whole URL, since requests go only where the user says.
func withoutOrigin(target string) string {
	if strings.HasPrefix(target, "/") {
		return target
	}
	return origin.ReplaceAllLiteralString(target, "/")
}

// redacted is what Caddy logs in place of a secret.
const redacted = "REDACTED"

func withoutRedacted(target string) string {
	path, query, _ := strings.Cut(target, "?")
	if !strings.Contains(query, redacted) {
		return target
	}
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		return strings.Contains(pair, redacted)
	})
	return strings.TrimSuffix(path+"?"+strings.Join(kept, "&"), "?")
}

// setRequest takes a request line, and reports whether it is one.
func (e *Entry) setRequest(line string) bool {
	method, rest, _ := strings.Cut(line, " ")
	version := strings.LastIndex(rest, " HTTP/")
	if version >= 0 {
		e.Method, e.Target = method, rest[:version]
	}
	return version >= 0
}

// startedBefore is for a log that has the time at which a request ended.
func (e *Entry) startedBefore(seconds float64) {
	if e.coarse {
		seconds = math.Round(seconds)
	}
	if seconds > 0 && seconds < 24*3600 {
		e.At = e.At.Add(-time.Duration(seconds * float64(time.Second)))
	}
}

// timeLayouts may each have a fraction after the seconds. A time with no zone is taken for UTC.
var timeLayouts = []string{
	"02/Jan/2006:15:04:05 -0700", time.RFC3339, "02/Jan/2006:15:04:05", "2006/01/02 15:04:05", time.DateTime,
	"2006-01-02T15:04:05-0700", "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 -0700",
}

// parseTime returns the zero time for an unknown form.
func parseTime(text string) (at time.Time, coarse bool) {
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at, !strings.ContainsAny(text, ".,")
		}
	}
	// A count of seconds is below this, and one of smaller units is above.
	const maxSeconds = 1e11
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil || !(seconds > 0 && seconds < 1e19) {
		return time.Time{}, false
	}
	coarse = seconds < maxSeconds && !strings.Contains(text, ".")
	for seconds >= maxSeconds {
		seconds /= 1000
	}
	return time.UnixMicro(int64(seconds * 1e6)), coarse
}
