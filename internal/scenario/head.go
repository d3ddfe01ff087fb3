package scenario

import (
	"slices"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/wire/http2"
)

// Head writes the heads of requests to one origin, a piece at a time, in either
// version of HTTP. Whatever it is given has been checked.
type Head struct {
	HTTP2        bool
	scheme, host string
	// For a request that a proxy sends on, these go before the path and after the Host header.
	targetPrefix, proxyFields string
}

// Head is for r's origin.
func (r Request) Head() Head {
	h := Head{HTTP2: r.HTTP2, scheme: r.Origin().Scheme, host: r.Host()}
	if r.isForwarded() {
		h.targetPrefix = "http://" + r.URL.Host
		if authorization := r.Dialing.Proxy.Authorization; authorization != "" {
			h.proxyFields = "Proxy-Authorization: " + authorization + "\r\n"
		}
	}
	return h
}

// Start appends all up to the headers, and Host.
func (h Head) Start(dst []byte, method string, target []byte) []byte {
	if h.HTTP2 {
		dst = http2.AppendField(http2.AppendField(dst, ":method", method), ":scheme", h.scheme)
		return http2.AppendField(http2.AppendField(dst, ":authority", h.host), ":path", target)
	}
	dst = append(append(dst, method...), ' ')
	dst = append(append(dst, h.targetPrefix...), target...)
	dst = append(append(dst, " HTTP/1.1\r\nHost: "...), h.host...)
	return append(append(dst, "\r\n"...), h.proxyFields...)
}

// Name is a header's as Field takes it, or "" for one that is not to be sent.
func (h Head) Name(name string) string {
	lower := strings.ToLower(name)
	switch {
	case lower == "host", h.HTTP2 && slices.Contains([]string{
		"connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade",
	}, lower):
		return ""
	case h.HTTP2:
		return lower
	}
	return name
}

// Field appends a header.
func (h Head) Field(dst []byte, name string, value []byte) []byte {
	switch {
	case name == "":
		return dst
	case h.HTTP2:
		return http2.AppendField(dst, name, value)
	}
	return append(append(append(append(dst, name...), ": "...), value...), "\r\n"...)
}

// Length appends a Content-Length.
func (h Head) Length(dst []byte, n int) []byte {
	name := "Content-Length"
	if h.HTTP2 {
		name = "content-length"
	}
	return h.Field(dst, name, strconv.AppendInt(make([]byte, 0, 20), int64(n), 10))
}

// End appends what follows the last header.
func (h Head) End(dst []byte) []byte {
	if h.HTTP2 {
		return dst
	}
	return append(dst, "\r\n"...)
}
