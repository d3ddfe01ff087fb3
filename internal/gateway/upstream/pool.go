package upstream

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/brunt-dev/brunt/internal/wire/socket"
)

const (
	maxIdle = 2048
	idleFor = 30 * time.Second

	maxKeepAliveMargin = 1500 * time.Millisecond
)

// link is an HTTP/1.1 connection to a server.
type link struct {
	socket     *socket.Conn
	stream     net.Conn  // the socket, or TLS over the socket
	idleSince  time.Time // as far as trim has seen; zero if it was used after the last
	peekBuffer [1]byte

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

// quiet reports whether nothing has come since the last response, not even a close. It seldom takes a system call.
func (l *link) quiet() bool {
	l.socket.SetNoWait(true)
	defer l.socket.SetNoWait(false)
	_, err := l.stream.Read(l.peekBuffer[:])
	return err == socket.ErrWouldBlock
}

// pool holds a server's idle links, in shards with a lock each. A shard hands out the link that was used last, so that
// a surplus grows old.
type pool struct {
	shards []poolShard
	size   atomic.Int32
}

type poolShard struct {
	mu     sync.Mutex // guards the rest
	idle   []*link
	closed bool
	_      cpu.CacheLinePad
}

// get looks in the other shards if the first has nothing. It returns nil if none has.
func (p *pool) get(first int) *link {
	for i := range p.shards {
		shard := &p.shards[(first+i)%len(p.shards)]
		for l := shard.pop(); l != nil; l = shard.pop() {
			p.size.Add(-1)
			if l.usable() {
				return l
			}
			l.socket.Close()
		}
	}
	return nil
}

func (p *pool) put(shard int, l *link) {
	l.idleSince = time.Time{}
	hasRoom := p.size.Add(1) <= maxIdle
	if !hasRoom || !p.shards[shard].push(l) {
		p.size.Add(-1)
		l.socket.Close()
	}
}

// trim closes the links that have been idle for age, and those that are of no more use.
func (p *pool) trim(age time.Duration) {
	for i := range p.shards {
		closed := p.shards[i].trim(age)
		p.size.Add(-int32(closed))
	}
}

func (p *pool) close() {
	for i := range p.shards {
		shard := &p.shards[i]
		shard.mu.Lock()
		shard.closed = true
		shard.mu.Unlock()
	}
	p.trim(0)
}

func (s *poolShard) pop() *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.idle) - 1
	if last < 0 {
		return nil
	}
	l := s.idle[last]
	s.idle[last] = nil
	s.idle = s.idle[:last]
	return l
}

// push reports false once the pool is closed.
func (s *poolShard) push(l *link) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.idle = append(s.idle, l)
	}
	return !s.closed
}

func (s *poolShard) trim(age time.Duration) (closed int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, before := time.Now(), len(s.idle)
	s.idle = slices.DeleteFunc(s.idle, func(l *link) bool {
		if l.idleSince.IsZero() {
			l.idleSince = now
		}
		spent := now.Sub(l.idleSince) >= age || l.expired() || l.socket.HungUp()
		if spent {
			l.socket.Close()
		}
		return spent
	})
	return before - len(s.idle)
}
