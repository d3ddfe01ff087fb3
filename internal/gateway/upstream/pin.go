package upstream

import (
	"context"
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
	used atomic.Bool // false spares the lock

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
	link       *link      // an HTTP/1.1 connection, while it is idle
	transport  *transport // or an HTTP/2 one, which the client's requests can use together
	challenged bool       // the last response continued a handshake
	closed     bool
}

func newPin(key pinKey) *pin { return &pin{key: key, turn: make(chan struct{}, 1)} }

// Lease is one request's use of a pinned connection. It must be released after its last call has finished.
type Lease struct {
	owner       *Pins // nil if the connection is for this request alone
	pin         *pin
	credentials bool
	hasTurn     bool
	challenged  bool
}

// Has reports whether the client has sent connection credentials to u, other than as a proxy.
func (p *Pins) Has(u *Upstream) bool {
	return p.used.Load() && p.find(pinKey{upstream: u.Name}, false) != nil
}

// Lease returns nil for a request that is to use the shared connections.
//
// proxiedFor is empty unless the client connection is a proxy's, and is then the address of the user. Since one
// address may be that of many users, such a connection stays pinned only from one leg of a handshake to the next.
func (p *Pins) Lease(scope Scope, u *Upstream, request message.Header, proxiedFor string) *Lease {
	credentials := HasConnectionCredentials(request)
	if !credentials && (proxiedFor != "" || !p.used.Load()) {
		return nil
	}
	key := pinKey{u.Name, proxiedFor}
	found := p.find(key, credentials)
	if found == nil {
		return nil
	}
	lease := &Lease{owner: p, pin: found, credentials: credentials}
	lease.hasTurn = found.takeTurn(scope.Context(), !hasInitialToken(request))
	switch {
	case lease.hasTurn && (credentials || !found.isChallenged()):
		return lease
	case credentials:
		return &Lease{pin: newPin(key), credentials: true}
	}
	lease.endTurn()
	return nil
}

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

// Close closes every pinned connection. An HTTP/1.1 one that is in use is closed when its call finishes.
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

func (p *pin) isChallenged() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.challenged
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
		p.transport.close()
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
func (p *pin) take(s *Server, needs Needs) (*link, *transport) {
	p.mu.Lock()
	defer p.mu.Unlock()
	suits := p.server != nil && s.succeeds(p.server)
	switch {
	case suits && p.transport != nil && !needs.Upgrade:
		return nil, p.transport
	case suits && p.link != nil && !needs.Fresh && !needs.GRPC && p.link.usable():
		l := p.link
		p.link = nil
		return l, nil
	}
	p.disconnect()
	return nil, nil
}

func (p *pin) newTransport(s *Server) *transport {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.transport != nil && s.succeeds(p.server) {
		return p.transport
	}
	p.disconnect()
	t := s.newPinnedTransport()
	if p.closed {
		t.close()
	}
	p.server, p.transport = s, t
	return t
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
		if l.pin.key.proxiedFor == "" {
			l.endTurn()
		}
		return newStream(scope.Context(), s, needs, multiplexed), nil
	}
	dialed, err := s.dial(scope.Context(), false)
	if err != nil {
		return nil, err
	}
	slot.begin(s, dialed, false, l.pin)
	return slot, nil
}

// Observe takes the head of the final response, before the client does. l may be nil.
func (l *Lease) Observe(response *message.Head) {
	if l == nil {
		return
	}
	l.challenged = ContinuesHandshake(response)
	l.pin.mu.Lock()
	defer l.pin.mu.Unlock()
	l.pin.challenged = l.challenged
}

// Release ends the lease. l may be nil.
func (l *Lease) Release() {
	if l == nil {
		return
	}
	switch {
	case l.owner == nil:
		l.pin.close()
	case l.pin.key.proxiedFor != "" && !l.challenged:
		l.forget()
	}
	l.endTurn()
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
