package hub

import (
	"bytes"
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/wire/wsframe"
)

// Refusal is an error for Authenticate to return, whose status and message the client is shown.
type Refusal struct {
	Status  int // from 400 to 599; any other means 403
	Message string
}

func (r Refusal) Error() string { return r.Message }

// ServeHTTP upgrades the request, or says why not. It returns at once, and the request's context
// ends with it. Headers that were set on w, such as cookies, go out with the upgrade.
func (h *Hub[T]) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.counts.handshakes.Add(1)
	if !h.admit() { // first, so that a storm of clients spares whatever Authenticate asks
		h.counts.turnedAway.Add(1)
		w.Header().Set("Retry-After", "1")
		refuse(w, Refusal{http.StatusServiceUnavailable, "The server is full, or is shutting down."})
		return
	}
	var c *Conn[T]
	defer func() {
		if c == nil {
			h.releaseAdmission()
		}
	}()
	data, err := h.vet(w.Header(), r)
	if err != nil {
		refuse(w, err)
		return
	}
	conn, buffers, err := http.NewResponseController(w).Hijack()
	if err != nil {
		refuse(w, Refusal{
			http.StatusInternalServerError,
			"The connection cannot be taken over: a middleware's ResponseWriter needs an Unwrap method.",
		})
		return
	}
	c = &Conn[T]{Data: data, hub: h}
	early, _ := buffers.Peek(buffers.Reader.Buffered())
	c.start(conn, early, c.negotiate(w.Header(), r))
}

func refuse(w http.ResponseWriter, err error) {
	refusal := Refusal{http.StatusUnauthorized, "Unauthorized"}
	if byPointer, ok := errors.AsType[*Refusal](err); ok {
		refusal = *byPointer
	}
	errors.As(err, &refusal)
	if refusal.Status < 400 || refusal.Status > 599 {
		refusal.Status = http.StatusForbidden
	}
	http.Error(w, refusal.Message, refusal.Status)
}

func (h *Hub[T]) vet(response http.Header, r *http.Request) (data T, err error) {
	keys := r.Header["Sec-Websocket-Key"]
	switch {
	case r.Method != http.MethodGet:
		response.Set("Allow", http.MethodGet)
		err = Refusal{http.StatusMethodNotAllowed, "A WebSocket opens with GET."}
	case r.ProtoMajor != 1 || r.ProtoMinor < 1:
		err = Refusal{http.StatusHTTPVersionNotSupported, "A WebSocket opens over HTTP/1.1."}
	case !lists(r.Header["Connection"], "upgrade", strings.EqualFold) ||
		!lists(r.Header["Upgrade"], "websocket", strings.EqualFold),
		r.Header.Get("Sec-Websocket-Version") != "13":
		response.Set("Connection", "Upgrade")
		response.Set("Upgrade", "websocket")
		response.Set("Sec-Websocket-Version", "13")
		err = Refusal{http.StatusUpgradeRequired, "This is for WebSockets, of version 13."}
	case len(keys) != 1 || !isNonce(keys[0]) || r.ContentLength != 0:
		err = Refusal{
			http.StatusBadRequest, "A handshake has one Sec-WebSocket-Key of 16 bytes in base64, and no body.",
		}
	case !h.allowsOrigin(r):
		err = Refusal{http.StatusForbidden, "Pages of that origin may not connect."}
	case h.options.Authenticate != nil:
		return h.options.Authenticate(r)
	}
	return data, err
}

func lists(values []string, token string, equal func(a, b string) bool) bool {
	for item := range strings.SplitSeq(strings.Join(values, ","), ",") {
		if equal(strings.TrimSpace(item), token) {
			return true
		}
	}
	return false
}

func isNonce(key string) bool {
	nonce, err := base64.StdEncoding.DecodeString(key)
	return err == nil && len(nonce) == 16
}

func (h *Hub[T]) allowsOrigin(r *http.Request) bool {
	for _, origin := range r.Header["Origin"] {
		listed := slices.ContainsFunc(h.options.Origins, func(allowed string) bool {
			return allowed == "*" || strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin)
		})
		if !listed && !isOwnOrigin(origin, r) {
			return false
		}
	}
	return true
}

// isOwnOrigin lets an https page reach a plain listener, since a proxy may have ended the TLS.
func isOwnOrigin(origin string, r *http.Request) bool {
	page, err := url.Parse(origin)
	if err != nil || page.Host == "" || page.Scheme != "https" && (page.Scheme != "http" || r.TLS != nil) {
		return false
	}
	usualPort := ":443"
	if page.Scheme == "http" {
		usualPort = ":80"
	}
	return strings.EqualFold(strings.TrimSuffix(page.Host, usualPort), strings.TrimSuffix(r.Host, usualPort))
}

// ownHeaders are never taken from a middleware.
var ownHeaders = map[string]bool{
	"Upgrade": true, "Connection": true, "Content-Length": true, "Transfer-Encoding": true,
	"Sec-Websocket-Accept": true, "Sec-Websocket-Protocol": true, "Sec-Websocket-Extensions": true,
}

// negotiate settles the subprotocol and compression, and returns the response.
func (c *Conn[T]) negotiate(extra http.Header, r *http.Request) []byte {
	response, options := bytes.NewBuffer(make([]byte, 0, 256)), &c.hub.options
	response.WriteString("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ")
	response.WriteString(wsframe.Accept(r.Header.Get("Sec-Websocket-Key")) + "\r\n")
	for i, name := range options.Subprotocols {
		if lists(r.Header["Sec-Websocket-Protocol"], name, func(a, b string) bool { return a == b }) {
			c.subprotocol = uint16(i + 1)
			response.WriteString("Sec-WebSocket-Protocol: " + name + "\r\n")
			break
		}
	}
	if options.Deflate {
		if answer, bits := wsframe.AcceptDeflate(r.Header["Sec-Websocket-Extensions"]); answer != "" {
			c.windowBits = uint8(bits)
			response.WriteString("Sec-WebSocket-Extensions: " + answer + "\r\n")
		}
	}
	extra.WriteSubset(response, ownHeaders)
	response.WriteString("\r\n")
	return response.Bytes()
}

// start takes conn over and sends the response. early is what the client sent without waiting for that.
func (c *Conn[T]) start(conn net.Conn, early []byte, response []byte) {
	h := c.hub
	h.everyone.mu.Lock()
	c.mu.Lock()
	c.scheduled = true // no dispatch may begin until it is whole
	c.membership(&h.everyone)
	h.everyone.mu.Unlock()
	if h.poller == nil || len(early) > 0 || !h.poller.adopt(c, conn) {
		c.startPump(conn, bytes.Clone(early))
	}
	c.timer.owner, c.heard = c, h.wheel.now()
	c.awaitSilence()
	c.writeNow(response)
	if h.draining.Load() { // Shutdown may have passed it by
		c.beginClose(closing, Closure{Code: GoingAway})
	}
	c.mu.Unlock()
	h.callbacks.add(c)
}
