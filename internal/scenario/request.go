// Package scenario describes what to send, and validates it before any load.
//
// A Request is one request as the user gave it, with how to connect for it and how to show it without its secrets. The
// packages beneath this one build on it: script compiles a URL, a scenario file or a log for the engine, and importer
// and recorder write scenario files.
package scenario

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// Request is one HTTP request as a user describes it.
type Request struct {
	URL      *url.URL // from ParseURL
	Method   string   // empty means GET, or POST if there is a body
	Headers  []http1.Field
	Body     []byte // nil for none
	Expect   *load.StatusSet
	Insecure bool
	HTTP2    bool
	Dialing  Dialing
	Secrets  []string // to redact, besides those in the fields above
}

// EffectiveMethod is the method that is sent.
func (r Request) EffectiveMethod() string {
	switch {
	case r.Method != "":
		return strings.ToUpper(r.Method)
	case r.Body != nil:
		return http.MethodPost
	}
	return http.MethodGet
}

// Header returns the value of the user's last header of that name.
func (r Request) Header(name string) (value string, given bool) {
	for _, f := range slices.Backward(r.Headers) {
		if strings.EqualFold(f.Name, name) {
			return f.Value, true
		}
	}
	return "", false
}

// Host is the Host header that is sent.
func (r Request) Host() string {
	if host, _ := r.Header("Host"); host != "" {
		return host
	}
	return r.URL.Host
}

// Check reports whether r can be sent.
func (r Request) Check() error {
	if method := r.EffectiveMethod(); !http1.IsToken(method) || method == http.MethodConnect {
		return fmt.Errorf("%q is not a method that brunt can send", r.Method)
	}
	if encoding, given := r.Header("Transfer-Encoding"); given && !strings.EqualFold(encoding, "chunked") {
		return errors.New("the only Transfer-Encoding that brunt can send is chunked")
	}
	if length, given := r.Header("Content-Length"); given && length != strconv.Itoa(len(r.Body)) {
		return fmt.Errorf("the Content-Length header says %s, but the body has %d bytes; leave the header out, and brunt sets it", length, len(r.Body))
	}
	return nil
}

// Render checks r, and renders it for the driver of HTTP/1.1 or HTTP/2.
func (r Request) Render() (*load.Request, error) {
	if err := r.Check(); err != nil {
		return nil, err
	}
	method := r.EffectiveMethod()
	_, chunked := r.Header("Transfer-Encoding")
	rendered := r.Traits()
	if !r.HTTP2 {
		fields := r.fields(method, chunked)
		if r.isForwarded() && r.Dialing.Proxy.Authorization != "" {
			fields = append(fields, http1.Field{Name: "Proxy-Authorization", Value: r.Dialing.Proxy.Authorization})
		}
		target := r.Head().targetPrefix + requestTarget(r.URL)
		rendered.Wire = http1.AppendRequest(nil, method, target, fields, r.Body, chunked)
		return &rendered, nil
	}
	head := r.Head()
	rendered.Wire, rendered.Body = head.Start(nil, method, []byte(requestTarget(r.URL))), r.Body
	for _, f := range r.fields(method, chunked) {
		rendered.Wire = head.Field(rendered.Wire, head.Name(f.Name), []byte(f.Value))
	}
	return &rendered, nil
}

// Traits is a rendering with nothing to send yet.
func (r Request) Traits() load.Request {
	method := r.EffectiveMethod()
	connection, _ := r.Header("Connection")
	return load.Request{
		HeadOnly:   method == http.MethodHead,
		Idempotent: slices.Contains([]string{"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"}, method),
		LastOnConn: r.Dialing.NoKeepAlive || strings.Contains(strings.ToLower(connection), "close"),
		Expect:     r.Expect,
	}
}

// Fields is the headers that are sent, but for those that describe a body.
func (r Request) Fields() []http1.Field {
	r.Body = nil
	return r.fields(http.MethodGet, false)
}

// WantsLength reports whether a request of that method says so even if it has no body.
func WantsLength(method string) bool { return method == "POST" || method == "PUT" || method == "PATCH" }

// LooksLikeJSON is true of an object or an array.
func LooksLikeJSON(body []byte) bool {
	start := bytes.TrimSpace(body)
	return json.Valid(body) && (start[0] == '{' || start[0] == '[')
}

func (r Request) fields(method string, chunked bool) []http1.Field {
	fields := []http1.Field{{Name: "Host", Value: r.Host()}}
	for _, f := range r.Headers {
		if !strings.EqualFold(f.Name, "Host") && !strings.EqualFold(f.Name, "Content-Length") {
			fields = append(fields, f)
		}
	}
	byDefault := func(name, value string) {
		if _, given := r.Header(name); !given {
			fields = append(fields, http1.Field{Name: name, Value: value})
		}
	}
	byDefault("User-Agent", "brunt")
	if r.Dialing.NoKeepAlive {
		byDefault("Connection", "close")
	}
	if user := r.URL.User; user != nil {
		password, _ := user.Password()
		byDefault("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if LooksLikeJSON(r.Body) {
		byDefault("Content-Type", "application/json")
	}
	if !chunked && (r.Body != nil || WantsLength(method)) {
		fields = append(fields, http1.Field{Name: "Content-Length", Value: strconv.Itoa(len(r.Body))})
	}
	return fields
}
