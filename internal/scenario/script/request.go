package script

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/rpc"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// request is a step that sends or waits for something.
type request struct {
	name   string
	kind   kind
	where  string // in the file, for an error that comes late
	traits load.Request
	origin scenario.Request
	head   scenario.Head

	method string // empty for an exchange on an open stream
	target template.Template
	query  template.Template // to add to any that the target has
	isLink bool              // the target is a value, which may be a whole URL
	fields []field
	// bodies has one, but for the messages of a gRPC call. It is nil for none.
	bodies   []template.Template
	match    template.Template
	rpc      *method
	streams  bool // it opens or uses the stream in that slot
	stream   int
	keeps    bool // the stream has steps that receive
	optional bool // the flow goes on if it fails

	login                      loginCheck
	startsSession, endsSession bool // it logs in, or out

	checks []check
	saves  []save
	fixed  *load.Request // its rendering, if that never changes
}

type field struct {
	name  string
	value template.Template
}

// method is shared by the steps of one gRPC stream. Its Method may be found late.
type method struct {
	name string // "package.Service/Method"
	*rpc.Method
}

func (m *method) service() string {
	service, _, _ := strings.Cut(m.name, "/")
	return service
}

// buffers is what a user's requests are rendered into.
type buffers struct {
	request                 load.Request
	wire, body, target, one []byte
}

func (r *request) isFixed() bool {
	changes := func(t template.Template) bool { return !t.Fixed() }
	return !changes(r.target) && !changes(r.query) && !changes(r.match) && !slices.ContainsFunc(r.bodies, changes) && !slices.ContainsFunc(r.fields, func(f field) bool { return changes(f.value) })
}

func (r *request) fix() error {
	if r.rpc != nil && r.rpc.Method != nil && len(r.bodies) > 1 && !r.rpc.IsStreamingClient() {
		return fmt.Errorf("%s%s takes one message", r.where, r.rpc.name)
	}
	if r.fixed != nil || !r.isFixed() || r.rpc != nil && r.rpc.Method == nil {
		return nil
	}
	b := new(buffers)
	if err := r.render(b, new(template.Scope), nil); err != nil {
		return fmt.Errorf("%s%w", r.where, err)
	}
	r.fixed = new(b.request) // a copy, which keeps none of the other buffers
	return nil
}

var errElsewhere = errors.New("a link from a reply leads to another host, which gets no load")

// render leaves the request in b. jar may be nil.
func (r *request) render(b *buffers, s *template.Scope, jar http.CookieJar) (err error) {
	b.request = r.traits
	asBody := !r.traits.GRPC && !r.traits.Await && !r.streams
	// A body with no values goes straight behind its head.
	var literal string
	if asBody && !r.head.HTTP2 && r.method != "" && len(r.bodies) == 1 {
		literal = r.bodies[0].Text()
	}
	if literal == "" {
		if err := r.renderBody(b, s); err != nil {
			return err
		}
	}
	if r.match != nil {
		if b.request.Match, err = r.match.Append(nil, s); err != nil {
			return err
		}
	}
	if r.method == "" {
		return nil
	}
	if b.target, err = r.target.Append(b.target[:0], s); err != nil {
		return err
	}
	if r.isLink {
		if b.target, err = r.follow(b.target); err != nil {
			return err
		}
	}
	if r.query != nil {
		separator := byte('?')
		if bytes.IndexByte(b.target, '?') >= 0 {
			separator = '&'
		}
		if b.target, err = r.query.Append(append(b.target, separator), s); err != nil {
			return err
		}
	}
	cookies := r.cookies(jar, b.target)
	wire := r.head.Start(b.wire[:0], r.method, b.target)
	for _, f := range r.fields {
		if b.one, err = f.value.Append(b.one[:0], s); err != nil {
			return err
		}
		if cookies != "" && strings.EqualFold(f.name, "cookie") { // a server takes the first of a name
			b.one, cookies = append([]byte(cookies+"; "), b.one...), ""
		}
		wire = r.head.Field(wire, f.name, b.one)
	}
	if cookies != "" {
		wire = r.head.Field(wire, r.head.Name("Cookie"), []byte(cookies))
	}
	if asBody && (r.bodies != nil || scenario.WantsLength(r.method)) {
		wire = r.head.Length(wire, len(b.request.Body)+len(literal))
	}
	if wire = r.head.End(wire); asBody && !r.head.HTTP2 {
		wire, b.request.Body = append(append(wire, b.request.Body...), literal...), nil
	}
	b.wire, b.request.Wire = wire, wire
	return nil
}

func (r *request) renderBody(b *buffers, s *template.Scope) (err error) {
	if r.bodies == nil {
		return nil
	}
	if b.body = b.body[:0]; b.body == nil {
		b.body = []byte{}
	}
	for _, body := range r.bodies {
		if r.rpc == nil {
			b.body, err = body.Append(b.body, s)
		} else if b.one, err = body.Append(b.one[:0], s); err == nil {
			if b.body, err = r.rpc.AppendRequest(b.body, b.one); err != nil {
				// protojson quotes the value, which may be a secret.
				cause, _, _ := strings.Cut(err.Error()[strings.Index(err.Error(), "): ")+3:], ":")
				err = fmt.Errorf("the message is no %s: %s", r.rpc.Input().FullName(), cause)
			}
		}
		if err != nil {
			return err
		}
	}
	b.request.Body = b.body
	b.request.LastMessage = b.request.LastMessage || r.rpc != nil && !r.rpc.IsStreamingClient()
	return nil
}

// follow returns the target of a link, if that stays on the step's origin.
func (r *request) follow(link []byte) ([]byte, error) {
	link, _, _ = bytes.Cut(link, []byte("#"))
	if bytes.HasPrefix(link, []byte("/")) && !bytes.HasPrefix(link, []byte("//")) {
		return link, nil
	}
	origin := r.origin.Origin()
	u, err := origin.Parse(string(link))
	if err != nil || !strings.EqualFold(u.Host, origin.Host) && !strings.EqualFold(u.Host, r.origin.Host()) {
		return link, errElsewhere
	}
	return scenario.AppendTarget(link[:0], u.RequestURI()), nil
}

func (r *request) url(target []byte) *url.URL {
	path, _, _ := bytes.Cut(target, []byte("?"))
	return &url.URL{Scheme: r.origin.Origin().Scheme, Host: r.origin.Host(), Path: string(path)}
}

func (r *request) cookies(jar http.CookieJar, target []byte) string {
	if jar == nil {
		return ""
	}
	var pairs []string
	for _, cookie := range jar.Cookies(r.url(target)) {
		pairs = append(pairs, cookie.String())
	}
	return strings.Join(pairs, "; ")
}

// reflectionCall sends with r's route, and with its headers that never change.
func (r *request) reflectionCall(ask Ask) rpc.Call {
	return func(path string, body []byte) ([]byte, error) {
		wire := r.head.Start(nil, http.MethodPost, []byte(path))
		for _, f := range r.fields {
			if value, rest := f.value.Cut(); len(rest) == 0 {
				wire = r.head.Field(wire, f.name, []byte(value))
			}
		}
		answer := ask(load.Request{Via: r.traits.Via, Wire: wire, Body: body, GRPC: true})
		if answer.Cause != load.NoError || answer.Reply == nil {
			return nil, Unreachable{answer.Cause, answer.Detail}
		}
		return answer.Reply.Body, nil
	}
}

// Unreachable is why a service could not be asked something.
type Unreachable struct {
	Cause  load.Cause
	Detail string
}

func (u Unreachable) Error() string { return u.Detail }
