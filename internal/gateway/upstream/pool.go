package upstream

import (
	"net"
	"slices"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/socket"
)

const (
	maxIdle = 2048
	idleFor = 30 * time.Second

	maxKeepAliveMargin = 1500 * time.Millisecond
)

// link is an HTTP/1.1 connection to a server.
type link struct {
	socket    *socket.Conn
	stream    net.Conn  // that, or TLS over it
	idleSince time.Time // as far as trim has seen; zero if it was used after the last
	scrap     [1]byte

	keepAlive time.Duration // the timeout that the server last stated, or zero
	expires   time.Time     // when that makes it unsafe to use; zero for never
}

// noteResponse takes the Keep-Alive timeout of a response, if it has one. The time is counted from the head,
// because the server may have written the whole body long before a slow client has read it.
func (l *link) noteResponse(keepAlive time.Duration) {
	if keepAlive > 0 {
		l.keepAlive = keepAlive
	}
	if l.keepAlive > 0 {
		// The margin is for the way to the server and back, and for a server whose clock counts whole seconds.
		margin := min(maxKeepAliveMargin, l.keepAlive/2)
		l.expires = time.Now().Add(l.keepAlive - margin)
	}
}

func (l *link) expired() bool { return !l.expires.IsZero() && time.Until(l.expires) <= 0 }

// usable reports whether an idle link can take a request.
func (l *link) usable() bool { return !l.expired() && l.quiet() }

// quiet reports whether nothing has come since the last reply, not even a close. It seldom takes a system call.
func (l *link) quiet() bool {
	l.socket.SetNoWait(true)
	defer l.socket.SetNoWait(false)
	_, err := l.stream.Read(l.scrap[:])
	return err == socket.ErrWouldBlock
}

// pool hands out the link that was used last, so that a surplus grows old.
type pool struct {
	mu     sync.Mutex // guards the rest
	idle   []*link
	closed bool
}

func (p *pool) get() *link {
	for {
		p.mu.Lock()
		last := len(p.idle) - 1
		if last < 0 {
			p.mu.Unlock()
			return nil
		}
		l := p.idle[last]
		p.idle[last], p.idle = nil, p.idle[:last]
		p.mu.Unlock()
		if l.usable() {
			return l
		}
		l.socket.Close()
	}
}

func (p *pool) put(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle) >= maxIdle {
		l.socket.Close()
		return
	}
	l.idleSince, p.idle = time.Time{}, append(p.idle, l)
}

func (p *pool) trim(age time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.idle = slices.DeleteFunc(p.idle, func(l *link) bool {
		if l.idleSince.IsZero() {
			l.idleSince = now
		}
		spent := now.Sub(l.idleSince) >= age || l.expired() || l.socket.HungUp()
		if spent {
			l.socket.Close()
		}
		return spent
	})
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.trim(0)
}
