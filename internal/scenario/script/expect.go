package script

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/scenario/extract"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// This file compiles a step's checks and saves.

func (c *compiler) jsonPath(n *yaml.Node) *extract.JSONPath {
	return yamlfile.Parsed(&c.Reader, n, extract.ParseJSONPath)
}

// addCheck names the line of n in the problem.
func (q *request) addCheck(n *yaml.Node, c check) {
	c.problem = fmt.Sprintf("%s: %s (line %d)", q.name, c.problem, n.Line)
	q.checks = append(q.checks, c)
}

func (c *compiler) expect(q *request, n *yaml.Node) {
	status, m := n, yamlfile.Mapping{}
	if n != nil && n.Kind == yaml.MappingNode {
		m = c.mapping(n, expectKeys)
		status = m.Values["status"]
	}
	c.expectStatus(q, status)
	for _, item := range c.List(m.Values["contains"]) {
		q.addCheck(item, check{want: c.template(item), problem: "the body lacks the expected text"})
	}
	if n := m.Values["matches"]; n != nil {
		pattern := yamlfile.Parsed(&c.Reader, n, regexp.Compile)
		q.addCheck(n, check{finder: finder{pattern: pattern}, problem: "the body does not match"})
	}
	for _, e := range c.Entries(m.Values["json"]) {
		in := finder{path: c.jsonPath(e.Key)}
		q.addCheck(e.Key, check{finder: in, want: c.wanted(e.Value), problem: e.Key.Value + " is not as expected"})
	}
	for _, item := range c.List(m.Values["absent"]) {
		in := finder{path: c.jsonPath(item)}
		absent := missingOrNull
		if strings.Contains(item.Value, "#") || strings.Contains(item.Value, "[*]") {
			absent = missingOrEmpty
		}
		q.addCheck(item, check{finder: in, absent: absent, problem: "the body has " + item.Value + ", or is not JSON"})
	}
	for _, e := range c.Entries(m.Values["headers"]) {
		in := finder{header: strings.ToLower(e.Key.Value)}
		q.addCheck(e.Key, check{
			finder:  in,
			want:    c.wanted(e.Value),
			problem: "the header " + e.Key.Value + " is not as expected",
		})
	}
}

func (c *compiler) expectStatus(q *request, n *yaml.Node) {
	var err error
	switch list := strings.Join(c.Texts(n), ","); {
	case n == nil:
	case q.method == "":
		c.Fail(n, "a message has no status")
	case q.rpc != nil:
		q.traits.ExpectCodes, err = load.ParseGRPCCodes(list)
	default:
		q.traits.Expect, err = load.ParseStatusSet(list)
	}
	c.Check(n, err)
}

// wanted is nil for any value.
func (c *compiler) wanted(n *yaml.Node) template.Template {
	switch {
	case n.Value == "*":
		return nil
	case n.Kind != yaml.ScalarNode || yamlfile.IsNull(n):
		return c.json(n)
	}
	return append(template.Template{}, c.template(n)...)
}

// expectNoErrors is for a GraphQL step, which reports a failure with a status of 200. A step that has a check of its
// own on the errors expects some.
func (c *compiler) expectNoErrors(q *request, m yamlfile.Mapping) {
	if n := m.Values["expect"]; n != nil && n.Kind == yaml.MappingNode {
		checksErrors := func(e yamlfile.Entry) bool {
			return strings.HasPrefix(strings.TrimLeft(e.Key.Value, "$."), "errors")
		}
		if slices.ContainsFunc(c.Entries(c.mapping(n, expectKeys).Values["json"]), checksErrors) {
			return
		}
	}
	// This path is valid.
	errors, _ := extract.ParseJSONPath("errors")
	problem := "the GraphQL response has errors, or is not JSON"
	q.addCheck(m.Keys["graphql"], check{finder: finder{path: errors}, absent: missingOrEmpty, problem: problem})
}

func (c *compiler) save(q *request, e yamlfile.Entry) save {
	s := save{name: c.name(e.Key)}
	s.isSecret = redact.IsSecretName(s.name)
	if e.Value.Kind == yaml.MappingNode {
		c.readSaveDetails(q, &s, c.mapping(e.Value, saveKeys))
	} else {
		s.path = c.jsonPath(e.Value)
	}
	fromSecretHeader := s.header != "" && redact.IsSecretName(s.header)
	s.isSecret = s.isSecret || s.cookie != "" || fromSecretHeader
	s.slot = c.define(s.name)
	s.problem = fmt.Sprintf("%s: the response has nothing to save as %s (line %d)", q.name, s.name, e.Key.Line)
	return s
}

func (c *compiler) readSaveDetails(q *request, s *save, m yamlfile.Mapping) {
	v := m.Values
	s.pattern = yamlfile.Parsed(&c.Reader, v["regexp"], regexp.Compile)
	s.atRandom = c.Flag(v["random"], false)
	if v["default"] != nil {
		s.byDefault = template.Value{Text: c.Text(v["default"]), Set: true}
	}
	if v["decode"] != nil {
		s.decode = decoders[c.Word(v["decode"], "url", "html")]
	}
	if v["attribute"] != nil && v["css"] == nil {
		c.Fail(m.Keys["attribute"], "attribute goes with css")
	}
	place := c.oneOf(m, "json", "header", "cookie", "css", "url")
	if (place == "cookie" || place == "url") && !q.isHTTP() {
		c.Fail(m.Keys[place], "only an HTTP request has a %s to save", place)
	}
	switch place {
	case "json":
		s.path = c.jsonPath(v[place])
	case "header":
		s.header = strings.ToLower(c.Text(v[place]))
	case "cookie":
		s.cookie = c.Text(v[place])
		if !c.cookies {
			c.Fail(m.Keys[place], "the scenario keeps no cookies; use header: Set-Cookie with a regexp")
		}
	case "css":
		s.selector = c.selector(v[place], c.Text(v["attribute"]))
	case "url":
		s.inURL = c.Flag(v[place], true)
	default:
		if v["regexp"] == nil {
			c.Fail(m.Node, "save needs one of json, header, cookie, css, url and regexp")
		}
	}
}
