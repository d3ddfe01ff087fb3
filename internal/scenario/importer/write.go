package importer

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/scenario/template"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// writer makes the YAML of a draft.
type writer struct {
	vault
	base   string
	common []pair
}

func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}
func bare(value string) *yaml.Node        { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }
func list(items ...*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode, Content: items} }
func mapping() *yaml.Node                 { return &yaml.Node{Kind: yaml.MappingNode} }

// put leaves an empty mapping out.
func put(m *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	if value.Kind != yaml.MappingNode || len(value.Content) > 0 {
		m.Content = append(m.Content, text(key), value)
	}
	return m
}

// source is the template that stands for plain text with marks.
func (w *writer) source(plain string) *yaml.Node {
	var whole strings.Builder
	for plain != "" {
		before, rest, _ := strings.Cut(plain, markOpen)
		value, after, isValue := strings.Cut(rest, markClose)
		if whole.WriteString(template.Quote(before)); isValue {
			whole.WriteString("{{" + value + "}}")
			w.note(value)
		}
		plain = after
	}
	return text(whole.String())
}

var site = regexp.MustCompile(`^(?i)(https?://)(?:([^/?#@]*)@)?([^/?#]*)`)

func (d *draft) write(options Options) (*Result, error) {
	w, uses := &writer{vault: vault{oneVisitor: d.recorded}}, map[string]int{}
	for _, c := range d.calls {
		w.tidy(c)
		if origin := site.FindString(c.url); origin != "" {
			if uses[origin]++; w.base == "" || !d.journey && uses[origin] > uses[w.base] {
				w.base = origin
			}
		}
	}
	if delete(uses, w.base); len(uses) > 0 {
		d.notes = append(d.notes, "These get load too, whatever the base or --to is: "+strings.Join(slices.Sorted(maps.Keys(uses)), ", ")+".")
	}
	for _, h := range d.calls[0].headers {
		lacks := func(c *call) bool { return !slices.Contains(c.headers, h) }
		if len(d.calls) > 1 && !slices.ContainsFunc(d.calls, lacks) && !strings.EqualFold(h.name, "content-type") {
			w.common = append(w.common, h)
		}
	}
	root := put(mapping(), "format", bare("1"))
	if options.To != nil {
		put(root, "base", text(options.To.Scheme+"://"+options.To.Host+strings.TrimRight(options.To.EscapedPath(), "/")))
	} else if w.base != "" {
		put(root, "base", w.source(w.base))
	}
	if d.http2 {
		put(root, "http2", bare("true"))
	}
	put(root, "headers", w.pairs(w.common))
	if d.journey || len(d.calls) == 1 {
		put(root, "steps", w.journey(d.calls))
	} else {
		put(root, "flows", w.mix(d.calls))
	}
	if len(w.variables) > 0 {
		d.remarks = append(d.remarks, "Set these in the environment: "+strings.Join(w.variables, ", ")+".")
	}
	root.HeadComment = strings.Join(d.remarks, "\n")
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(root), encoder.Close())
	if yamlfile.CheckSize(out.Bytes(), yamlfile.MaxValues) != nil {
		d.notes = append(d.notes, fmt.Sprintf("The scenario is over the limit of %d keys and values: take some requests out before you run it.", yamlfile.MaxValues))
	}
	return &Result{out.Bytes(), w.variables, d.notes}, err
}

// mix makes a flow of each different call.
func (w *writer) mix(calls []*call) *yaml.Node {
	flows, weights, named := list(), map[string]*yaml.Node{}, map[string]int{}
	for _, c := range calls {
		step := w.step(c)
		same, _ := yaml.Marshal(step)
		if weight := weights[string(same)]; weight != nil {
			before, _ := strconv.ParseFloat(weight.Value, 64)
			weight.Value = strconv.FormatFloat(before+c.weight, 'f', -1, 64)
			continue
		}
		path, _, _ := strings.Cut(strings.TrimPrefix(c.url, w.base), "?")
		name := cmp.Or(c.name, c.method+" "+strings.NewReplacer(markOpen, "{", markClose, "}").Replace(cmp.Or(path, "/")))
		if named[name]++; named[name] > 1 {
			name += fmt.Sprintf(" (%d)", named[name])
		}
		weight := bare(strconv.FormatFloat(c.weight, 'f', -1, 64))
		weights[string(same)], weight.LineComment = weight, c.remark
		flows.Content = append(flows.Content, put(put(put(mapping(), "name", text(name)), "weight", weight), "steps", list(step)))
	}
	return flows
}

// journey keeps the pauses of a recording, and sends at once what overlapped.
func (w *writer) journey(calls []*call) *yaml.Node {
	const shortest, longest = 100 * time.Millisecond, time.Minute
	steps := list()
	for len(calls) > 0 {
		group, soonest, latest := list(w.step(calls[0])), calls[0].ended, calls[0].ended
		for calls = calls[1:]; len(calls) > 0 && calls[0].began < soonest; calls = calls[1:] {
			group.Content, soonest, latest = append(group.Content, w.step(calls[0])), min(soonest, calls[0].ended), max(latest, calls[0].ended)
		}
		if len(group.Content) > 1 {
			group = list(put(mapping(), "parallel", group))
		}
		if steps.Content = append(steps.Content, group.Content...); len(calls) > 0 && calls[0].began-latest >= shortest {
			steps.Content = append(steps.Content, put(mapping(), "think", text(min(calls[0].began-latest, longest).Round(shortest).String())))
		}
	}
	return steps
}

// notSent are the headers that belong to one connection or one moment.
var notSent = strings.Fields("content-length connection keep-alive proxy-connection transfer-encoding te upgrade expect priority if-none-match if-modified-since")

// tidy drops what can't be sent again, and moves the credentials out.
func (w *writer) tidy(c *call) {
	if c.url, _, _ = strings.Cut(c.url, "#"); c.method == "" {
		c.method = "GET"
	}
	if m := site.FindStringSubmatch(c.url); m != nil {
		if c.url = strings.ToLower(m[1]) + m[3] + w.target(c.url[len(m[0]):]); m[2] != "" {
			c.user = m[2]
		}
		c.headers = slices.DeleteFunc(c.headers, func(h pair) bool { return strings.EqualFold(h.name, "host") && h.value == m[3] })
	}
	if !site.MatchString(c.url) {
		c.url = w.target(c.url)
	}
	if c.user != "" {
		c.byDefault("Authorization", w.basic(c.user))
	}
	c.headers = slices.DeleteFunc(c.headers, func(h pair) bool {
		return !http1.IsToken(h.name) || slices.Contains(notSent, strings.ToLower(h.name)) || strings.HasPrefix(strings.ToLower(h.name), "sec-")
	})
	for i, h := range c.headers {
		// Checks can read gzip, and no other encoding.
		if c.headers[i].value = w.header(h); strings.EqualFold(h.name, "accept-encoding") && strings.Contains(h.value, "gzip") {
			c.headers[i].value = "gzip"
		}
	}
	if kind := strings.ToLower(c.header("content-type")); c.body != nil && strings.Contains(kind, "x-www-form-urlencoded") {
		if c.form = formOf(*c.body); c.form != nil {
			c.body = nil
		}
	}
}

// formOf returns nil unless all of body is name=value pairs.
func formOf(body string) (fields []pair) {
	for item := range strings.SplitSeq(body, "&") {
		name, value, hasValue := strings.Cut(item, "=")
		plainName, nameErr := url.QueryUnescape(name)
		plainValue, valueErr := url.QueryUnescape(value)
		if !hasValue || nameErr != nil || valueErr != nil || strings.ContainsAny(name, `{"`) || !utf8.ValidString(plainName+plainValue) {
			return nil
		}
		fields = append(fields, pair{plainName, plainValue})
	}
	return fields
}

func (w *writer) step(c *call) *yaml.Node {
	step, address := mapping(), c.url
	if site.FindString(address) == w.base {
		address = cmp.Or(strings.TrimPrefix(address, w.base), "/")
	}
	if verb := strings.ToLower(c.method); slices.Contains(strings.Fields("get post put patch delete head options"), verb) {
		put(step, verb, w.source(address))
	} else {
		put(put(step, "url", w.source(address)), "method", text(c.method))
	}
	key, body, implied := w.body(c)
	put(step, "headers", w.pairs(slices.DeleteFunc(slices.Clone(c.headers), func(h pair) bool {
		return slices.Contains(w.common, h) || strings.EqualFold(h.name, "content-type") && (h.value == implied || key == "multipart")
	})))
	if body != nil {
		step.Content = append(step.Content, text(key), body)
	}
	if c.status >= 400 && c.status < 500 {
		put(step, "expect", bare(strconv.Itoa(c.status)))
	}
	return step
}

// body also returns the Content-Type that goes without saying.
func (w *writer) body(c *call) (key string, value *yaml.Node, implied string) {
	switch {
	case c.file != "":
		return "file", w.path(c.file), ""
	case c.form != nil:
		return "form", w.pairs(w.fields(c.form)), "application/x-www-form-urlencoded"
	case c.multipart != nil || c.uploads != nil:
		parts := w.pairs(w.fields(c.multipart))
		for _, u := range c.uploads {
			file := put(mapping(), "file", w.path(u.path))
			for _, detail := range []pair{{"name", u.name}, {"type", u.kind}} {
				if detail.value != "" {
					put(file, detail.name, text(detail.value))
				}
			}
			addTo(parts, u.field, file)
		}
		return "multipart", parts, ""
	case c.body == nil:
		return "", nil, ""
	case !utf8.ValidString(*c.body) || strings.ContainsRune(*c.body, 0):
		return "base64", text(base64.StdEncoding.EncodeToString([]byte(*c.body))), "application/octet-stream"
	case json.Valid([]byte(*c.body)) && gjson.Parse(*c.body).Type == gjson.JSON:
		return "json", w.json("", gjson.Parse(*c.body), 0), "application/json"
	}
	return "body", w.source(w.loose(*c.body)), ""
}

// path is absolute, since a scenario's files are found from its own folder.
func (w *writer) path(name string) *yaml.Node {
	if absolute, err := filepath.Abs(name); err == nil && !strings.HasPrefix(name, markOpen) {
		name = absolute
	}
	return w.source(filepath.ToSlash(name))
}

func (w *writer) pairs(all []pair) *yaml.Node {
	m := mapping()
	for _, p := range all {
		addTo(m, w.source(p.name).Value, w.source(p.value))
	}
	return m
}

// addTo makes a list of the values of a name that comes again.
func addTo(m *yaml.Node, name string, value *yaml.Node) {
	for i := 0; i < len(m.Content); i += 2 {
		if earlier := m.Content[i+1]; m.Content[i].Value == name && earlier.Kind == yaml.SequenceNode {
			earlier.Content = append(earlier.Content, value)
			return
		} else if m.Content[i].Value == name {
			m.Content[i+1] = list(earlier, value)
			return
		}
	}
	m.Content = append(m.Content, text(name), value)
}

// json writes a value that has the given name as YAML.
func (w *writer) json(name string, value gjson.Result, depth int) *yaml.Node {
	const deepest = 50
	switch {
	case value.Type == gjson.String:
		return w.source(w.loose(w.field(name, value.Str)))
	case value.Type == gjson.Number && isCredential(name, value.Raw) && len(value.Raw) > 3:
		return w.source(strings.Replace(w.hide(name, value.Raw), markOpen, markOpen+"number ", 1))
	case value.Type != gjson.JSON:
		return bare(value.Raw)
	case depth == deepest:
		return bare("null")
	}
	n, seen := list(), map[string]bool{}
	if value.IsObject() {
		n = mapping()
	}
	for key, item := range value.ForEach {
		if !value.IsObject() {
			n.Content = append(n.Content, w.json(name, item, depth+1))
		} else if !seen[key.Str] {
			inner := key.Str
			if isCredential(name, "") && !isCredential(inner, "") { // all that is within a secret is one
				inner = name + "_" + inner
			}
			seen[key.Str], n.Content = true, append(n.Content, w.source(key.Str), w.json(inner, item, depth+1))
		}
	}
	return n
}
