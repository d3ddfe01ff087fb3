package upstream

import (
	"crypto/rand"
	"strings"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

// pinCookieName names the cookie that the gateway sets when a browser signs in on a connection. It tells that browser
// from the other users of a proxy that has not declared itself. It is no credential: it opens nothing on another
// connection. Other clients get none, since they may keep no cookies, or mishandle one that they did not expect.
const pinCookieName = "brunt_client"

// pinCookieFor takes a request with connection credentials. It returns the value that the client's later requests must
// show, which is empty unless that is a browser, and a Set-Cookie line if the browser has no value yet. A browser keeps
// one value for all of its connections.
func pinCookieFor(request message.Header) (value, setCookie string) {
	if sent := sentPinCookie(request); sent != "" {
		return strings.Clone(sent), ""
	}
	if !isBrowser(request) {
		return "", ""
	}
	value = rand.Text()
	return value, pinCookieName + "=" + value + "; Path=/; HttpOnly"
}

// isBrowser asks for a language too, since many tools borrow a browser's User-Agent.
func isBrowser(request message.Header) bool {
	return strings.HasPrefix(request.Get("User-Agent"), "Mozilla/") && request.Get("Accept-Language") != ""
}

func sentPinCookie(request message.Header) string {
	for _, cookie := range requestCookies(request) {
		if cookie.Name == pinCookieName {
			return cookie.Value
		}
	}
	return ""
}
