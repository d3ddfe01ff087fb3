package importer

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// pair is a header or a field.
type pair struct{ name, value string }

// multipartPart is one of a multipart body.
type multipartPart struct {
	name string
	// The content is the file at path if that is not empty, and otherwise text, which may be any bytes.
	path, text  string
	fileName    *string // nil for a plain field
	contentType string
}

// save is a variable that a step takes from its response.
type save struct {
	name string
	from []pair // the keys of a scenario's save
}

// call is one request. Its texts are plain, but for what marked has made.
type call struct {
	name, method, url string
	headers           []pair
	user              string // "user:password", for Basic authentication

	// It has at most one kind of body.
	body  *string
	form  []pair
	parts []multipartPart
	file  string

	follow bool
	// http2 says that it must use HTTP/2, and prefersHTTP2 that it does so if it has TLS.
	http2, prefersHTTP2 bool
	status              int // the status that the call is known to get; zero if any success
	saves               []save
	weight              float64
	remark              string

	// These are known only in a recording.
	response     *response
	began, ended time.Duration
}

// draft is what was found in a file.
type draft struct {
	setup, calls []*call
	// journey says that the calls are the steps of one flow, and not each a flow.
	journey  bool
	recorded bool // in one browser
	// user is the only row of the feed of users, or nil.
	user []pair
	// hosts are origins that only redirects lead to.
	hosts    []string
	proxy    string
	resolved []string
	remarks  []string // for the top of the file
	notes    []string
}

func (d *draft) allCalls() []*call { return slices.Concat(d.setup, d.calls) }

func (d *draft) note(text string) {
	if !slices.Contains(d.notes, text) {
		d.notes = append(d.notes, text)
	}
}

// The marks around the source of a {{value}} in plain text. No file has a use for them.
const markOpen, markClose = "\ue000", "\ue001"

func marked(source string) string { return markOpen + source + markClose }

func hasMark(text string) bool { return strings.Contains(text, markOpen) }

// isOneMark reports whether text is a value and nothing else.
func isOneMark(text string) bool {
	return strings.HasPrefix(text, markOpen) && strings.Index(text, markClose) == len(text)-len(markClose)
}

// withoutMarks makes text from outside safe to mix with marks.
var withoutMarks = strings.NewReplacer(markOpen, "", markClose, "").Replace

var markOrText = regexp.MustCompile(markOpen + "[^" + markClose + "]*" + markClose + "|[^" + markOpen + "]+")

// withoutValues leaves only the plain text.
func withoutValues(text string) string {
	return markOrText.ReplaceAllStringFunc(text, func(piece string) string {
		if hasMark(piece) {
			return ""
		}
		return piece
	})
}

// escapeText escapes all but the values in text, which the scenario escapes for itself.
func escapeText(text string, escape func(string) string) string {
	return markOrText.ReplaceAllStringFunc(text, func(piece string) string {
		if hasMark(piece) {
			return piece
		}
		return escape(piece)
	})
}

const (
	formType = "application/x-www-form-urlencoded"
	jsonType = "application/json"
)

func named(name string) func(pair) bool {
	return func(p pair) bool { return strings.EqualFold(p.name, name) }
}

func (c *call) header(name string) string {
	if i := slices.IndexFunc(c.headers, named(name)); i >= 0 {
		return c.headers[i].value
	}
	return ""
}

// add joins a second header of a name to the first.
func (c *call) add(name, value string) {
	switch i := slices.IndexFunc(c.headers, named(name)); {
	case i < 0:
		c.headers = append(c.headers, pair{name, value})
	case strings.EqualFold(name, "cookie"):
		c.headers[i].value += "; " + value
	default:
		c.headers[i].value += ", " + value
	}
}

func (c *call) byDefault(name, value string) {
	if !slices.ContainsFunc(c.headers, named(name)) {
		c.add(name, value)
	}
}

func (c *call) remove(name string) { c.headers = slices.DeleteFunc(c.headers, named(name)) }

// addQuery takes text that is escaped already.
func (c *call) addQuery(text string) {
	separator := "?"
	if strings.Contains(c.url, "?") {
		separator = "&"
	}
	c.url += separator + text
}

func (c *call) addParameter(name, value string) {
	c.addQuery(escapeText(name, url.QueryEscape) + "=" + escapeText(value, url.QueryEscape))
}

// urlWithoutQuery returns the call's URL up to its question mark.
func (c *call) urlWithoutQuery() string {
	address, _, _ := strings.Cut(c.url, "?")
	return address
}

func (c *call) writes() bool { return c.method != "GET" && c.method != "HEAD" && c.method != "OPTIONS" }

// normalize gives a call the one shape that the rest of an import works on.
func (c *call) normalize() {
	c.url, _, _ = strings.Cut(c.url, "#")
	if c.method == "" {
		c.method = "GET"
	}
	if m := site.FindStringSubmatch(c.url); m != nil {
		scheme, user, host := strings.ToLower(m[1]), m[2], m[3]
		if strings.EqualFold(c.header("Host"), host) {
			c.remove("Host")
		}
		c.url = scheme + withoutUsualPort(scheme, host) + c.url[len(m[0]):]
		if user != "" && c.user == "" {
			c.user = unescapedPath(user)
		}
	}
	if c.body != nil && strings.Contains(strings.ToLower(c.header("Content-Type")), formType) {
		c.form = formOf(*c.body)
		if c.form != nil {
			c.body = nil
		}
	}
}

func unescapedPath(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// formOf returns nil unless all of body is name=value pairs.
func formOf(body string) (fields []pair) {
	for item := range strings.SplitSeq(body, "&") {
		name, value, hasValue := strings.Cut(item, "=")
		plainName, nameErr := url.QueryUnescape(name)
		plainValue, valueErr := url.QueryUnescape(value)
		isText := nameErr == nil && valueErr == nil && utf8.ValidString(plainName+plainValue)
		// What has these unescaped may be another format, which a form's escapes would change.
		isOtherFormat := strings.ContainsAny(withoutValues(item), " \t\r\n{\"<;") ||
			strings.Contains(strings.TrimRight(value, "="), "=")
		// An escaped mark must not become one of ours.
		gainedMark := strings.Count(plainName+plainValue, markOpen) != strings.Count(item, markOpen)
		if !hasValue || !isText || isOtherFormat || gainedMark {
			return nil
		}
		fields = append(fields, pair{plainName, plainValue})
	}
	return fields
}
