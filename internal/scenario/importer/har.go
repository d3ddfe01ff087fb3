package importer

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
)

// harEntry is the part of one that a request can be made from.
type harEntry struct {
	StartedDateTime string
	Time            float64 // in milliseconds
	Request         struct {
		Method, URL string
		Headers     []struct{ Name, Value string }
		PostData    *struct {
			MimeType, Text, Encoding string
			Params                   []struct{ Name, Value, FileName string }
		}
	}
	Response struct{ Status int }
	started  time.Time
}

// fromHAR keeps the requests to the first one's host, and to those listed.
func fromHAR(text []byte, options Options) (*draft, error) {
	var file struct{ Log struct{ Entries []*harEntry } }
	if err := json.Unmarshal(text, &file); err != nil {
		offset := int64(len(text))
		if syntax, known := errors.AsType[*json.SyntaxError](err); known {
			offset = syntax.Offset
		} else if wrong, known := errors.AsType[*json.UnmarshalTypeError](err); known {
			offset = wrong.Offset
		}
		return nil, fmt.Errorf("%d: the HAR is cut short or damaged", 1+bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")))
	}
	d, elsewhere, unanswered := &draft{journey: true, recorded: true}, map[string]int{}, 0
	entries := slices.DeleteFunc(file.Log.Entries, func(e *harEntry) bool {
		if e == nil || !site.MatchString(e.Request.URL) {
			return true
		} else if e.started, _ = time.Parse(time.RFC3339, e.StartedDateTime); e.Response.Status < 200 {
			unanswered++
		}
		return e.Response.Status < 200
	})
	slices.SortStableFunc(entries, func(a, b *harEntry) int { return a.started.Compare(b.started) })
	for _, e := range entries {
		host, own := site.FindStringSubmatch(e.Request.URL)[3], site.FindStringSubmatch(entries[0].Request.URL)[3]
		if !strings.EqualFold(host, own) && !slices.ContainsFunc(options.Hosts, func(listed string) bool {
			return strings.EqualFold(listed, host) || strings.EqualFold(listed, (&url.URL{Host: host}).Hostname())
		}) {
			elsewhere[host]++
			continue
		}
		c := e.call(d)
		c.began = e.started.Sub(entries[0].started)
		c.ended = c.began + time.Duration(min(max(e.Time, 0), 1e9)*float64(time.Millisecond))
		d.calls = append(d.calls, c)
	}
	if len(elsewhere) > 0 {
		d.notes = append(d.notes, "Left out, as other hosts (--host keeps one): "+strings.Join(slices.Sorted(maps.Keys(elsewhere)), ", ")+".")
	}
	if unanswered > 0 {
		d.notes = append(d.notes, fmt.Sprintf("Left out, as blocked, cancelled or WebSockets: %d.", unanswered))
	}
	return d, nil
}

func (e *harEntry) call(d *draft) *call {
	r := e.Request
	c := &call{method: strings.ToUpper(r.Method), url: r.URL, status: e.Response.Status, weight: 1}
	for _, h := range r.Headers {
		c.add(h.Name, h.Value) // tidy drops pseudo-headers
	}
	post := r.PostData
	if post == nil || post.Text == "" && len(post.Params) == 0 {
		return c
	}
	c.byDefault("Content-Type", cmp.Or(post.MimeType, "application/x-www-form-urlencoded"))
	isMultipart := strings.HasPrefix(c.header("Content-Type"), "multipart/")
	switch decoded, err := base64.StdEncoding.DecodeString(post.Text); {
	case post.Encoding == "base64" && err == nil:
		c.body = new(string(decoded))
	case post.Text != "" && (!isMultipart || len(post.Params) == 0):
		c.body = &post.Text
	default:
		for _, p := range post.Params {
			if p.FileName != "" || p.Value == "(binary)" {
				d.notes = append(d.notes, fmt.Sprintf("A HAR holds no uploaded file: add the one for %q yourself.", p.Name))
			} else if isMultipart {
				c.multipart = append(c.multipart, pair{p.Name, p.Value})
			} else {
				c.form = append(c.form, pair{unescaped(p.Name), unescaped(p.Value)})
			}
		}
	}
	return c
}

// unescaped allows for both kinds of browser: some write a form's params as they were sent.
func unescaped(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil && strings.Contains(text, "%") {
		return plain
	}
	return text
}
