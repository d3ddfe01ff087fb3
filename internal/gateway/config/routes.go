package config

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/wire/http1"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

func namesOf[T any](all []T, name func(T) string) (names []string) {
	for _, each := range all {
		names = append(names, name(each))
	}
	return names
}

func (r *reader) readRoutes(top yamlfile.Mapping) {
	upstreams, checks := namesOf(r.Upstreams, func(u Upstream) string { return u.Name }), namesOf(r.JWT, func(j JWT) string { return j.Name })
	limits := namesOf(r.RateLimits, func(l RateLimit) string { return l.Name })
	onRequests, onResponses := r.rules(top.Values["request_headers"]), r.rules(top.Values["response_headers"])
	for index, n := range r.List(r.need(top, "routes")) {
		m := r.Mapping(n, "match", "upstream", "strip_prefix", "tier", "degrade", "shadow", "timeout", "long_poll",
			"breaker", "max_body", "jwt", "rate_limit", "request_headers", "response_headers")
		r.filled(m, "rate_limit")
		v := m.Values
		route := Route{
			Match: r.text(r.need(m, "match")), Upstream: r.reference(r.need(m, "upstream"), "upstreams", upstreams),
			Tier:     Tier(r.Word(v["tier"], "p1", "p0", "p2")[1] - '0'),
			LongPoll: r.Flag(v["long_poll"], false), MaxBody: value(r, v["max_body"], r.Limits.MaxBody, parseBodySize),
			Breaker: r.Flag(v["breaker"], false),
			JWT:     r.reference(v["jwt"], "jwt", checks),
			Request: slices.Concat(onRequests, r.rules(v["request_headers"])), Response: slices.Concat(onResponses, r.rules(v["response_headers"])),
			Degrade: r.degrade(v["degrade"]), Shadow: r.shadow(v["shadow"], upstreams),
		}
		if route.Tier == 0 && v["degrade"] != nil {
			r.Fail(m.Keys["degrade"], "a P0 route is never answered with a substitute, so it can't have degrade")
		}
		if r.Err != nil {
			return
		}
		to := &r.Upstreams[slices.Index(upstreams, route.Upstream)]
		route.Timeout = r.duration(v["timeout"], to.Timeout)
		if route.LongPoll {
			route.Timeout = r.duration(v["timeout"], to.StreamIdle)
		}
		for _, named := range r.List(v["rate_limit"]) {
			name := r.reference(named, "rate_limits", limits)
			if r.Err == nil && route.JWT == "" && r.RateLimits[slices.Index(limits, name)].By.Source == Claim {
				r.Fail(named, "%s counts by a claim, so the route needs jwt", name)
			}
			if !slices.Contains(route.RateLimits, name) {
				route.RateLimits = append(route.RateLimits, name)
			}
		}
		pattern, err := r.Router.Add(route.Match, index)
		r.Check(v["match"], err)
		route.Method, route.Strip = pattern.Method, r.strip(v["strip_prefix"], pattern.Path)
		r.Routes = append(r.Routes, route)
	}
}

func (r *reader) strip(n *yaml.Node, path string) (segments int) {
	prefix := strings.TrimSuffix(r.text(n), "/")
	if !strings.HasPrefix(path+"/", prefix+"/") || strings.Contains(prefix, "...}") {
		r.Fail(n, "a prefix to strip is whole segments from the start of the route's path, %s", path)
	}
	return strings.Count(prefix, "/")
}

func (r *reader) degrade(n *yaml.Node) (d Degrade) {
	m := r.Mapping(n, "stale", "static", "shared", "ignore_headers")
	v := m.Values
	d.Stale, d.Shared = r.duration(v["stale"], 0), r.Flag(v["shared"], false)
	for _, name := range r.List(v["ignore_headers"]) {
		d.Ignore = append(d.Ignore, r.headerName(name))
	}
	if v["static"] == nil {
		if n != nil && d.Stale == 0 {
			r.Fail(n, "degrade has stale, static or both")
		}
		return d
	}
	v = r.Mapping(v["static"], "status", "body", "headers").Values
	s := &Static{Status: value(r, v["status"], 200, countFrom(200, 599)), Body: []byte(r.Text(v["body"]))}
	for _, e := range r.Entries(v["headers"]) {
		s.Header = append(s.Header, r.field(e))
	}
	if s.Header.Get("Content-Type") == "" && json.Valid(s.Body) {
		s.Header.Add("Content-Type", "application/json")
	} else if s.Header.Get("Content-Type") == "" {
		s.Header.Add("Content-Type", "text/plain; charset=utf-8")
	}
	if len(s.Body) > 0 && (s.Status == 204 || s.Status == 304) {
		r.Fail(v["body"], "a response with status %d has no body", s.Status)
	}
	d.Static = s
	return d
}

func (r *reader) shadow(n *yaml.Node, upstreams []string) Shadow {
	if n == nil {
		return Shadow{}
	}
	m := r.Mapping(n, "upstream", "percent", "unsafe_methods")
	return Shadow{
		r.reference(r.need(m, "upstream"), "upstreams", upstreams), value(r, r.need(m, "percent"), 0, parsePercent),
		r.Flag(m.Values["unsafe_methods"], false),
	}
}

func (r *reader) rules(n *yaml.Node) (rules []Rule) {
	v := r.Mapping(n, "remove", "set", "add").Values
	for _, name := range r.List(v["remove"]) {
		rules = append(rules, Rule{Field: message.Field{Name: r.headerName(name)}, Remove: true})
	}
	for _, e := range r.Entries(v["set"]) {
		rules = append(rules, Rule{Field: r.field(e), Remove: true, Add: true})
	}
	for _, e := range r.Entries(v["add"]) {
		rules = append(rules, Rule{Field: r.field(e), Add: true})
	}
	return rules
}

func (r *reader) field(e yamlfile.Entry) message.Field {
	f := message.Field{Name: r.headerName(e.Key), Value: r.text(e.Value)}
	if !http1.IsFieldValue(f.Value) {
		r.Fail(e.Value, "a header's value has no line break or other control character")
	}
	return f
}

func (r *reader) headerName(n *yaml.Node) string {
	name := r.text(n)
	switch {
	case !http1.IsToken(name):
		r.Fail(n, "a header's name has no space, colon or other separator")
	case message.Equal(name, "Host"):
		r.Fail(n, "set Host with the upstream's key host")
	case message.IsConnectionField(name):
		r.Fail(n, "%s belongs to one connection, and the gateway writes it itself", name)
	}
	return name
}
