package importer

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// place is where in a request a value is.
type place uint8

const (
	inPath place = iota
	inField
	inHeader
)

// use is one value that a request sends.
type use struct {
	place place
	// name is the field's or the header's, or the segment of the path before the value.
	name, value string
	// isNumber says that it is one in JSON, and isString that it is a string there.
	isNumber, isString bool
}

// ordinaryHeaders never hold a value that a response gave.
var ordinaryHeaders = strings.Fields(`accept accept-encoding accept-language cache-control connection content-length
	content-type host if-modified-since if-none-match origin pragma priority referer user-agent x-requested-with`)

// rewrite offers each value that c sends to replace, which returns a mark, other text with marks, or "" to leave it.
func (c *call) rewrite(replace func(use) string) {
	replaced := func(u use) string {
		if u.value == "" || hasMark(u.value) {
			return ""
		}
		return replace(u)
	}
	c.rewriteURL(replaced)
	for i, h := range c.headers {
		lower := strings.ToLower(h.name)
		if slices.Contains(ordinaryHeaders, lower) || strings.HasPrefix(lower, "sec-") ||
			strings.HasPrefix(lower, ":") {
			continue
		}
		if lower == "cookie" {
			c.headers[i].value = rewriteCookies(h.value, replaced)
			continue
		}
		// A scheme such as Bearer stays.
		start := strings.LastIndexByte(h.value, ' ') + 1
		if text := replaced(use{place: inHeader, name: h.name, value: h.value[start:]}); text != "" {
			c.headers[i].value = h.value[:start] + text
		}
	}
	for i, f := range c.form {
		if text := replaced(use{place: inField, name: f.name, value: f.value}); text != "" {
			c.form[i].value = text
		}
	}
	for i, p := range c.parts {
		if p.fileName != nil {
			continue
		}
		if text := replaced(use{place: inField, name: p.name, value: p.text}); text != "" {
			c.parts[i].text = text
		}
	}
	if c.body != nil && isJSONDocument(*c.body) {
		c.body = new(string(rewriteJSON(nil, "", gjson.Parse(*c.body), replaced)))
	}
}

// rewriteCookies is for those that a page's script sets.
func rewriteCookies(line string, replace func(use) string) string {
	items := strings.Split(line, ";")
	for i, item := range items {
		name, value, _ := strings.Cut(item, "=")
		if text := replace(use{place: inHeader, name: strings.TrimSpace(name), value: value}); text != "" {
			items[i] = name + "=" + text
		}
	}
	return strings.Join(items, ";")
}

// values lists what c sends.
func (c *call) values() (all []use) {
	c.rewrite(func(u use) string {
		all = append(all, u)
		return ""
	})
	return all
}

func (c *call) rewriteURL(replace func(use) string) {
	origin := originOf(c.url)
	path, query, hasQuery := strings.Cut(c.url[len(origin):], "?")
	segments := strings.Split(path, "/")
	before := ""
	for i, segment := range segments {
		if text := replace(use{place: inPath, name: before, value: unescapedPath(segment)}); text != "" {
			segments[i] = escapeText(text, url.PathEscape)
		}
		before = segment
	}
	c.url = origin + strings.Join(segments, "/")
	if !hasQuery {
		return
	}
	items := strings.Split(query, "&")
	for i, item := range items {
		name, escaped, _ := strings.Cut(item, "=")
		value, _ := url.QueryUnescape(escaped)
		if text := replace(use{place: inField, name: unescapedPath(name), value: value}); text != "" {
			items[i] = name + "=" + escapeText(text, url.QueryEscape)
		}
	}
	c.url += "?" + strings.Join(items, "&")
}

// maxJSONDepth is well within what a scenario may nest.
const maxJSONDepth = 40

// isJSONDocument reports whether text is an object or an array that YAML can hold: not too deep, and with no name
// twice.
func isJSONDocument(text string) bool {
	document := gjson.Parse(text)
	return document.Type == gjson.JSON && json.Valid([]byte(text)) && fitsYAML(document, 0)
}

func fitsYAML(value gjson.Result, depth int) bool {
	if value.Type != gjson.JSON {
		return true
	}
	seen := map[string]bool{}
	for key, item := range value.ForEach {
		isRepeatedKey := value.IsObject() && seen[key.Str]
		if depth == maxJSONDepth || isRepeatedKey || !fitsYAML(item, depth+1) {
			return false
		}
		seen[key.Str] = true
	}
	return true
}

// rewriteJSON appends value, which has the given name, with its strings and numbers replaced.
func rewriteJSON(dst []byte, name string, value gjson.Result, replace func(use) string) []byte {
	if value.Type != gjson.JSON {
		u := use{place: inField, name: name, value: value.Str, isString: true}
		if value.Type == gjson.Number {
			u.value, u.isNumber, u.isString = value.Raw, true, false
		}
		if text := replace(u); text != "" {
			return append(dst, quoteJSON(text)...)
		}
		return append(dst, value.Raw...)
	}
	dst = append(dst, value.Raw[0])
	for key, item := range value.ForEach {
		inner := name
		if value.IsObject() {
			inner = key.Str
			dst = append(append(dst, key.Raw...), ':')
		}
		dst = append(rewriteJSON(dst, inner, item, replace), ',')
	}
	dst = bytes.TrimSuffix(dst, []byte(","))
	if value.IsObject() {
		return append(dst, '}')
	}
	return append(dst, ']')
}

func quoteJSON(text string) string {
	// Any string can be encoded.
	quoted, _ := json.Marshal(text)
	return string(quoted)
}
