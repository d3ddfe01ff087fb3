package router

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// appendHost leaves out any port and final dot, and lowers the case.
func appendHost(to []byte, host string) []byte {
	if colon := strings.LastIndexByte(host, ':'); colon >= 0 && !strings.HasSuffix(host, "]") {
		host = host[:colon]
	}
	for _, c := range []byte(strings.TrimSuffix(host, ".")) {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		to = append(to, c)
	}
	return to
}

func appendUnescaped(to []byte, text string) []byte {
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if escaped, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(escaped), i+2
			}
		}
		to = append(to, c)
	}
	return to
}

// IsPlain reports whether all servers find the same segments in a path, and none of them dots.
func IsPlain(path string) bool {
	for i := 1; i < len(path); i++ {
		switch c := path[i]; {
		case c == ';', c == '\\', (c == '.' || c == '/') && path[i-1] == '/':
			return false
		case c == '%' && i+2 < len(path):
			if escaped, _ := strconv.ParseUint(path[i+1:i+3], 16, 8); strings.IndexByte(`./\;`, byte(escaped)) >= 0 {
				return false
			}
		}
	}
	return true
}

// MaxReadings is the most that AppendReadings adds.
const MaxReadings = 8

// AppendReadings adds the paths that servers make of one, the loosest last. Some take escaped
// slashes and backslashes for dividers, some drop ;parameters, and some drop empty segments.
// It also reports whether any has a "." or ".." segment. It allocates only for a path that has % \ ; or //.
func AppendReadings(to []string, path string) (readings []string, dotted bool) {
	unescaped := path
	if strings.Contains(path, "%") {
		unescaped = strings.ReplaceAll(string(appendUnescaped(nil, path)), "%", "%25")
	}
	if IsPlain(path) {
		return append(to, unescaped), false
	}
	first := len(to)
	for _, divided := range [...]string{path, strings.ReplaceAll(unescaped, `\`, "/")} {
		for _, bare := range [...]string{divided, replace(parameters, divided, "")} {
			to = append(to, bare, replace(slashes, bare, "/"))
		}
	}
	for segment := range strings.SplitSeq(to[len(to)-1], "/") {
		dotted = dotted || segment == "." || segment == ".."
	}
	return to[:first+len(slices.Compact(to[first:]))], dotted
}

// Loosest is the last of a path's readings.
func Loosest(path string) string {
	readings, _ := AppendReadings(make([]string, 0, MaxReadings), path)
	return readings[len(readings)-1]
}

// replace spares the copy that regexp makes of a text with no match.
func replace(pattern *regexp.Regexp, text, with string) string {
	if start, _ := pattern.LiteralPrefix(); !strings.Contains(text, start) {
		return text
	}
	return pattern.ReplaceAllString(text, with)
}

var parameters, slashes = regexp.MustCompile(`;[^/]*`), regexp.MustCompile(`//+`)

// Prefix returns what Strip takes from a target.
func Prefix(target string, segments int) string {
	path, _, _ := strings.Cut(target, "?")
	end := 0
	for ; segments > 0 && end < len(path); segments-- {
		next := strings.IndexByte(path[end+1:], '/')
		if next < 0 {
			return path
		}
		end += 1 + next
	}
	return path[:end]
}

// Strip takes so many segments from the start of a target, and leaves the rest as it is.
func Strip(target string, segments int) string {
	for ; segments > 0 && strings.HasPrefix(target, "/"); segments-- {
		end := strings.IndexAny(target[1:], "/?")
		if end < 0 {
			return "/"
		}
		target = target[1+end:]
	}
	if strings.HasPrefix(target, "?") {
		return "/" + target
	}
	return target
}
