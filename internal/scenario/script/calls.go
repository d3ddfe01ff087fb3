package script

import (
	"cmp"
	"net/http"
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

// httpBodyKeys are the ways to give an HTTP request a body. A gRPC call may have messages too.
var (
	httpBodyKeys = []string{"json", "graphql", "form", "multipart", "body", "base64", "file"}
	bodyKeys     = append(slices.Clip(httpBodyKeys), "messages")
)

// call is a step that has a URL, or submits a form.
func (c *compiler) call(m yamlfile.Mapping, action string) (code []op, span time.Duration) {
	v := m.Values
	k := c.requestSpec(m, action)
	if c.Err != nil {
		return nil, 0
	}
	r, err := c.build(k, c.options)
	if !c.Check(v[action], err) {
		return nil, 0
	}
	r.where = c.Where(m.Node)
	r.follows = k.protocol == plainHTTP && c.Flag(v["follow"], c.follow)
	name := stepName(k, c.Text(v[action]))
	if action == "submit" {
		r.submission, name = c.submission(m), "submit "+c.Text(v[action])
	}
	c.finish(r, m, name)
	if !k.staysOpen {
		return []op{r}, 0
	}
	if v["save"] != nil || len(r.checks) > 0 || v["optional"] != nil {
		c.Fail(m.Node, "on an open stream, checks, save and optional go on a receive step")
	}
	defer func(outer *request) { c.opener = outer }(c.opener)
	c.opener = r
	r.streams, r.stream = true, c.slots.streams
	c.slots.streams++
	code, span = c.steps(v["steps"])
	return slices.Concat([]op{r}, code, []op{hangUp{r}}), span
}

// requestSpec reads what a step sends.
func (c *compiler) requestSpec(m yamlfile.Mapping, action string) requestSpec {
	v := m.Values
	k := requestSpec{
		method:   strings.ToUpper(action),
		base:     c.base,
		replaced: c.replaced,
		http2:    c.Flag(v["http2"], c.http2),
	}
	common := []string{"name", "headers", "expect", "save", "optional", "slo"}
	forHTTP := slices.Concat(common, httpBodyKeys, []string{"query", "http2", "follow"})
	k.protocol = protocolOfStep(action)
	spec := k.protocol.spec()
	switch action {
	case spec.step:
		k.method = spec.method
		c.only(m, action, spec.stepKeys...)
	case "submit":
		k.method = http.MethodPost
		c.only(m, action, append(common, "form", "http2", "follow")...)
	case "url":
		k.method = strings.ToUpper(cmp.Or(c.Text(v["method"]), http.MethodGet))
		if !http1.IsToken(k.method) || k.method == http.MethodConnect {
			c.Fail(v["method"], "this is not a method that brunt can send")
		}
		c.only(m, action, append(forHTTP, "method")...)
	default:
		c.only(m, action, forHTTP...)
	}
	switch {
	case action == "submit":
		k.address = template.Literal("/")
	case c.Text(v[action]) == "":
		c.Fail(m.Keys[action], "%s needs a URL or a path", action)
	default:
		k.address = c.template(v[action])
	}
	k.query, k.headers = c.form(v["query"]), c.commonHeaders()
	for _, e := range c.Entries(v["headers"]) {
		k.headers = append(k.headers, c.field(e.Key, c.template(e.Value)))
	}
	k.staysOpen = spec.alwaysStreams || v["steps"] != nil
	c.body(&k, m)
	if action == "submit" {
		// The form says how it is encoded.
		k.contentType = ""
	}
	if spec.emptyBody != "" && k.bodies == nil && !k.staysOpen {
		k.bodies = []template.Template{template.Literal(spec.emptyBody)}
	}
	return k
}

// stepName returns the default name of a step.
func stepName(k requestSpec, address string) string {
	path, _, _ := strings.Cut(strings.TrimPrefix(address, absoluteURL.FindString(address)), "?")
	path = redact.Target(cmp.Or(path, "/"))
	switch {
	case k.staysOpen:
		return "open " + path
	case k.protocol == grpcCall:
		return path
	}
	return k.method + " " + path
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
	r.traits.Group = c.addGroup(m.Node, StatsGroup{
		Flow: c.flow.name,
		Step: r.name,
		SLO:  yamlfile.Parsed(&c.Reader, m.Values["slo"], stats.ParseSLO),
	})
	c.expect(r, m.Values["expect"])
	if m.Values["graphql"] != nil {
		c.expectNoErrors(r, m)
	}
	for _, e := range c.Entries(m.Values["save"]) {
		r.saves = append(r.saves, c.save(r, e))
	}
	checksBody := slices.ContainsFunc(r.checks, func(c check) bool { return c.needsBody() })
	savesFromBody := slices.ContainsFunc(r.saves, func(s save) bool { return s.needsBody() })
	readsResponse := len(r.checks)+len(r.saves) > 0
	keepsCookies := c.cookies && r.rpc == nil
	switch {
	case checksBody || savesFromBody:
		r.traits.Capture = load.WholeResponse
	case readsResponse || r.follows || keepsCookies:
		r.traits.Capture = load.HeadOfResponse
	}
}
