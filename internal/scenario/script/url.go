package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/rpc"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// environment finds variables for templates, and keeps their values to redact.
func (s *Script) environment(name string) (string, error) {
	value, set := s.inputs.lookUp(name)
	if !set {
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
	s.Request.Secrets = append(s.Request.Secrets, redact.InVariable(name, value)...)
	return value, nil
}

// typed is the names that a command line has.
func (s *Script) typed() template.Names {
	return template.Names{Env: s.environment, Share: s.share, Slot: func(name string) (int, error) {
		return 0, fmt.Errorf("there is no function %q%s", name, input.Suggest(name, template.Functions))
	}}
}

var ourBraces = regexp.MustCompile(`\{\{\s*(env|` + strings.Join(template.Functions, "|") + `)\b`)

// leniently takes for plain text a header or body whose braces are not ours.
func (s *Script) leniently(text string) (template.Template, error) {
	t, err := template.Parse(text, s.typed())
	if err != nil && !ourBraces.MatchString(text) {
		return template.Literal(text), nil
	}
	return t, err
}

func (s *Script) typedHeaders(options Options) (fields []field, err error) {
	for _, f := range options.Request.Headers {
		value, err := s.leniently(f.Value)
		if err != nil {
			return nil, fmt.Errorf("-H %s: %w", f.Name, err)
		}
		fields = append(fields, field{f.Name, value})
	}
	return fields, nil
}

func (s *Script) compileProtos(ctx context.Context, paths, roots []string) error {
	if len(paths) == 0 {
		return nil
	}
	catalog, err := rpc.Compile(ctx, paths, roots, s.inputs.opener(MaxFile))
	s.catalog = &catalog
	return err
}

// FromURL makes the script of a command line. A WebSocket with no body, or an
// event stream, is opened and held until the run ends.
func FromURL(ctx context.Context, text string, options Options) (*Script, error) {
	s := newScript(text, Requests, options)
	k := requestSpec{method: options.Request.EffectiveMethod(), http2: options.Request.HTTP2}
	var err error
	k.address, err = template.Parse(strings.TrimSpace(text), s.typed())
	if err != nil {
		return nil, fmt.Errorf("in the URL: %w", err)
	}
	start, _ := k.address.InURL().Cut()
	s.Request.URL, err = scenario.ParseURL(start)
	if err != nil {
		return nil, err
	}
	k.headers, err = s.typedHeaders(options)
	if err != nil {
		return nil, err
	}
	s.Shown = s.Request.ShownURL(s.Request.URL)
	if len(k.address) > 1 {
		site := absoluteURL.FindString(start)
		_, source, _ := strings.Cut(strings.TrimPrefix(text, absoluteURL.FindString(text)), "/")
		u, _ := scenario.ParseURL(site)
		s.Shown = s.Request.ShownURL(u) + strings.TrimPrefix(s.Request.KnownSecrets().Target("/"+source), "/")
	}
	k.protocol = protocolOfScheme(s.Request.URL.Scheme)
	spec := k.protocol.spec()
	k.method = cmp.Or(spec.method, k.method)
	if spec.emptyBody != "" {
		k.bodies = []template.Template{template.Literal(spec.emptyBody)}
	}
	if k.protocol == plainHTTP && options.Events {
		k.protocol = eventStream
	}
	if err := s.Request.Check(); err != nil {
		return nil, err
	}
	// A body from a file has no values, and needs no copy unless something else has.
	asTyped := k.protocol == plainHTTP && !strings.Contains(text, "{{") && !k.hasValues(options)
	if body := options.Request.Body; body != nil && (options.TemplateBody || !asTyped) {
		source := string(body)
		t := template.Literal(source)
		if options.TemplateBody {
			t, err = s.leniently(source)
			if err != nil {
				return nil, fmt.Errorf("--body: %w", err)
			}
		}
		k.textBody(source, t)
	}
	if asTyped && !k.hasValues(options) {
		return s.plain()
	}
	if k.protocol == eventStream && k.bodies != nil {
		return nil, errors.New("--sse takes no body")
	}
	if err := s.compileProtos(ctx, options.Protos, options.ProtoRoots); err != nil {
		return nil, fmt.Errorf("--proto: %w", err)
	}
	r, err := s.build(k, options)
	if err != nil {
		return nil, err
	}
	r.name, s.Request.HTTP2, s.Request.Method = s.Shown, r.origin.HTTP2, k.method
	r.addURLLoginCheck()
	code := []op{r}
	if k.protocol == webSocket && k.bodies != nil {
		r.traits.Await = true
	} else if k.protocol.spec().alwaysStreams {
		s.Unit, s.slots.streams, r.streams = Connections, 1, true
		code = append(code, pause{minTime: load.Forever, maxTime: load.Forever, hold: true}, hangUp{r})
	}
	s.flows, s.weight = []*flow{{weight: 1, code: code}}, 1
	if !r.isFixed() {
		s.Seed = options.Seed
	}
	return s, s.fix()
}

func (k requestSpec) hasValues(options Options) bool {
	for i, f := range k.headers {
		if value, rest := f.value.Cut(); len(rest) > 0 || value != options.Request.Headers[i].Value {
			return true
		}
	}
	for _, body := range k.bodies {
		if value, rest := body.Cut(); len(rest) > 0 || value != string(options.Request.Body) {
			return true
		}
	}
	return false
}

// plain is one request, byte for byte as it was typed.
func (s *Script) plain() (*Script, error) {
	rendered, err := s.Request.Render()
	r := &request{
		name:   s.Shown,
		fixed:  rendered,
		origin: s.Request,
		head:   s.Request.Head(),
		method: s.Request.EffectiveMethod(),
	}
	r.site = newSite(s.Request, s.via(s.Request, plainHTTP))
	r.addURLLoginCheck()
	s.single = r.singleFlow()
	s.requests = []*request{r}
	s.flows = []*flow{{weight: 1, code: []op{r}}}
	s.weight = 1
	return s, err
}
