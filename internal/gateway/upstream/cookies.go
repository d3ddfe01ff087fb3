package upstream

import (
	"hash/maphash"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

const (
	// maxCookies bounds the names that are remembered for one pinned connection.
	maxCookies = 64
	// maxCookieValues allows for cookies of one name on several paths, and for requests that cross a change of value.
	maxCookieValues = 4
	// minIdentifier is the length from which a value may identify someone. Shorter ones are taken for preferences.
	minIdentifier = 16
)

var seed = maphash.MakeSeed()

func digest(text string) uint64 { return maphash.String(seed, text) }

// cookieHistory is what a pinned connection has shown of its user's cookies, by the digest of their names.
//
// One user's cookies change too, by scripts and by responses on other connections. So a difference counts only where
// that is unlikely to be the cause.
type cookieHistory map[uint64]*knownCookie

type knownCookie struct {
	values   []uint64 // digests, the latest last
	httpOnly bool     // the server set it on this connection, and no script can change it
	siteWide bool     // it also has no expiry and is for every path
	returned bool     // the client has sent it since
}

// contradicts reports whether a request's cookies are those of another user. They are if an HttpOnly cookie has another
// value, if a site-wide one has gone, or if an identifier has changed and none has stayed the same.
func (h cookieHistory) contradicts(request message.Header) bool {
	matches := map[uint64]bool{} // has an entry for each known name that the request has
	var sameIdentifier, otherIdentifier bool
	for _, c := range requestCookies(request) {
		name := digest(c.Name)
		known := h[name]
		if known == nil {
			continue
		}
		same := slices.Contains(known.values, digest(c.Value))
		matches[name] = matches[name] || same
		if len(c.Value) >= minIdentifier {
			sameIdentifier = sameIdentifier || same
			otherIdentifier = otherIdentifier || !same
		}
	}
	for name, known := range h {
		same, present := matches[name]
		changed := present && !same && known.httpOnly
		gone := !present && known.siteWide && known.returned
		if changed || gone {
			return true
		}
	}
	return otherIdentifier && !sameIdentifier
}

// observeRequest takes a request of the connection's user.
func (h cookieHistory) observeRequest(request message.Header) {
	for _, c := range requestCookies(request) {
		if known := h.add(c); known != nil {
			known.returned = true
		}
	}
}

func (h cookieHistory) observeResponse(response message.Header) {
	for line := range response.Values("Set-Cookie") {
		c, err := http.ParseSetCookie(line)
		if err != nil {
			continue
		}
		expired := c.MaxAge < 0 || !c.Expires.IsZero() && c.Expires.Before(time.Now())
		if expired {
			delete(h, digest(c.Name))
			continue
		}
		known := h.add(c)
		if known == nil {
			continue
		}
		lasting := c.MaxAge == 0 && c.RawExpires == ""
		known.httpOnly = c.HttpOnly
		// A browser leaves a strict cookie out when it follows a link from another site.
		known.siteWide = c.HttpOnly && lasting && c.Path == "/" && c.SameSite != http.SameSiteStrictMode
		known.returned = known.returned && known.siteWide
	}
}

// add returns nil if there is no room for another name.
func (h cookieHistory) add(c *http.Cookie) *knownCookie {
	name, value := digest(c.Name), digest(c.Value)
	known := h[name]
	if known == nil {
		if len(h) == maxCookies {
			return nil
		}
		known = new(knownCookie)
		h[name] = known
	}
	known.values = slices.DeleteFunc(known.values, func(other uint64) bool { return other == value })
	if len(known.values) == maxCookieValues {
		known.values = slices.Delete(known.values, 0, 1)
	}
	known.values = append(known.values, value)
	return known
}

// requestCookies leaves out those that are malformed.
func requestCookies(request message.Header) []*http.Cookie {
	line := strings.Join(slices.Collect(request.Values("Cookie")), "; ")
	parsed := http.Request{Header: http.Header{"Cookie": {line}}}
	return parsed.Cookies()
}
