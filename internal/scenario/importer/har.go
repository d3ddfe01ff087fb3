package importer

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// harEntry is the part of one that an import uses.
type harEntry struct {
	StartedDateTime string
	Time            float64 // in milliseconds
	// FromCache is Chrome's name for the cache that answered.
	FromCache anyText `json:"_fromCache"`
	Request   struct {
		Method, URL anyText
		Headers     []harField
		PostData    *harPost
	}
	Response struct {
		Status      float64
		Headers     []harField
		RedirectURL anyText
		Content     struct {
			MimeType, Encoding anyText
			Text               harBody
		}
	}
}

type harField struct{ Name, Value anyText }

type harPost struct {
	MimeType, Text, Encoding anyText
	Params                   []struct {
		Name, FileName, ContentType anyText
		Value                       json.RawMessage
	}
}

// harBody is a response's text. One that is too long to save a value from is left empty.
type harBody string

func (b *harBody) UnmarshalJSON(data []byte) error {
	// Escapes and base64 make the text longer than the body.
	if len(data) <= 2*MaxResponse {
		*b = harBody(gjson.ParseBytes(data).Str)
	}
	return nil
}

func fromHAR(text []byte, options Options) (*draft, error) {
	var file struct{ Log struct{ Entries []*harEntry } }
	if err := decodeJSON(text, &file, "the HAR"); err != nil {
		return nil, err
	}
	d := &draft{journey: true, recorded: true}
	var first time.Time
	var unanswered, cached int
	for _, e := range file.Log.Entries {
		switch {
		case e == nil || !site.MatchString(string(e.Request.URL)):
		case e.FromCache != "" && e.FromCache != "false":
			cached++
		case e.Response.Status < http.StatusOK:
			unanswered++
		default:
			started, _ := time.Parse(time.RFC3339, e.StartedDateTime)
			if len(d.calls) == 0 {
				first = started
			}
			c := e.call()
			c.began = started.Sub(first)
			c.ended = c.began + time.Duration(min(max(e.Time, 0), 1e9)*float64(time.Millisecond))
			d.calls = append(d.calls, c)
		}
	}
	if unanswered > 0 {
		d.note(fmt.Sprintf("Left out, as blocked, cancelled or WebSockets: %d.", unanswered))
	}
	if cached > 0 {
		d.note(fmt.Sprintf("Left out, as answered by the browser's cache: %d.", cached))
	}
	d.readRecording(options)
	return d, nil
}

func (e *harEntry) call() *call {
	c := &call{method: strings.ToUpper(string(e.Request.Method)), url: string(e.Request.URL), weight: 1}
	for _, h := range e.Request.Headers {
		c.add(string(h.Name), string(h.Value))
	}
	if post := e.Request.PostData; post != nil && (post.Text != "" || len(post.Params) > 0) {
		c.byDefault("Content-Type", cmp.Or(string(post.MimeType), formType))
		post.addTo(c)
	}

	c.status = int(e.Response.Status)
	c.response = &response{header: http.Header{}, body: []byte(e.Response.Content.Text)}
	if e.Response.Content.Encoding == "base64" {
		c.response.body, _ = base64.StdEncoding.DecodeString(string(e.Response.Content.Text))
	}
	for _, h := range e.Response.Headers {
		// Firefox joins the lines of one name.
		for value := range strings.SplitSeq(string(h.Value), "\n") {
			c.response.header.Add(string(h.Name), value)
		}
	}
	for name, value := range map[string]anyText{
		"Location":     e.Response.RedirectURL,
		"Content-Type": e.Response.Content.MimeType,
	} {
		if value != "" && c.response.header.Get(name) == "" {
			c.response.header.Set(name, string(value))
		}
	}
	return c
}

func (post *harPost) addTo(c *call) {
	contentType := strings.ToLower(c.header("Content-Type"))
	decoded, err := base64.StdEncoding.DecodeString(string(post.Text))
	switch {
	case post.Encoding == "base64" && err == nil:
		c.setRecordedBody(string(decoded))
	case strings.HasPrefix(contentType, "multipart/") && len(post.Params) > 0:
		c.setRecordedBody(string(post.Text))
		if c.parts == nil {
			c.body, c.parts = nil, post.parts()
		}
	case post.Text != "":
		c.setRecordedBody(string(post.Text))
	case strings.Contains(contentType, "json"):
		var members []string
		for _, p := range post.Params {
			members = append(members, quoteJSON(string(p.Name))+":"+cmp.Or(string(p.Value), "null"))
		}
		c.body = new("{" + strings.Join(members, ",") + "}")
	default:
		for _, p := range post.Params {
			c.form = append(c.form, pair{unescaped(string(p.Name)), unescaped(gjson.ParseBytes(p.Value).String())})
		}
	}
}

func (post *harPost) parts() (parts []multipartPart) {
	for _, p := range post.Params {
		next := multipartPart{
			name:        string(p.Name),
			text:        withoutMarks(gjson.ParseBytes(p.Value).String()),
			contentType: string(p.ContentType),
		}
		if next.text == "(binary)" {
			next.text, next.fileName = "", new("upload")
		}
		if p.FileName != "" {
			next.fileName = new(string(p.FileName))
		}
		parts = append(parts, next)
	}
	return parts
}

// unescaped allows for both kinds of browser: some write a form's params as they were sent.
func unescaped(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil && strings.Contains(text, "%") {
		return withoutMarks(plain)
	}
	return text
}
