// Package scenario describes what to send, and checks it before any load.
package scenario

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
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

// Port is the port to connect to.
func (r Request) Port() uint16 {
	if port, err := strconv.ParseUint(r.URL.Port(), 10, 16); err == nil {
		return uint16(port)
	}
	if r.URL.Scheme == "https" {
		return 443
	}
	return 80
}

// TLS is the client's configuration, or nil for plain HTTP. The server is asked
// for the name in the Host header.
func (r Request) TLS() *tls.Config {
	if r.URL.Scheme != "https" {
		return nil
	}
	name := r.Host()
	if host, _, err := net.SplitHostPort(name); err == nil {
		name = host
	}
	return &tls.Config{
		ServerName:         strings.Trim(name, "[]"),
		InsecureSkipVerify: r.Insecure,
		NextProtos:         []string{"http/1.1"},
		ClientSessionCache: tls.NewLRUClientSessionCache(1),
	}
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

// Render checks r and renders it for the HTTP/1.1 driver.
func (r Request) Render() (*load.Request, error) {
	if err := r.Check(); err != nil {
		return nil, err
	}
	method := r.EffectiveMethod()
	_, chunked := r.Header("Transfer-Encoding")
	connection, _ := r.Header("Connection")
	return &load.Request{
		Wire:       http1.AppendRequest(nil, method, requestTarget(r.URL), r.fields(method, chunked), r.Body, chunked),
		HeadOnly:   method == http.MethodHead,
		Idempotent: slices.Contains([]string{"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"}, method),
		LastOnConn: strings.Contains(strings.ToLower(connection), "close"),
		Expect:     r.Expect,
	}, nil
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
	if user := r.URL.User; user != nil {
		password, _ := user.Password()
		byDefault("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if json.Valid(r.Body) && strings.ContainsAny(string(r.Body[:1]), "{[") {
		byDefault("Content-Type", "application/json")
	}
	if !chunked && (r.Body != nil || slices.Contains([]string{"POST", "PUT", "PATCH"}, method)) {
		fields = append(fields, http1.Field{Name: "Content-Length", Value: strconv.Itoa(len(r.Body))})
	}
	return fields
}
