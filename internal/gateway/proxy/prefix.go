package proxy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/router"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

const forwardedPrefix = "X-Forwarded-Prefix"

// prefixEscapes is for the characters that would mean something else in a Location, a cookie or a list.
var prefixEscapes = strings.NewReplacer(`\`, "%5C", ";", "%3B", ",", "%2C", `"`, "%22", "<", "%3C", ">", "%3E")

// stripPrefix takes the route's prefix from the target, and tells the upstream what it was.
func (x *exchange) stripPrefix() {
	h, segments := &x.request, x.route.Strip
	if segments == 0 {
		return
	}
	x.prefix = prefixEscapes.Replace(router.Prefix(h.Target, segments))
	h.Target = router.Strip(h.Target, segments)
	ruled := func(rule config.Rule) bool { return rule.Add && message.Equal(rule.Name, forwardedPrefix) }
	if slices.ContainsFunc(x.route.Request, ruled) {
		return
	}
	// One that is here already is a trusted proxy's.
	outer := strings.TrimSuffix(h.Header.Get(forwardedPrefix), "/")
	h.Header.Set(forwardedPrefix, outer+x.prefix)
}

// restorePrefix puts the prefix back into the paths that the upstream's response names.
// A route that removes X-Forwarded-Prefix keeps the prefix to itself in both directions.
func (x *exchange) restorePrefix() {
	if x.prefix == "" || x.request.Header.Get(forwardedPrefix) == "" {
		return
	}
	for i := range x.response.Header {
		f := &x.response.Header[i]
		switch {
		case message.Equal(f.Name, "Location"), message.Equal(f.Name, "Content-Location"):
			f.Value = x.prefixLocation(f.Value)
		case message.Equal(f.Name, "Refresh"):
			f.Value = x.prefixRefresh(f.Value)
		case message.Equal(f.Name, "Set-Cookie"):
			f.Value = x.prefixCookie(f.Value)
		}
	}
}

// needsPrefix reports whether a path lacks the prefix, and with it would lead back to this upstream. So it is false
// where the upstream knows its public address, or names a page that the prefix does not cover.
func (x *exchange) needsPrefix(path string) bool {
	if !strings.HasPrefix(path, "/") {
		return false
	}
	for _, prefix := range [...]string{x.prefix, x.request.Header.Get(forwardedPrefix)} {
		if prefix != "" && strings.HasPrefix(path+"/", strings.TrimSuffix(prefix, "/")+"/") {
			return false
		}
	}
	for _, method := range [...]string{"GET", x.request.Method} {
		index := x.table.Router.Match(method, x.host, x.prefix+path)
		if index == router.None {
			continue
		}
		if r := &x.table.routes[index]; r.Upstream == x.route.Upstream && r.Strip == x.route.Strip {
			return true
		}
	}
	return false
}

func (x *exchange) prefixLocation(location string) string {
	origin, host, target := splitOrigin(location)
	if origin != "" && !x.isOwnHost(host, withoutDefaultPort) {
		return location
	}
	if origin != "" && !strings.HasPrefix(target, "/") {
		target = "/" + target
	}
	if !x.needsPrefix(target[:strings.IndexAny(target+"?", "?#")]) {
		return location
	}
	if withoutDefaultPort(host) != withoutDefaultPort(x.host) {
		origin = "" // The upstream's own name is of no use to the client.
	}
	return origin + x.prefix + target
}

// prefixRefresh takes a value such as "5; url=/next", whose URL may be quoted.
func (x *exchange) prefixRefresh(refresh string) string {
	_, location, _ := strings.Cut(refresh, "=")
	location = strings.TrimLeft(location, ` '"`)
	return strings.TrimSuffix(refresh, location) + x.prefixLocation(location)
}

// withoutDefaultPort also lowers a host's case.
func withoutDefaultPort(host string) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(host, ":80"), ":443"))
}

// splitOrigin divides an HTTP URL into its scheme and host, the host alone, and the rest.
// For any other reference, it returns only the rest.
func splitOrigin(reference string) (origin, host, rest string) {
	for _, scheme := range [...]string{"http://", "https://", "//"} {
		if message.HasPrefix(reference, scheme) {
			end := len(scheme) + strings.IndexAny(reference[len(scheme):]+"/", "/?#")
			return reference[:end], reference[len(scheme):end], reference[end:]
		}
	}
	return "", "", reference
}

// isOwnHost reports whether a host, once normalized, is the one that the client asked for or one of the upstream's.
func (x *exchange) isOwnHost(host string, normalize func(string) string) bool {
	host = normalize(host)
	return host == normalize(x.host) || host == normalize(x.request.Host) || host == normalize(x.server.Authority())
}

// prefixCookie leaves Path=/ alone: it covers the prefix already, and other routes may rely on the cookie.
func (x *exchange) prefixCookie(cookie string) string {
	parts := strings.Split(cookie, ";")
	for i := 1; i < len(parts); i++ {
		name, path, _ := strings.Cut(parts[i], "=")
		path = cmp.Or(strings.TrimSpace(path), "/")
		if message.Equal(strings.TrimSpace(name), "Path") && path != "/" && x.needsPrefix(path) {
			parts[i] = name + "=" + x.prefix + path
		}
	}
	return strings.Join(parts, ";")
}
