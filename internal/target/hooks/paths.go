package hooks

import (
	"regexp"
	"strings"
)

// unknownText stands for a part of a string that is only known at run time.
const unknownText = "%v"

const unnamedParameter = "{id}"

var (
	methodPrefix = regexp.MustCompile(`^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) +`)
	// origin matches what comes before the path in a URL, or in a format for one.
	origin = regexp.MustCompile(`^([a-z%]+://[^/]*|(%(\[\d+\])?[sv])+(:%[sdv])?)`)
	// parameterRule matches the regular expression in "{id:[0-9]{4}}".
	parameterRule = regexp.MustCompile(`\{(\w*):(?:[^{}]|\{[^{}]*\})*\}`)
	parameter     = regexp.MustCompile(`(?:^|[^\w])[:*](\w+)|\{(\w+)`)
	staticSegment = regexp.MustCompile(`^[\pL\pN_.~@$:+-]+$`)
	word          = regexp.MustCompile(`^[\pL_.$][\pL_.:-]*(\d{1,2}[\pL_.:-]*){0,2}$`)
)

// cutMethod splits a pattern such as "GET /orders".
func cutMethod(pattern string) (method, path string) {
	prefix := methodPrefix.FindString(pattern)
	return strings.TrimSpace(prefix), pattern[len(prefix):]
}

// routePath rewrites a router's pattern in brunthook's form: "/orders/:id/" becomes "/orders/{id}". The root
// is "". It returns false if the text is no pattern.
func routePath(pattern string) (string, bool) {
	const minTokenBytes = 16
	var path strings.Builder
	pattern = parameterRule.ReplaceAllString(pattern, "{$1}")
	segments := strings.FieldsFunc(pattern, func(r rune) bool { return r == '/' })
	for i, segment := range segments {
		isTail := strings.HasPrefix(segment, "*") || strings.HasSuffix(segment, "...}")
		switch {
		case segment == "{$}":
		case isTail && i == len(segments)-1:
			path.WriteString("/{" + parameterName(segment, "path") + "...}")
		case strings.HasPrefix(segment, ":"), strings.ContainsAny(segment, "{*%") && !strings.Contains(segment, " "):
			path.WriteString("/{" + parameterName(segment, "id") + "}")
		case staticSegment.MatchString(segment) && len(segment) >= minTokenBytes && !isWord(segment):
			path.WriteString("/" + unnamedParameter)
		case staticSegment.MatchString(segment):
			path.WriteString("/" + segment)
		default:
			return "", false
		}
	}
	return path.String(), true
}

func parameterName(segment, byDefault string) string {
	match := parameter.FindStringSubmatch(segment)
	if match == nil {
		return byDefault
	}
	return match[1] + match[2]
}

// urlPath is routePath for any string that may be a path, a URL or a format for one. Segments that are not
// plain words become parameters, since a URL in the source may hold an id or a token.
func urlPath(text string) (string, bool) {
	const maxTextBytes = 500
	if len(text) > maxTextBytes || !strings.Contains(text, "/") {
		return "", false
	}
	_, text = cutMethod(text)
	text, _, _ = strings.Cut(text, "?")
	text, _, _ = strings.Cut(text, "#")
	path, ok := routePath(origin.ReplaceAllString(text, ""))
	segments := strings.Split(path, "/")
	hasWord := false
	for i, segment := range segments {
		if segment == "" || segment[0] == '{' {
			continue
		}
		if isWord(segment) {
			hasWord = true
		} else {
			segments[i] = unnamedParameter
		}
	}
	return strings.Join(segments, "/"), ok && hasWord
}

// isWord reports whether a segment reads as a name, and not as an id or a token.
func isWord(segment string) bool {
	const maxBytes = 32
	isDotted := strings.Contains(segment, ".") // as the names of gRPC services are
	hasWordLength := isDotted || len(segment) <= maxBytes
	return word.MatchString(segment) && hasWordLength && !looksRandom(segment)
}

// looksRandom reports whether a long segment has more capitals than words in camel case have.
func looksRandom(segment string) bool {
	const minBytes = 8
	capitals := 0
	for _, c := range segment {
		if 'A' <= c && c <= 'Z' {
			capitals++
		}
	}
	return len(segment) >= minBytes && 3*capitals > len(segment)
}
