package chaos

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
)

// link is a client's connection, and ours to the far side.
type link struct {
	*Proxy
	ctx               context.Context // ends when it is closed
	cancel            context.CancelFunc
	client            *net.TCPConn
	connected         chan struct{} // closed once the streams have the server
	requests, replies stream

	answered atomic.Bool   // the server has spoken since the client last did
	stalled  atomic.Bool   // in its handshake
	ended    atomic.Uint32 // the directions that have

	// The request pump's own.
	turns       int
	shaking     bool // the next turn ends a handshake, and its call has been counted
	multiplexed bool // its calls are counted as they are served

	closing sync.Mutex
	server  net.Conn // guarded by closing
}

func newLink(p *Proxy, client *net.TCPConn) *link {
	l := &link{Proxy: p, client: client, connected: make(chan struct{})}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.requests.init(l, Requests)
	l.replies.init(l, Replies)
	l.requests.from, l.replies.to = client, client
	l.answered.Store(true)
	return l
}

// connect goes on to pump the replies.
func (l *link) connect() {
	if !l.requests.awaitUnblocked() {
		return
	}
	dial := l.dial
	if l.web != nil {
		dial = l.web.connect
	}
	server, err := dial(l.ctx)
	if err != nil {
		l.close(true)
		return
	}
	l.closing.Lock()
	l.server = server
	l.closing.Unlock()
	if l.ctx.Err() != nil {
		server.Close()
		return
	}
	l.requests.to, l.replies.from = server, server
	close(l.connected)
	l.replies.pump()
}

func (l *link) isConnected() bool {
	select {
	case <-l.connected:
		return true
	default:
		return false
	}
}

// end reports whether both directions have ended now.
func (l *link) end(d Direction) bool {
	return Direction(l.ended.Or(uint32(d)))|d == Requests|Replies
}

// close may be called again, and from any goroutine.
func (l *link) close(reset bool) {
	l.closing.Lock()
	l.cancel()
	for _, conn := range []net.Conn{l.client, l.server} {
		if tcp, is := conn.(*net.TCPConn); is && reset {
			tcp.SetLinger(0)
		}
		if conn != nil {
			conn.Close()
		}
	}
	l.closing.Unlock()
	l.forget(l)
}

// handshakeFailure is a fatal TLS alert (RFC 8446 §6).
var handshakeFailure = []byte{21, 3, 3, 0, 2, 2, 40}

func isClientHello(data []byte) bool {
	return len(data) > 5 && data[0] == 22 && data[1] == 3 && data[5] == 1
}

// helloWithin is how many turns a protocol such as PostgreSQL's or SMTP takes to begin TLS.
const helloWithin = 4

// admits looks at what the client has sent, and reports false if that ended the link.
func (l *link) admits(data []byte, f *Fault) bool {
	if !l.answered.Swap(false) {
		return true
	}
	l.turns++
	if l.turns == 1 && l.web != nil {
		l.multiplexed = bytes.HasPrefix(data, []byte("PRI * HTTP/2"))
	}
	if l.shaking {
		l.shaking = false
		return true
	} else if !l.multiplexed {
		l.calls.Add(1)
	}
	if l.strikes(resetting, f.Resets) {
		l.close(true)
		return false
	}
	l.shaking = l.turns <= helloWithin && isClientHello(data)
	if !l.shaking {
		return true
	}
	if l.strikes(failingTLS, f.TLSFailures) {
		l.client.Write(handshakeFailure)
		l.close(false)
		return false
	}
	l.stalled.Store(l.strikes(stallingTLS, f.TLSStalls))
	return true
}
