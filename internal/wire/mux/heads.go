package mux

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"strings"

	"github.com/brunt-dev/brunt/internal/wire/http1"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// This file checks decoded fields, and makes heads of them. A head may be written as HTTP/1.1 next, so nothing passes
// that could end a line there, or frame its body differently (RFC 9113, section 8.2).

func malformed(why string) error { return &message.Error{Status: 400, Why: why} }

var (
	errLongHead  = &message.Error{Status: 431, Why: "the headers are too long"}
	errBadField  = malformed("a header has a character that it may not")
	errBadPseudo = malformed("a pseudo-header is unknown, empty, repeated, missing or after an ordinary header")
)

// checked returns a field without the spaces around its value.
func (f field) checked() (message.Field, error) {
	if f.hasBadName || !message.IsValue(f.value) {
		return message.Field{}, errBadField
	}
	if f.isPseudo() {
		return message.Field{}, errBadPseudo
	}
	return message.Field{Name: f.name, Value: message.Trim(f.value)}, nil
}

func (f field) isPseudo() bool { return f.name != "" && f.name[0] == ':' }

// isOfHTTP1 reports whether a field is about an HTTP/1.1 connection, and so has no place in HTTP/2.
func isOfHTTP1(f message.Field) bool {
	switch f.Name {
	case "Connection", "Keep-Alive", "Proxy-Connection", "Transfer-Encoding", "Upgrade":
		return true
	case "Te":
		return f.Value != "" && !message.Equal(f.Value, "trailers")
	}
	return false
}

// requestLine has the pseudo-headers of a request.
type requestLine struct{ method, scheme, authority, path, protocol string }

// read takes them from the start of the fields, and returns the rest.
func (line *requestLine) read(fields []field) ([]field, error) {
	for ; len(fields) > 0 && fields[0].isPseudo(); fields = fields[1:] {
		var into *string
		switch fields[0].name {
		case ":method":
			into = &line.method
		case ":scheme":
			into = &line.scheme
		case ":authority":
			into = &line.authority
		case ":path":
			into = &line.path
		case ":protocol":
			into = &line.protocol
		}
		if into == nil || *into != "" || fields[0].value == "" {
			return nil, errBadPseudo
		}
		*into = fields[0].value
	}
	return fields, nil
}

// parseRequest takes whether the head ends its stream. An error is a *message.Error.
func parseRequest(h *message.Head, list *fieldList, ends bool) (isWebSocket bool, err error) {
	h.Reset()
	if list.isTooLong {
		return false, errLongHead
	}
	var line requestLine
	fields, err := line.read(list.resolve(h.CopyText(list.text)))
	if err != nil {
		return false, err
	}
	host, err := takeRequestFields(h, fields, line.authority)
	if err != nil {
		return false, err
	}
	isWebSocket = line.protocol != ""
	if isWebSocket {
		if line.method != "CONNECT" || !message.Equal(line.protocol, "websocket") {
			return false, &message.Error{Status: 501, Why: "the only protocol that can be asked for is websocket"}
		}
		line.method = "GET"
	}
	isWeb := message.Equal(line.scheme, "https") || message.Equal(line.scheme, "http")
	hasPath := strings.HasPrefix(line.path, "/") || line.path == "*"
	if line.method != "CONNECT" && (!isWeb || !hasPath || host == "") {
		return false, malformed("a request has a scheme of http or https, a path and a host")
	}
	if err := h.Aim(line.method, line.path, host); err != nil {
		return false, err
	}
	switch {
	case isWebSocket:
		askForUpgrade(h)
	case ends && h.Length > 0:
		return false, malformed(errWrongLength.Error())
	case !ends:
		h.Chunked = h.Length == message.Unknown
	case !message.IsSafe(h.Method):
		h.Length = 0 // Some HTTP/1.1 servers refuse a POST that states no length.
	}
	return isWebSocket, nil
}

// takeRequestFields returns the request's host.
func takeRequestFields(h *message.Head, fields []field, authority string) (host string, err error) {
	host = authority
	cookies := make([]string, 0, 32)
	for _, raw := range fields {
		f, err := raw.checked()
		switch {
		case err != nil:
			return "", err
		case isOfHTTP1(f):
			return "", malformed("a header is about an HTTP/1.1 connection")
		case f.Name == "Host" && host != "" && !message.Equal(f.Value, host):
			return "", malformed("a request has one host")
		case f.Name == "Host":
			host = cmp.Or(host, f.Value)
		case f.Name == "Cookie":
			cookies = append(cookies, f.Value)
		default:
			if err := h.Take(f); err != nil {
				return "", err
			}
		}
	}
	// HTTP/2 lets each cookie have a field, and HTTP/1.1 has them all in one.
	if len(cookies) > 0 {
		h.Header.Add("Cookie", h.Join(cookies, "; "))
	}
	return host, h.Settle()
}

// askForUpgrade makes a head the opening handshake of RFC 6455.
func askForUpgrade(h *message.Head) {
	var nonce [16]byte
	rand.Read(nonce[:])
	h.Header.Set("Sec-WebSocket-Key", base64.StdEncoding.EncodeToString(nonce[:]))
	h.Upgrade, h.Length, h.Continue = "websocket", message.Unknown, false
}

func parseResponse(h *message.Head, list *fieldList) error {
	h.Reset()
	if list.isTooLong {
		return errLongHead
	}
	fields := list.resolve(h.CopyText(list.text))
	if len(fields) == 0 || fields[0].name != ":status" {
		return errBadPseudo
	}
	code := fields[0].value
	status, _ := http1.ParseDecimal(code)
	if len(code) != 3 || status < 100 || status == 101 {
		return malformed("the status is not one that HTTP/2 has")
	}
	h.Status = int(status)
	for _, raw := range fields[1:] {
		f, err := raw.checked()
		if err == nil && !isOfHTTP1(f) {
			err = h.Take(f)
		}
		if err != nil {
			return err
		}
	}
	return h.Settle()
}

// parseTrailer appends the fields that a trailer may have.
func parseTrailer(trailer message.Header, list *fieldList) (message.Header, error) {
	fields := list.resolve(string(list.text))
	if list.isTooLong || len(fields) > message.MaxFields {
		return nil, errLongHead
	}
	for _, raw := range fields {
		f, err := raw.checked()
		if err != nil {
			return nil, err
		}
		if message.MayTrail(f.Name) {
			trailer = append(trailer, f)
		}
	}
	return trailer, nil
}
