package upstream

import (
	"crypto/subtle"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

// Lease is one request's use of a pinned connection. It must be released after its last call has finished.
type Lease struct {
	owner         *Pins // nil if the connection is for this request alone
	pin           *pin
	transport     *transport // the transport that the lease holds, or nil
	credentials   bool
	token         token  // of its credentials
	authorization uint64 // the digest of that header
	cookie        string // the value that the request has, or empty
	hasTurn       bool
	challenged    bool
}

// Lease returns nil for a request that is to use the shared connections.
//
// proxiedFor is empty unless the client connection is a declared proxy's, and is then the address of the user. A proxy
// may send that user's next request on any connection, so its connection stays pinned only from one leg of a handshake
// to the next.
func (p *Pins) Lease(scope Scope, u *Upstream, request message.Header, proxiedFor string) *Lease {
	credentials := HasConnectionCredentials(request)
	if !credentials && !p.used.Load() {
		return nil
	}
	cookie := pinCookieOf(request)
	if !credentials && cookie == "" {
		return nil
	}
	key := pinKey{u.Name, proxiedFor}
	found := p.find(key, credentials)
	if found == nil {
		return nil
	}
	lease := &Lease{
		owner: p, pin: found, credentials: credentials, cookie: cookie,
		token: tokenOf(request.Get("Authorization")), authorization: digestOfAuthorization(request),
	}
	lease.hasTurn = found.takeTurn(scope.Context(), !lease.token.hasGSSHeader())
	switch {
	case lease.hasTurn && lease.admit():
		return lease
	case credentials:
		return &Lease{pin: newPin(key), credentials: true}
	}
	lease.endTurn()
	return nil
}

var seed = maphash.MakeSeed()

func digestOfAuthorization(request message.Header) uint64 {
	return maphash.String(seed, strings.Join(slices.Collect(request.Values("Authorization")), "\n"))
}

// admit reports whether a request that has its turn may use the pin, as one with credentials always may.
// A new handshake gets a new connection, where no earlier identity can linger.
func (l *Lease) admit() bool {
	p := l.pin
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case !l.credentials:
		return subtle.ConstantTimeCompare([]byte(l.cookie), []byte(p.cookie)) == 1
	case p.challenged && !l.token.beginsHandshake():
		p.challenged = false // Only one request may answer a challenge.
	case l.authorization != p.signedIn:
		p.challenged = false
		p.signOut()
		p.disconnect()
	}
	return true
}

func (l *Lease) isProxied() bool { return l.pin.key.proxiedFor != "" }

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
	// An earlier attempt gave up its turn, so another user may have signed in on the pin since.
	if l.owner != nil && !l.hasTurn {
		l.detach()
	}
	idle, multiplexed := l.pin.take(s, needs)
	if idle != nil {
		slot.begin(s, idle, true, l.pin)
		return slot, nil
	}
	if multiplexed == nil && !l.credentials {
		l.detach()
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
	dialed, err := s.dial(scope.Context(), false, slot.Shard)
	if err != nil {
		return nil, err
	}
	slot.begin(s, dialed, false, l.pin)
	return slot, nil
}

// Observe takes the head of the final response before the client does, and may add a cookie to it. l may be nil.
func (l *Lease) Observe(response *message.Head) {
	if l == nil || l.owner == nil || !l.credentials {
		return
	}
	p := l.pin
	p.mu.Lock()
	defer p.mu.Unlock()
	// A call that outlasts its HTTP/2 connection's pinning says nothing of the next connection.
	if l.transport != nil && l.transport != p.transport {
		return
	}
	l.challenged = ContinuesHandshake(response)
	p.challenged = l.challenged
	if response.Status == 401 || l.isProxied() || l.token.isNTLMNegotiate() {
		p.signOut()
		return
	}
	// A client keeps one value for all of its connections.
	if l.cookie == "" {
		l.cookie = setPinCookie(response)
	}
	p.signedIn, p.cookie = l.authorization, l.cookie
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

// detach leaves the client's pin for one that serves this request alone.
func (l *Lease) detach() {
	l.endTurn()
	l.owner, l.pin = nil, newPin(l.pin.key)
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
