package script

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/scenario/template"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

var bodyKeys = []string{"json", "form", "multipart", "body", "base64", "file", "messages"}

// call is a step that has a URL.
func (c *compiler) call(m yamlfile.Mapping, action string) (code []op, span time.Duration) {
	v := m.Values
	k := sketch{method: strings.ToUpper(action), base: c.base, replaced: c.replaced, http2: c.Flag(v["http2"], c.http2), address: c.template(v[action])}
	allowed := []string{"name", "headers", "expect", "save", "optional", "slo"}
	switch action {
	case "websocket", "events":
		k.kind, k.method, allowed = map[string]kind{"websocket": webSocket, "events": eventStream}[action], http.MethodGet, []string{"name", "headers", "query", "http2", "slo", "steps"}
	case "grpc":
		k.kind, k.method, allowed = grpcCall, http.MethodPost, append(allowed, "json", "messages", "steps")
	case "url":
		k.method, allowed = strings.ToUpper(cmp.Or(c.Text(v["method"]), http.MethodGet)), append(allowed, "method")
		if !http1.IsToken(k.method) || k.method == http.MethodConnect {
			c.Fail(v["method"], "this is not a method that brunt can send")
		}
		fallthrough
	default:
		allowed = slices.Concat(allowed, bodyKeys[:len(bodyKeys)-1], []string{"query", "http2"})
	}
	c.only(m, action, allowed...)
	if c.Text(v[action]) == "" {
		c.Fail(m.Keys[action], "%s needs a URL or a path", action)
	}
	k.query, k.headers = c.form(v["query"]), c.commonHeaders()
	for _, e := range c.Entries(v["headers"]) {
		k.headers = append(k.headers, c.field(e.Key, c.template(e.Value)))
	}
	streams := k.kind == webSocket || k.kind == eventStream || v["steps"] != nil
	if c.body(&k, m); k.kind == grpcCall && k.bodies == nil && !streams {
		k.bodies = []template.Template{template.Literal("{}")}
	}
	if c.Err != nil {
		return nil, 0
	}
	r, err := c.build(k, c.options)
	if !c.Check(v[action], err) {
		return nil, 0
	}
	r.where = c.Where(m.Node)
	shown, _, _ := strings.Cut(strings.TrimPrefix(c.Text(v[action]), absoluteURL.FindString(c.Text(v[action]))), "?")
	verb := k.method + " "
	if streams {
		verb = "open "
	} else if k.kind == grpcCall {
		verb = ""
	}
	if c.finish(r, m, verb+redact.Target(cmp.Or(shown, "/"))); !streams {
		return []op{r}, 0
	}
	if v["save"] != nil || len(r.checks) > 0 || v["optional"] != nil {
		c.Fail(m.Node, "on an open stream, checks, save and optional go on a receive step")
	}
	defer func(outer *request) { c.opener = outer }(c.opener)
	c.opener, r.streams, r.stream, c.slots.streams = r, true, c.slots.streams, c.slots.streams+1
	code, span = c.steps(v["steps"])
	return slices.Concat([]op{r}, code, []op{hangUp{r}}), span
}

func (c *compiler) field(name *yaml.Node, value template.Template) field {
	if !http1.IsToken(c.Text(name)) {
		c.Fail(name, "a header's name has no space, quote or other separator")
	}
	return field{c.Text(name), value}
}

// finish gives r its name, checks and saves.
func (c *compiler) finish(r *request, m yamlfile.Mapping, name string) {
	c.flow.requests = append(c.flow.requests, r)
	r.name, r.optional = cmp.Or(c.Text(m.Values["name"]), name), c.Flag(m.Values["optional"], false)
	r.traits.Part = c.addPart(m.Node, Part{Flow: c.flow.name, Step: r.name, SLO: yamlfile.Parsed(&c.Reader, m.Values["slo"], stats.ParseSLO)})
	c.expect(r, m.Values["expect"])
	for _, e := range c.Entries(m.Values["save"]) {
		r.saves = append(r.saves, c.save(r, e))
	}
	inHead := func(f finder) bool { return f.header != "" }
	if slices.ContainsFunc(r.checks, func(c check) bool { return !inHead(c.finder) }) || slices.ContainsFunc(r.saves, func(s save) bool { return !inHead(s.finder) }) {
		r.traits.Capture = load.WholeReply
	} else if len(r.checks)+len(r.saves) > 0 || c.cookies && r.rpc == nil {
		r.traits.Capture = load.HeadOfReply
	}
}

func (c *compiler) expect(r *request, n *yaml.Node) {
	status, m := n, yamlfile.Mapping{}
	if n != nil && n.Kind == yaml.MappingNode {
		m = c.mapping(n, expectKeys)
		status = m.Values["status"]
	}
	var err error
	switch list := strings.Join(c.Texts(status), ","); {
	case status == nil:
	case r.method == "":
		c.Fail(status, "a message has no status")
	case r.rpc != nil:
		r.traits.ExpectCodes, err = load.ParseGRPCCodes(list)
	default:
		r.traits.Expect, err = load.ParseStatusSet(list)
	}
	c.Check(status, err)
	add := func(n *yaml.Node, f finder, want template.Template, what string) {
		r.checks = append(r.checks, check{f, want, fmt.Sprintf("%s: %s (line %d)", r.name, what, n.Line)})
	}
	for _, item := range c.List(m.Values["contains"]) {
		add(item, finder{}, c.template(item), "the body lacks the expected text")
	}
	if n := m.Values["matches"]; n != nil {
		add(n, finder{pattern: yamlfile.Parsed(&c.Reader, n, regexp.Compile)}, nil, "the body does not match")
	}
	wanted := func(n *yaml.Node) template.Template {
		if n.Value == "*" {
			return nil
		} else if n.Kind != yaml.ScalarNode || yamlfile.IsNull(n) {
			return c.json(n)
		}
		return append(template.Template{}, c.template(n)...)
	}
	for _, e := range c.Entries(m.Values["json"]) {
		add(e.Key, finder{path: jsonPath(e.Key.Value)}, wanted(e.Value), e.Key.Value+" is not as expected")
	}
	for _, e := range c.Entries(m.Values["headers"]) {
		add(e.Key, finder{header: strings.ToLower(e.Key.Value)}, wanted(e.Value), "the header "+e.Key.Value+" is not as expected")
	}
}

func (c *compiler) save(r *request, e yamlfile.Entry) save {
	s := save{name: c.name(e.Key)}
	s.isSecret = redact.IsSecretName(s.name)
	way, n := "json", e.Value
	if n.Kind == yaml.MappingNode {
		m := c.mapping(n, saveKeys)
		if way, s.atRandom = c.oneOf(m, "json", "header", "regexp"), c.Flag(m.Values["random"], false); way == "" {
			c.Fail(n, "save needs one of json, header and regexp")
		}
		if n = m.Values[way]; m.Values["default"] != nil {
			s.byDefault = template.Value{Text: c.Text(m.Values["default"]), Set: true}
		}
	}
	switch way {
	case "json":
		s.path = jsonPath(c.Text(n))
	case "header":
		s.header = strings.ToLower(c.Text(n))
	case "regexp":
		s.pattern = yamlfile.Parsed(&c.Reader, n, regexp.Compile)
	}
	s.slot, s.problem = c.define(s.name), fmt.Sprintf("%s: the reply has nothing to save as %s (line %d)", r.name, s.name, e.Key.Line)
	return s
}
