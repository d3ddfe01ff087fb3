package script

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/cookie"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// buffers is what a user's requests are rendered into. It describes the last one until the next is rendered.
type buffers struct {
	request load.Request
	site    *site
	method  string
	target  []byte
	// The body is literalBody if that is not empty. A large one with no values is then copied only once.
	hasBody     bool
	body        []byte
	literalBody string
	// formHeaders are those that a submitted form adds.
	formHeaders []field
	redirects   redirects

	wire, cookies, one []byte
}

// render leaves the request in b. jar may be nil.
func (q *request) render(b *buffers, s *template.Scope, jar *cookie.Jar) (err error) {
	b.request = q.traits
	b.hasBody = q.bodies != nil
	if q.hasPlainBody() && !q.head.HTTP2 && len(q.bodies) == 1 {
		b.literalBody = q.bodies[0].Text()
	}
	if b.literalBody == "" {
		if err := q.renderBody(b, s); err != nil {
			return err
		}
	}
	if q.match != nil {
		b.request.Match, err = q.match.Append(nil, s)
	}
	if err != nil || q.method == "" {
		return err
	}
	b.method = q.method
	if err := q.renderTarget(b, s); err != nil {
		return err
	}
	return q.renderHead(b, s, jar)
}

// hasPlainBody reports whether the body is an HTTP request body, and not a message of gRPC or of a stream.
func (q *request) hasPlainBody() bool {
	return q.method != "" && !q.traits.GRPC && !q.traits.Await && !q.streams
}

func (q *request) renderBody(b *buffers, s *template.Scope) (err error) {
	if q.bodies == nil {
		return nil
	}
	b.body = b.body[:0]
	if b.body == nil {
		b.body = []byte{}
	}
	for _, body := range q.bodies {
		if q.rpc == nil {
			b.body, err = body.Append(b.body, s)
		} else {
			err = q.appendMessage(b, body, s)
		}
		if err != nil {
			return err
		}
	}
	b.request.Body = b.body
	b.request.LastMessage = b.request.LastMessage || q.rpc != nil && !q.rpc.IsStreamingClient()
	return nil
}

func (q *request) appendMessage(b *buffers, message template.Template, s *template.Scope) (err error) {
	b.one, err = message.Append(b.one[:0], s)
	if err != nil {
		return err
	}
	b.body, err = q.rpc.AppendRequest(b.body, b.one)
	if err == nil {
		return nil
	}
	// protojson quotes the value, which may be a secret.
	cause, _, _ := strings.Cut(err.Error()[strings.Index(err.Error(), "): ")+3:], ":")
	return fmt.Errorf("the message is no %s: %s", q.rpc.Input().FullName(), cause)
}

func (q *request) renderTarget(b *buffers, s *template.Scope) (err error) {
	b.site = q.site
	b.target, err = q.target.Append(b.target[:0], s)
	if err == nil && q.isLink {
		err = q.followLink(b, q.target.Source(s))
	}
	if err != nil || q.query == nil {
		return err
	}
	separator := byte('?')
	if bytes.IndexByte(b.target, '?') >= 0 {
		separator = '&'
	}
	b.target, err = q.query.Append(append(b.target, separator), s)
	return err
}

// followLink resolves the link that is b's target, as a browser would on the page that it came from. source is that
// page's URL, or empty for a link from a feed.
func (q *request) followLink(b *buffers, source string) error {
	b.target, _, _ = bytes.Cut(b.target, []byte("#"))
	isPath := bytes.HasPrefix(b.target, []byte("/")) && !bytes.HasPrefix(b.target, []byte("//"))
	if isPath && (source == "" || strings.HasPrefix(source, q.site.base+"/")) {
		return nil
	}
	u, err := resolve(cmp.Or(source, q.site.base+"/"), string(b.target))
	if err == nil {
		err = q.goTo(b, u, q.site)
	}
	if err != nil {
		return fmt.Errorf("a link from a response was not followed: %w", err)
	}
	return nil
}

// place is where the request in b goes, for its cookies.
func (b *buffers) place() cookie.Place {
	path, _, _ := bytes.Cut(b.target, []byte("?"))
	return cookie.Place{Host: b.site.hostname, Path: string(path), Secure: b.site.origin.Secure()}
}

// renderHead completes the request whose site, method, target and body are in b.
func (q *request) renderHead(b *buffers, s *template.Scope, jar *cookie.Jar) error {
	head := b.site.head
	b.wire = head.Start(b.wire[:0], b.method, b.target)
	b.cookies = b.cookies[:0]
	if jar != nil {
		b.cookies = jar.AppendHeader(b.cookies, b.place(), time.Now())
	}
	for _, f := range q.fields {
		if err := b.appendField(f, s); err != nil {
			return err
		}
	}
	for _, f := range b.formHeaders {
		isGiven := slices.ContainsFunc(q.fields, func(given field) bool {
			return strings.EqualFold(given.name, f.name)
		})
		if !isGiven {
			// Literal text can't fail.
			b.appendField(field{head.Name(f.name), f.value}, s)
		}
	}
	if len(b.cookies) > 0 {
		b.wire = head.Field(b.wire, head.Name("Cookie"), b.cookies)
	}
	if q.mayChangeSite() {
		b.request.Via = b.site.via
		b.request.Idempotent = b.method == q.method && q.traits.Idempotent || b.method == http.MethodGet
	}
	if q.hasPlainBody() {
		b.appendBody()
	} else {
		b.wire = head.End(b.wire)
	}
	b.request.Wire = b.wire
	return nil
}

func (b *buffers) appendField(f field, s *template.Scope) (err error) {
	if b.redirects.skips(f.name, b.hasBody) {
		return nil
	}
	b.one = b.one[:0]
	// A server takes the first cookie of a name, so the jar's go before the step's.
	if len(b.cookies) > 0 && strings.EqualFold(f.name, "cookie") {
		b.one = append(append(b.one, b.cookies...), "; "...)
		b.cookies = b.cookies[:0]
	}
	b.one, err = f.value.Append(b.one, s)
	b.wire = b.site.head.Field(b.wire, f.name, b.one)
	return err
}

// appendBody ends the head. HTTP/1.1 has the body follow it on the wire.
func (b *buffers) appendBody() {
	head := b.site.head
	var body []byte
	var literal string
	switch {
	case !b.hasBody:
	case b.literalBody != "":
		literal = b.literalBody
	default:
		body = b.body
	}
	if b.hasBody || scenario.WantsLength(b.method) {
		b.wire = head.Length(b.wire, len(body)+len(literal))
	}
	b.wire = head.End(b.wire)
	b.request.Body = body
	if !head.HTTP2 {
		b.wire = append(append(b.wire, body...), literal...)
		b.request.Body = nil
	}
}

// reset forgets the last request, before a step's first.
func (b *buffers) reset() {
	b.literalBody, b.formHeaders, b.redirects = "", b.formHeaders[:0], redirects{}
}
