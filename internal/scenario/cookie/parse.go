package cookie

import (
	"strconv"
	"strings"
	"time"
)

const (
	// maxSize bounds a name and its value together, as browsers do.
	maxSize = 4096
	// maxAge is the longest that browsers keep a cookie.
	maxAge = 400 * 24 * time.Hour
)

// Cookie is what a Set-Cookie line says.
type Cookie struct {
	Name, Value  string
	Domain, Path string    // empty for those of the request
	Expires      time.Time // zero for never
	Secure       bool

	hostOnly bool
}

// Parse reads a Set-Cookie line. It reports false for one that a browser would ignore.
func Parse(line string, now time.Time) (c Cookie, ok bool) {
	pair, attributes, _ := strings.Cut(line, ";")
	name, value, hasName := strings.Cut(pair, "=")
	if !hasName {
		name, value = "", name
	}
	c.Name, c.Value = trim(name), trim(value)
	size := len(c.Name) + len(c.Value)
	if size == 0 || size > maxSize || strings.ContainsFunc(line, isControl) {
		return c, false
	}

	hasMaxAge := false
	for attribute := range strings.SplitSeq(attributes, ";") {
		name, value, _ := strings.Cut(attribute, "=")
		value = trim(value)
		switch strings.ToLower(trim(name)) {
		case "domain":
			c.Domain = strings.ToLower(strings.TrimPrefix(value, "."))
		case "path":
			c.Path = ""
			if strings.HasPrefix(value, "/") {
				c.Path = value
			}
		case "secure":
			c.Secure = true
		case "max-age":
			if seconds, err := strconv.ParseInt(value, 10, 64); err == nil {
				seconds = min(max(seconds, 0), int64(maxAge/time.Second))
				c.Expires, hasMaxAge = now.Add(time.Duration(seconds)*time.Second), true
			}
		case "expires":
			if at, ok := parseDate(value); ok && !hasMaxAge {
				c.Expires = at
			}
		}
	}
	return c, true
}

func trim(text string) string { return strings.Trim(text, " \t") }

func isControl(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }

// dateLayouts are what servers write after the day of the week, with spaces in place of hyphens.
var dateLayouts = []string{"2 Jan 2006 15:04:05", "2 Jan 06 15:04:05", "Jan 2 15:04:05 2006"}

func parseDate(text string) (time.Time, bool) {
	const dateWords = 4
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '-' || r == ',' })
	for start := 0; start <= 1 && start+dateWords <= len(words); start++ {
		date := strings.Join(words[start:start+dateWords], " ")
		for _, layout := range dateLayouts {
			if at, err := time.Parse(layout, date); err == nil {
				// The first moment of year 1 is the zero time, which would mean never.
				return at.Add(time.Nanosecond), true
			}
		}
	}
	return time.Time{}, false
}
