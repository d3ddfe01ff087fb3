package message

import (
	"math"
	"net/netip"
	"strings"

	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// parseRequest takes a head without its last, empty line.
func (h *Head) parseRequest(text string) error {
	line, fields, err := nextLine(text)
	if err != nil {
		return err
	}
	method, line := cut(line, ' ')
	target, version := cut(line, ' ')
	h.Old = version == "HTTP/1.0"
	if !h.Old && version != "HTTP/1.1" {
		return bad("the first line is not a method, a target and HTTP/1.1")
	}
	if err := h.takeLines(fields); err != nil {
		return err
	} else if h.hosts > 1 || h.hosts == 0 && !h.Old {
		return bad("a request has one Host")
	}
	return h.Aim(method, target, h.Host)
}

// Aim checks and sets a request's method, target and host. A whole URL's own host wins.
func (h *Head) Aim(method, target, host string) error {
	switch {
	case method == "" || !all(method, inToken):
		return bad("the method is not a token")
	case Equal(method, "CONNECT"):
		return &Error{501, "this is no forward proxy"}
	case Equal(method, "HEAD") && method != "HEAD": // a lax server would leave out the body that we wait for
		return bad("HEAD is written in capitals")
	case !all(target, inTarget):
		return bad("the target has a space, a control character or a fragment")
	}
	if !strings.HasPrefix(target, "/") && (target != "*" || method != "OPTIONS") {
		scheme, rest, _ := strings.Cut(target, "://")
		end := strings.IndexAny(rest+"/", "/?")
		if !Equal(scheme, "http") && !Equal(scheme, "https") || end == 0 {
			return bad("the target is neither a path nor a URL")
		}
		host, target = rest[:end], "/"+strings.TrimPrefix(rest[end:], "/")
	}
	h.Method, h.Target, h.Host = method, target, host
	if !IsHost(host) {
		return bad("the host is not a name or an address, with or without a port")
	}
	for i := 0; i < len(target) && target[i] != '?'; i++ {
		if target[i] == '%' && (i+2 >= len(target) || !all(target[i+1:i+3], inHex)) {
			return bad("the path has a % without two hexadecimal digits")
		}
	}
	return nil
}

// Path is Target without its query.
func (h *Head) Path() string {
	path, _ := cut(h.Target, '?')
	return path
}

// IsHost reports whether a Host header may have that value.
func IsHost(host string) bool {
	if colon := strings.LastIndexByte(host, ':'); colon >= 0 && host[len(host)-1] != ']' {
		if port, ok := http1.ParseDecimal(host[colon+1:]); !ok || port > math.MaxUint16 {
			return false
		}
		host = host[:colon]
	}
	if len(host) > 2 && host[0] == '[' && host[len(host)-1] == ']' {
		ip, _ := netip.ParseAddr(host[1 : len(host)-1])
		return ip.Is6() && ip.Zone() == ""
	}
	return all(host, inHost)
}

func (h *Head) parseResponse(text string) error {
	line, fields, err := nextLine(text)
	if err != nil {
		return err
	}
	version, line := cut(line, ' ')
	code, reason := cut(line, ' ')
	status, _ := http1.ParseDecimal(code)
	h.Old = version == "HTTP/1.0"
	hasBadVersion := !h.Old && version != "HTTP/1.1"
	if hasBadVersion || len(code) != 3 || status < 100 {
		return bad("the first line is not HTTP/1.1 and a status")
	}
	h.Status, h.Reason = int(status), reason
	return h.takeLines(fields)
}

// IsSafe reports whether a method only reads (RFC 9110 §9.2.1).
func IsSafe(method string) bool { return method == "GET" || method == "HEAD" || method == "OPTIONS" }

// IsIdempotent reports whether a request with that method may be sent twice.
func IsIdempotent(method string) bool { return IsSafe(method) || method == "PUT" || method == "DELETE" }
