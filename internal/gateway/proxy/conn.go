package proxy

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/mux"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

// conn is a client's connection. While it is idle, this and its socket are all that it costs.
type conn struct {
	proxy       *Proxy
	socket      *socket.Conn
	stream      net.Conn // the socket, or TLS over the socket
	listenerTLS ListenerTLS
	trust       uint64 // the listener's, when it came in
	peer        peer
	greeted     bool
	isLingering atomic.Bool              // the kernel has all that there is to send
	http2       atomic.Pointer[mux.Conn] // nil for HTTP/1.1
	restsUntil  time.Time                // its deadline for a request to begin
}

// ListenerTLS gives a listener's TLS config of the moment, or nil, and a number that changes with
// whom it lets in. A connection from under other terms is closed after its next response.
type ListenerTLS func() (secure *tls.Config, trust uint64)

// shouldClose reports whether c should be asked to leave.
func (c *conn) shouldClose() bool {
	_, trust := c.listenerTLS()
	return trust != c.trust || c.proxy.draining.Load()
}

// Serve accepts until l is closed.
func (p *Proxy) Serve(l *socket.Listener, listenerTLS ListenerTLS) {
	const shortest, longest = 5 * time.Millisecond, 250 * time.Millisecond
	for pause := time.Duration(0); ; {
		accepted, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err == nil {
			pause = 0
			p.welcome(accepted, listenerTLS)
			continue
		} else if socket.IsShortage(err) {
			p.short(err)
		}
		pause = min(max(2*pause, shortest), longest)
		time.Sleep(pause)
	}
}

// short gives back idle descriptors. It says so at most every ten seconds.
func (p *Proxy) short(err error) {
	p.meter.Shortages.Add(1)
	p.shortageNote.Do(func() { p.log.Warn("out of descriptors or memory; backing off", "error", err) })
	socket.DropIdlePipes()
	for _, u := range p.table.Load().parts.Upstreams {
		for _, s := range u.Servers() {
			s.DropIdle()
		}
	}
}

const full = "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"

func (p *Proxy) welcome(s *socket.Conn, listenerTLS ListenerTLS) {
	t := p.table.Load()
	secure, trust := listenerTLS()
	if p.meter.Connections.Load() >= t.maxConnections {
		p.meter.TurnedAway.Add(1)
		if secure == nil {
			io.WriteString(s, full)
		}
		s.Close()
		return
	}
	address := s.Remote().Addr().WithZone("")
	c := &conn{
		proxy:       p,
		socket:      s,
		stream:      s,
		listenerTLS: listenerTLS,
		trust:       trust,
		peer:        peer{address: address, text: address.String(), secure: secure != nil},
	}
	if secure != nil {
		c.stream = tls.Server(s, secure)
	}
	p.meter.Accepted.Add(1)
	p.meter.Connections.Add(1)
	p.conns[s.Shard()].add(c)
	c.restsUntil = time.Now().Add(t.Limits.HeaderTimeout)
	if !c.park() {
		c.Wake()
	}
}

// Wake is for socket.Sleeper.
func (c *conn) Wake() { c.workers().assign(job{conn: c}) }

func (c *conn) workers() *workers { return &c.proxy.workers[c.socket.Shard()] }

func (c *conn) park() bool { return c.socket.Park(c, c.restsUntil) }

// handshake returns the protocol that was agreed.
func (c *conn) handshake(secured *tls.Conn, within time.Duration) (protocol string, ok bool) {
	// A handshake computes for long, so the requests that were woken with it send their writes first.
	runtime.Gosched()
	m := c.proxy.meter
	c.socket.SetWriteDeadline(time.Now().Add(within))
	defer c.socket.SetWriteDeadline(time.Time{})
	if err := secured.Handshake(); err != nil {
		if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
			io.WriteString(c.socket, "HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\nthis port speaks HTTPS\n")
		}
		if err != io.EOF { // as a check of the port does
			m.Botched.Add(1)
		}
		return "", false
	}
	state := secured.ConnectionState()
	if state.DidResume {
		m.Resumed.Add(1)
	} else {
		m.FullHandshakes.Add(1)
	}
	if len(state.PeerCertificates) > 0 {
		c.peer.certificate = ":" + base64.StdEncoding.EncodeToString(state.PeerCertificates[0].Raw) + ":"
	}
	return state.NegotiatedProtocol, true
}

// Drain returns when every connection has ended, or else when ctx does, with the number that it then cut.
// The listeners must be closed first.
func (p *Proxy) Drain(ctx context.Context) (cut int) {
	// An idle connection may have a request on its way.
	const grace, lookEvery = 500 * time.Millisecond, 20 * time.Millisecond
	p.draining.Store(true)
	defer p.stopIdleWorkers(true)
	for ; ctx.Err() == nil && p.meter.Connections.Load() > 0; time.Sleep(lookEvery) {
		for _, c := range p.connections() {
			if multiplexed := c.http2.Load(); multiplexed != nil {
				multiplexed.Retire()
			} else {
				c.socket.ShortenParkedDeadline(time.Now().Add(grace))
			}
		}
	}
	for _, c := range p.connections() {
		if !c.isLingering.Load() {
			c.socket.Reset()
			cut++
			continue
		}
		// The kernel goes on sending after the close, but the client may never get the rest.
		if c.socket.Unacknowledged() > 0 {
			cut++
		}
		c.socket.Close()
	}
	return cut
}

func (p *Proxy) connections() []*conn {
	var all []*conn
	for i := range p.conns {
		all = p.conns[i].appendTo(all)
	}
	return all
}

// Draining reports whether Drain has begun.
func (p *Proxy) Draining() bool { return p.draining.Load() }
