package upstream

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

// NTLM, Negotiate and Kerberos authenticate a connection: the server takes every later request on it to be
// from the same user. So such credentials are sent only on a connection that is pinned to one client connection.
// A pinned connection is dialed for its pin, never enters a pool, and is closed with the client's.
//
// A proxy may put many users on one client connection, and need not say that it is one. Once a connection shows any
// sign of a second user, it counts as a proxy's for good, and nothing stays signed in on it. The surest sign is the
// gateway's own cookie, which a browser must show to use a connection that it has signed in.

const (
	// maxPins bounds the upstream connections that one client connection keeps.
	maxPins = 64
	// maxPinWait is how long a request waits for an HTTP/1.1 connection that another of its client's is using.
	maxPinWait = time.Second
)

// HasConnectionCredentials reports whether a request has credentials that authenticate its connection.
// Proxy-Authorization needs no look, because it is never forwarded.
func HasConnectionCredentials(request message.Header) bool {
	for credentials := range request.Items("Authorization") {
		if isConnectionScheme(credentials) {
			return true
		}
	}
	return false
}

// isConnectionScheme goes by prefixes, as a lax server might. "Nego" stands for Negotiate and Nego2.
func isConnectionScheme(value string) bool {
	return message.HasPrefix(value, "NTLM") || message.HasPrefix(value, "Nego") || message.HasPrefix(value, "Kerberos")
}

// ContinuesHandshake reports whether a response has a challenge that must be answered on the same connection.
func ContinuesHandshake(response *message.Head) bool {
	if response.Status != 401 {
		return false
	}
	for challenge := range response.Header.Items("WWW-Authenticate") {
		if isConnectionScheme(challenge) && strings.ContainsAny(challenge, " \t") {
			return true
		}
	}
	return false
}

// hasInitialToken reports whether a request has the first token of a GSS-API exchange, such as a Kerberos ticket,
// which is good on any connection. Its first byte is 0x60 (RFC 2743, section 3.1), which base64 writes as Y.
func hasInitialToken(request message.Header) bool {
	_, token, _ := strings.Cut(request.Get("Authorization"), " ")
	return strings.HasPrefix(token, "Y")
}

// Pins holds the pinned connections of one client connection. The zero value is ready, and safe for concurrent use.
type Pins struct {
	used    atomic.Bool   // false spares the lock
	proxied atomic.Bool   // the client connection counts as a proxy's
	agent   atomic.Uint64 // the digest of its first request's User-Agent and Accept-Language, or zero

	mu     sync.Mutex // guards the rest
	pins   []*pin     // the least recently used first
	closed bool
}

type pinKey struct{ upstream, proxiedFor string }

// pin is one pinned connection, and outlasts it if the server closes that.
type pin struct {
	key  pinKey
	turn chan struct{} // holds a value while a request has the right to link

	mu         sync.Mutex // guards the rest
	server     *Server
	link       *link         // an HTTP/1.1 connection, while it is idle
	transport  *transport    // or an HTTP/2 one, which the client's requests can use together
	challenged bool          // the last response continued a handshake
	refused    bool          // the last response was a 401
	signedIn   uint64        // the digest of the Authorization that the connection was accepted with, or zero
	cookies    cookieHistory // the application's
	ownCookie  string        // the value of the gateway's cookie that the signed-in browser has, or empty
	closed     bool
}

func newPin(key pinKey) *pin {
	return &pin{key: key, turn: make(chan struct{}, 1), cookies: cookieHistory{}}
}

// Lease is one request's use of a pinned connection. It must be released after its last call has finished.
type Lease struct {
	owner         *Pins // nil if the connection is for this request alone
	pin           *pin
	transport     *transport // that it holds, or nil
	credentials   bool
	authorization uint64 // the digest of that header
	setCookie     string // to add to a response that accepts the credentials, or empty
	hasTurn       bool
	challenged    bool
}

// Has reports whether the client has sent connection credentials to u, other than as a declared proxy.
func (p *Pins) Has(u *Upstream) bool {
	return p.used.Load() && p.find(pinKey{upstream: u.Name}, false) != nil
}

// Notice must be given every request of the client connection, as it was received, and whether that is declared to come
// from a proxy. A browser's User-Agent and Accept-Language stay the same, so a change is taken for another user.
func (p *Pins) Notice(request message.Header, declaredProxy bool) {
	if p.proxied.Load() {
		return
	}
	if declaredProxy {
		p.markProxied()
		return
	}
	agent := maphash.Comparable(seed, [2]string{request.Get("User-Agent"), request.Get("Accept-Language")})
	if p.agent.Load() == 0 {
		p.agent.CompareAndSwap(0, agent)
	}
	if p.agent.Load() != agent {
		p.markProxied()
	}
}

// markProxied gives up the signed-in connections. Calls that are under way on them finish, as does a handshake.
func (p *Pins) markProxied() {
	p.proxied.Store(true)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, known := range p.pins {
		known.signOut()
	}
}

// Lease returns nil for a request that is to use the shared connections. Notice must have been given the request.
//
// proxiedFor is empty unless the client connection is a declared proxy's, and is then the address of the user. Since
// one address may be that of many users, a proxy's connection stays pinned only from one leg of a handshake to the
// next.
func (p *Pins) Lease(scope Scope, u *Upstream, request message.Header, proxiedFor string) *Lease {
	credentials := HasConnectionCredentials(request)
	if !credentials && (p.proxied.Load() || !p.used.Load()) {
		return nil
	}
	key := pinKey{u.Name, proxiedFor}
	found := p.find(key, credentials)
	if found == nil {
		return nil
	}
	lease := &Lease{owner: p, pin: found, credentials: credentials, authorization: digestOfAuthorization(request)}
	lease.hasTurn = found.takeTurn(scope.Context(), !hasInitialToken(request))
	switch {
	case lease.hasTurn && lease.admit(request):
		return lease
	case credentials:
		return &Lease{pin: newPin(key), credentials: true}
	}
	lease.endTurn()
	return nil
}

func digestOfAuthorization(request message.Header) uint64 {
	return digest(strings.Join(slices.Collect(request.Values("Authorization")), "\n"))
}

// admit reports whether a request that has its turn may use the pin, as one with credentials always may.
// A new handshake gets a new connection, where no earlier identity can linger.
func (l *Lease) admit(request message.Header) bool {
	if !l.isProxied() && l.isOtherUser(request) {
		l.owner.markProxied()
	}
	p := l.pin
	p.mu.Lock()
	defer p.mu.Unlock()
	proxied := l.isProxied()
	if !l.credentials && (proxied || p.challenged) {
		return false
	}
	repeated := !proxied && l.authorization == p.signedIn
	if l.credentials && !p.challenged && !repeated {
		p.signedIn = 0
		p.disconnect()
	}
	if proxied {
		return true
	}
	p.cookies.observeRequest(request)
	if l.credentials {
		p.ownCookie, l.setCookie = pinCookieFor(request)
	}
	return true
}

// isOtherUser reports whether a request shows that it is not from the user whom the pin has served.
func (l *Lease) isOtherUser(request message.Header) bool {
	p := l.pin
	p.mu.Lock()
	defer p.mu.Unlock()
	// A bearer token is no such sign, since an application may use one behind the server's own authentication.
	authorization := request.Get("Authorization")
	hasPassword := message.HasPrefix(authorization, "Basic") || message.HasPrefix(authorization, "Digest")
	signsIn := hasPassword || l.credentials && l.authorization != p.signedIn
	// The signed-in user has no reason to sign in again before a 401.
	unprompted := p.signedIn != 0 && !p.refused
	lacksCookie := !l.credentials && p.signedIn != 0 && p.ownCookie != "" && sentPinCookie(request) != p.ownCookie
	return signsIn && unprompted || lacksCookie || p.cookies.contradicts(request)
}

func (l *Lease) isProxied() bool { return l.owner != nil && l.owner.proxied.Load() }

func (p *Pins) find(key pinKey, create bool) *pin {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.pins, func(known *pin) bool { return known.key == key }); i >= 0 {
		found := p.pins[i]
		p.pins = append(slices.Delete(p.pins, i, i+1), found)
		return found
	}
	if !create {
		return nil
	}
	created := newPin(key)
	if p.closed {
		created.close()
		return created
	}
	if len(p.pins) == maxPins {
		p.pins[0].close()
		p.pins = slices.Delete(p.pins, 0, 1)
	}
	p.pins = append(p.pins, created)
	p.used.Store(true)
	return created
}

// Close closes every pinned connection. One that is in use is closed when its calls finish.
func (p *Pins) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, known := range p.pins {
		known.close()
	}
	p.pins, p.closed = nil, true
}

func (p *pin) takeTurn(ctx context.Context, wait bool) bool {
	select {
	case p.turn <- struct{}{}:
		return true
	default:
	}
	if !wait {
		return false
	}
	select {
	case p.turn <- struct{}{}:
		return true
	case <-ctx.Done():
	case <-time.After(maxPinWait):
	}
	return false
}

// signOut gives up the connection, unless that is between the legs of a handshake.
func (p *pin) signOut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.challenged {
		p.signedIn = 0
		p.disconnect()
	}
}

func (p *pin) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.disconnect()
}

// disconnect must be called with mu held.
func (p *pin) disconnect() {
	if p.link != nil {
		p.link.socket.Close()
	}
	if p.transport != nil {
		p.transport.release()
	}
	p.server, p.link, p.transport = nil, nil, nil
}

// put takes back the HTTP/1.1 connection after a call.
func (p *pin) put(s *Server, l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disconnect()
	if p.closed {
		l.socket.Close()
		return
	}
	p.server, p.link = s, l
}

// take returns the connection to s, of either kind, if there is one that can be used.
// The caller must release a transport.
func (p *pin) take(s *Server, needs Needs) (*link, *transport) {
	p.mu.Lock()
	defer p.mu.Unlock()
	suits := p.server != nil && s.succeeds(p.server)
	switch {
	case suits && p.transport != nil && !needs.Upgrade:
		return nil, p.transport.hold()
	case suits && p.link != nil && !needs.Fresh && !needs.GRPC && p.link.usable():
		l := p.link
		p.link = nil
		return l, nil
	}
	p.signedIn = 0
	p.disconnect()
	return nil, nil
}

// newTransport returns one that the caller must release.
func (p *pin) newTransport(s *Server) *transport {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.transport != nil && s.succeeds(p.server) {
		return p.transport.hold()
	}
	p.disconnect()
	t := new(transport)
	if p.closed {
		t.close()
	}
	p.server, p.transport = s, t.hold()
	return t.hold()
}

// Server returns the server of u that the connection goes to, even after a reload. It returns nil if there is no
// connection yet, or if that server is down or gone. l may be nil.
func (l *Lease) Server(u *Upstream) *Server {
	if l == nil {
		return nil
	}
	l.pin.mu.Lock()
	defer l.pin.mu.Unlock()
	for _, s := range u.Servers() {
		if l.pin.server != nil && s.succeeds(l.pin.server) && !s.down.Load() {
			return s
		}
	}
	return nil
}

// connect begins a call on the pinned connection. If that is gone and the request has no credentials with which
// to authenticate another, it returns no call and no error.
func (l *Lease) connect(scope Scope, s *Server, slot *Slot, needs Needs) (Call, error) {
	l.releaseTransport()
	idle, multiplexed := l.pin.take(s, needs)
	if idle != nil {
		slot.begin(s, idle, true, l.pin)
		return slot, nil
	}
	if multiplexed == nil && !l.credentials {
		l.endTurn()
		l.owner, l.pin = nil, newPin(l.pin.key) // The request has no more to do with the client's pin.
		return nil, nil
	}
	// Windows authentication needs HTTP/1.1, so HTTP/2 is used only where nothing else can work.
	onlyHTTP2 := s.origin.Scheme == "h2c" || needs.GRPC && s.tls != nil && s.upstream.HTTP2
	if multiplexed == nil && onlyHTTP2 && !needs.Upgrade {
		multiplexed = l.pin.newTransport(s)
	}
	if multiplexed != nil {
		l.transport = multiplexed
		if !l.isProxied() {
			l.endTurn()
		}
		return s.connectThrough(multiplexed, scope, slot, needs, l.pin)
	}
	dialed, err := s.dial(scope.Context(), false)
	if err != nil {
		return nil, err
	}
	slot.begin(s, dialed, false, l.pin)
	return slot, nil
}

// Observe takes the head of the final response before the client does, and may add a cookie to it. l may be nil.
func (l *Lease) Observe(response *message.Head) {
	if l == nil {
		return
	}
	p := l.pin
	p.mu.Lock()
	defer p.mu.Unlock()
	// A call that outlasts its HTTP/2 connection's pinning says nothing of the next connection.
	if l.transport != nil && l.transport != p.transport {
		return
	}
	l.challenged = l.credentials && ContinuesHandshake(response)
	p.challenged = l.challenged
	p.refused = response.Status == 401
	if l.credentials && !p.refused {
		p.signedIn = l.authorization
	}
	p.cookies.observeResponse(response.Header)
	// Some clients replace all their cookies with those of a challenge.
	if l.setCookie != "" && !p.refused {
		response.Header.Add("Set-Cookie", l.setCookie)
	}
}

// Release ends the lease. l may be nil.
func (l *Lease) Release() {
	if l == nil {
		return
	}
	switch {
	case l.owner == nil:
		l.pin.close()
	case l.isProxied() && l.hasTurn && !l.challenged:
		l.forget()
	}
	l.releaseTransport()
	l.endTurn()
}

func (l *Lease) releaseTransport() {
	if l.transport != nil {
		l.transport.release()
		l.transport = nil
	}
}

// forget closes the connection. A request that is waiting for its turn finds none, and dials its own.
func (l *Lease) forget() {
	l.pin.mu.Lock()
	defer l.pin.mu.Unlock()
	l.pin.challenged = false
	l.pin.disconnect()
}

func (l *Lease) endTurn() {
	if l.hasTurn {
		l.hasTurn = false
		<-l.pin.turn
	}
}
