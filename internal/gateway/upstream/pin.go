package upstream

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// NTLM, Negotiate and Kerberos authenticate a connection: the server takes every later request on it to be
// from the same user. So such credentials are sent only on a connection that is pinned to one client connection.
// A pinned connection is dialed for its pin, never enters a pool, and is closed with the client's.
//
// An undeclared proxy may put many users on one client connection. So each sign-in sets a cookie. A request with no
// credentials may use the signed-in connection only if it has that cookie. Otherwise it goes to the shared connections,
// where the server asks it to authenticate.

const (
	// maxPins bounds the upstream connections that one client connection keeps.
	maxPins = 64
	// maxPinWait is how long a request waits for an HTTP/1.1 connection that another of its client's is using.
	maxPinWait = time.Second
)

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
	signedIn   uint64     // the digest of the Authorization that the connection was accepted with, or zero
	cookie     string     // the value of the signed-in client's cookie, or empty
	closed     bool
}

func newPin(key pinKey) *pin {
	return &pin{key: key, turn: make(chan struct{}, 1)}
}

// Has reports whether the client has sent connection credentials to u, other than as a declared proxy.
func (p *Pins) Has(u *Upstream) bool {
	return p.used.Load() && p.find(pinKey{upstream: u.Name}, false) != nil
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

// signOut must be called with mu held.
func (p *pin) signOut() { p.signedIn, p.cookie = 0, "" }

func (p *pin) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.disconnect()
}

// disconnect must be called with mu held.
func (p *pin) disconnect() {
	if p.link != nil {
		// A client without cookies uses a connection for each request. A reset leaves no port in TIME_WAIT.
		p.link.socket.Reset()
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
	p.signOut()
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
