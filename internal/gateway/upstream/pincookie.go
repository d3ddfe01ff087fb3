package upstream

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

// pinCookieName names the cookie that the gateway sets when a client signs in on a connection. It tells that client from
// the other users of a proxy that has not declared itself. It is no credential: it opens nothing on another connection.
const pinCookieName = "brunt_client"

// pinCookie is what a pinned connection knows of its user's cookie.
type pinCookie struct {
	value string
	// required says that the user is known to keep cookies, so that a request without this one is somebody else's.
	required bool
}

// bind takes a request with connection credentials. It returns a Set-Cookie value if the client has no cookie yet.
// A client keeps one value for all of its connections.
func (c *pinCookie) bind(request message.Header) (setCookie string) {
	if sent := sentPinCookie(request); sent != "" {
		c.value, c.required = strings.Clone(sent), true
		return ""
	}
	c.value = rand.Text()
	c.required = isBrowser(request)
	return pinCookieName + "=" + c.value + "; Path=/; HttpOnly"
}

// contradicts reports whether a request without credentials is from another client than the one that signed in.
func (c *pinCookie) contradicts(request message.Header) bool {
	sent := sentPinCookie(request)
	if sent == "" {
		return c.required
	}
	return c.value != "" && sent != c.value
}

// observe takes a request without credentials that does not contradict the cookie.
func (c *pinCookie) observe(request message.Header) {
	if c.value != "" && sentPinCookie(request) == c.value {
		c.required = true
	}
}

func isBrowser(request message.Header) bool {
	return strings.HasPrefix(request.Get("User-Agent"), "Mozilla/")
}

func sentPinCookie(request message.Header) string {
	parsed := http.Request{Header: http.Header{"Cookie": slices.Collect(request.Values("Cookie"))}}
	cookie, err := parsed.Cookie(pinCookieName)
	if err != nil {
		return ""
	}
	return cookie.Value
}
