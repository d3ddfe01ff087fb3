package proxy

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

const maxStreams = 4096

// h2Servers are net/http's, which get the connections that turn out to speak HTTP/2.
// A server's limits are fixed, so new ones make another, and the old keeps its connections.
type h2Servers struct {
	mu      sync.Mutex // guards the rest
	limits  config.Limits
	door    *handover
	servers []*h2Server // the last has the door
}

type h2Server struct {
	*http.Server
	conns atomic.Int64
}

type connKey struct{}

func (h *h2Servers) use(p *Proxy, limits config.Limits) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.door != nil && h.limits == limits {
		return
	}
	server := new(h2Server)
	server.Server = &http.Server{
		Handler: http.HandlerFunc(p.serveHTTP2), Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0),
		MaxHeaderBytes: limits.MaxHeader, ReadHeaderTimeout: limits.HeaderTimeout, IdleTimeout: limits.IdleTimeout,
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: maxStreams, WriteByteTimeout: limits.ClientTimeout, MaxReceiveBufferPerConnection: 4<<20 - 1, MaxReceiveBufferPerStream: 128 << 10},
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, p.owner(c))
		},
		ConnState: func(c net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				server.conns.Add(-1)
				p.owner(c).close()
			}
		},
	}
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	if h.door != nil {
		h.door.Close()
	}
	// An old server is kept only to tell its connections to go away.
	h.servers = slices.DeleteFunc(h.servers, func(old *h2Server) bool { return old.conns.Load() == 0 })
	h.limits, h.servers, h.door = limits, append(h.servers, server), &handover{conns: make(chan net.Conn), closed: make(chan struct{})}
	go server.Serve(h.door)
}

func (p *Proxy) owner(c net.Conn) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.conns[c.(interface{ NetConn() net.Conn }).NetConn().(*socket.Conn)]
}

func (h *h2Servers) adopt(c *conn) {
	c.socket.SetReadDeadline(time.Time{})
	h.mu.Lock()
	defer h.mu.Unlock()
	select {
	case h.door.conns <- c.stream:
		h.servers[len(h.servers)-1].conns.Add(1)
	case <-h.door.closed:
		go c.close()
	}
}

// shutDown has each connection told to go away.
func (h *h2Servers) shutDown(ctx context.Context) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, server := range h.servers {
		go server.Shutdown(ctx)
	}
}

// handover is a net.Listener of connections that have been accepted already.
type handover struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (h *handover) Accept() (net.Conn, error) {
	select {
	case c := <-h.conns:
		return c, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

func (h *handover) Close() error {
	h.once.Do(func() { close(h.closed) })
	return nil
}

func (*handover) Addr() net.Addr { return new(net.TCPAddr) }

// prefaced gives again what was read to learn the protocol.
type prefaced struct {
	*socket.Conn
	read []byte
}

func (p *prefaced) NetConn() net.Conn { return p.Conn }

func (p *prefaced) Read(into []byte) (int, error) {
	if len(p.read) == 0 {
		return p.Conn.Read(into)
	}
	n := copy(into, p.read)
	p.read = p.read[n:]
	return n, nil
}
