package upstream

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

// pinCookieName names the cookie that the gateway sets when a client signs in on a connection. It tells that client
// from the other users of a proxy that has not declared itself. It is no credential: it opens nothing on another
// connection.
const pinCookieName = "brunt_client"

// pinCookieOf returns the value of the cookie in a request, or an empty string.
func pinCookieOf(request message.Header) string {
	parsed := http.Request{Header: http.Header{"Cookie": slices.Collect(request.Values("Cookie"))}}
	cookie, err := parsed.Cookie(pinCookieName)
	if err != nil {
		return ""
	}
	return strings.Clone(cookie.Value)
}

// setPinCookie adds the cookie to a response, and returns its new value. It also keeps the response out of shared
// caches, which could give the same value to others.
func setPinCookie(response *message.Head) string {
	value := rand.Text()
	response.Header.Add("Set-Cookie", pinCookieName+"="+value+"; Path=/; HttpOnly")
	response.Header.Add("Cache-Control", "private")
	return value
}
