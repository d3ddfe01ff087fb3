package script

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/template"
	"github.com/brunt-dev/brunt/internal/wire/http1"
	"github.com/brunt-dev/brunt/internal/wire/http2"
)

// requestSpec is a request as a file or a command line gives it.
type requestSpec struct {
	protocol protocol
	method   string
	address  template.Template // a URL, or a path beneath base
	query    template.Template // escaped already, with no ? or & before it
	base     *url.URL          // may be nil
	replaced *url.URL          // whole URLs on its host go to base's too; may be nil
	http2    bool
	// staysOpen says that it opens a stream for later steps.
	staysOpen bool
	headers   []field // the later of a name replaces the earlier
	bodies    []template.Template
	// contentType is sent unless there is such a header.
	contentType string
}

var (
	absoluteURL = regexp.MustCompile(`^[A-Za-z]+://[^/?#]*`)
	methodName  = regexp.MustCompile(`^[A-Za-z_][\w.]*/[A-Za-z_]\w*$`)
)

// locate splits a spec's address into where to connect, and what to ask for.
func (k requestSpec) locate(r *request) (origin *url.URL, err error) {
	start, rest := k.address.InURL().Cut()
	start, _, _ = strings.Cut(start, "#")
	site := absoluteURL.FindString(start)
	origin = k.base
	switch {
	case site != "" && site == start && len(rest) > 0:
		return nil, errors.New("the host must be fixed, or come from the environment, so that load goes only where you said")
	case site != "":
		origin, err = scenario.ParseURL(site)
		if err == nil && k.isReplaced(origin) {
			origin = k.base
		}
		start = start[len(site):]
	case origin == nil:
		return nil, errors.New("a path needs a base: give the scenario one, as in base: http://127.0.0.1:8080, or pass --to")
	case start == "" && len(rest) > 0:
		r.isLink = true
	case k.protocol != grpcCall:
		start = strings.TrimRight(origin.EscapedPath(), "/") + "/" + strings.TrimPrefix(start, "/")
	}
	if !strings.HasPrefix(start, "/") && !r.isLink {
		start = "/" + start
	}
	r.target = template.Join(template.Literal(start), rest)
	if k.protocol == grpcCall {
		r.rpc = &method{name: strings.TrimPrefix(start, "/")}
		if len(rest) > 0 || !methodName.MatchString(r.rpc.name) {
			return nil, errors.New("name the gRPC method as package.Service/Method")
		}
	}
	return origin, err
}

// build makes the request of a spec, and adds it to the script.
func (s *Script) build(k requestSpec, options Options) (*request, error) {
	r := &request{script: s, protocol: k.protocol, method: k.method, query: k.query, bodies: k.bodies}
	origin, err := k.locate(r)
	if err != nil {
		return nil, err
	}
	spec := k.protocol.spec()
	r.origin = options.Request
	r.origin.URL, r.origin.Method = origin, k.method
	r.origin.Headers, r.origin.Body = nil, nil
	r.origin.HTTP2 = spec.usesHTTP2(k.http2)
	if spec.alwaysStreams {
		r.origin.Dialing.NoKeepAlive = false
	}
	r.origin.Dialing.AlwaysTunnel = spec.alwaysTunnels
	k.headers = k.withBaseInHeaders()
	if k.protocol == grpcCall && !k.staysOpen && options.Timeout > 0 {
		deadline := field{"Grpc-Timeout", template.Literal(http2.FormatTimeout(options.Timeout))}
		k.headers = append([]field{deadline}, k.headers...)
	}
	for _, f := range k.headers {
		value, rest := f.value.Cut()
		switch name := strings.ToLower(f.name); {
		case name == "host" && len(rest) > 0:
			return nil, errors.New("the Host header must be fixed")
		case name == "transfer-encoding" || name == "content-length":
			return nil, fmt.Errorf("leave the %s header out: brunt sets the length", f.name)
		case name == "host" || name == "connection":
			r.origin.Headers = append(r.origin.Headers, http1.Field{Name: f.name, Value: value})
		}
	}
	r.traits, r.head = r.origin.Traits(), r.origin.Head()
	r.fields = k.fields(r)
	if spec.configure != nil {
		spec.configure(&r.traits)
	}
	if r.rpc != nil && s.catalog != nil {
		r.rpc.Method, err = s.catalog.Method(r.rpc.name)
		if err != nil {
			return nil, err
		}
	}
	r.traits.Via = s.via(r.origin, k.protocol)
	if len(s.routes) > maxRoutes {
		return nil, fmt.Errorf("a scenario may use at most %d origins and protocols", maxRoutes)
	}
	r.site = newSite(r.origin, r.traits.Via)
	s.hasLinks = s.hasLinks || r.isLink
	s.requests = append(s.requests, r)
	return r, nil
}

// withBaseInHeaders has Origin and Referer follow --to, since a server refuses a form that seems to come from
// elsewhere.
func (k requestSpec) withBaseInHeaders() []field {
	headers := slices.Clone(k.headers)
	for i, f := range headers {
		if k.replaced == nil || !strings.EqualFold(f.name, "Origin") && !strings.EqualFold(f.name, "Referer") {
			continue
		}
		start, rest := f.value.Cut()
		origin := absoluteURL.FindString(start)
		if u, err := url.Parse(origin); err == nil && k.isReplaced(u) {
			headers[i].value = template.Join(template.Literal(k.base.Scheme+"://"+k.base.Host+start[len(origin):]),
				rest)
		}
	}
	return headers
}

// isReplaced reports whether a URL is on the host of the file's own base, for which --to stands in.
func (k requestSpec) isReplaced(u *url.URL) bool {
	return k.replaced != nil &&
		withoutUsualPort(u.Scheme, u.Host) == withoutUsualPort(k.replaced.Scheme, k.replaced.Host)
}

// fields is the defaults, then the spec's headers, then what the protocol needs.
func (k requestSpec) fields(r *request) (all []field) {
	set := func(name string, value template.Template) {
		all = slices.DeleteFunc(all, func(f field) bool { return strings.EqualFold(f.name, name) })
		name = r.head.Name(name)
		if name != "" {
			all = append(all, field{name, template.Join(value.Wholly(template.Header))})
		}
	}
	for _, f := range r.origin.Fields() {
		set(f.Name, template.Literal(f.Value))
	}
	if k.contentType != "" {
		set("Content-Type", template.Literal(k.contentType))
	}
	for _, f := range k.headers {
		set(f.name, f.value)
	}
	for _, f := range k.protocol.spec().headers {
		set(f.Name, template.Literal(f.Value))
	}
	// The driver makes each connection's key, and speaks no extension.
	return slices.DeleteFunc(all, func(f field) bool {
		return strings.EqualFold(f.name, "Sec-WebSocket-Key") || strings.EqualFold(f.name, "Sec-WebSocket-Extensions")
	})
}

// placeOf is where a body's values go, by its Content-Type.
func placeOf(contentType string) template.Escape {
	switch kind := strings.ToLower(contentType); {
	case strings.Contains(kind, "json"):
		return template.JSON
	case strings.Contains(kind, "x-www-form-urlencoded"):
		return template.Query
	}
	return template.Raw
}

var jsonStart = regexp.MustCompile(`^\s*(\{\s*"|\[)`)

// textBody escapes a typed body for its Content-Type, which is JSON's if it
// looks like that and has none.
func (k *requestSpec) textBody(source string, t template.Template) {
	if jsonStart.MatchString(source) {
		k.contentType = "application/json"
	}
	for _, f := range k.headers {
		if strings.EqualFold(f.name, "Content-Type") {
			k.contentType, _ = f.value.Cut()
		}
	}
	k.bodies = []template.Template{template.Join(t.In(placeOf(k.contentType)))}
	if k.protocol != plainHTTP {
		k.contentType = ""
	}
}
