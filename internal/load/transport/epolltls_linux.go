package transport

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"syscall"

	"github.com/brunt-dev/brunt/internal/wire/poll"
)

// A TLS handshake blocks and computes, so it runs on a goroutine. After it the
// socket moves to the loop, and crypto/tls works on bytes in memory: it
// resumes a Read that ended in a temporary error.

// tlsSession is the net.Conn beneath a tls.Conn: the real one during the
// handshake, and two buffers after it.
type tlsSession struct {
	net.Conn
	conn     *tls.Conn
	onLoop   bool
	incoming []byte // ciphertext not yet given to conn
	outgoing []byte // ciphertext not yet given to the socket
	sending  []byte // ciphertext that the socket is taking
	plain    []byte // written, and not yet encrypted
}

// securedConn is the outcome of a handshake, on its way to the loop.
type securedConn struct {
	conn    *epollConn
	session *tlsSession // nil without TLS
	opening Opening
	socket  poll.Socket
	err     error
}

const maxRecord = 16 << 10

var plaintextBuffers = sync.Pool{New: func() any { return new([maxRecord]byte) }}

// dialAside opens a connection on a goroutine.
func (p *epoller) dialAside(c *epollConn, route Route, config *tls.Config) {
	var ctx context.Context
	ctx, c.cancel = context.WithCancel(context.Background())
	p.dialling.Go(func() {
		result := secure(ctx, route, config)
		result.conn = c
		p.mu.Lock()
		p.secured = append(p.secured, result)
		p.mu.Unlock()
		p.Wake()
	})
}

func secure(ctx context.Context, route Route, config *tls.Config) (s securedConn) {
	var socket net.Conn
	var session *tls.Conn
	socket, session, s.opening, s.err = open(ctx, route, config, func(socket net.Conn) net.Conn {
		s.session = &tlsSession{Conn: socket}
		return s.session
	})
	if s.err != nil {
		return s
	}
	if session != nil {
		s.session.conn, s.session.onLoop = session, true
	}
	s.socket, s.err = poll.Detach(socket)
	return s
}

func (p *epoller) adoptSecured() {
	p.mu.Lock()
	secured := p.secured
	p.secured = nil
	p.mu.Unlock()
	for _, s := range secured {
		c, err := s.conn, s.err
		if c.closed {
			if err == nil {
				s.socket.Close()
			}
			continue
		}
		if err == nil {
			err = p.adopt(c, s.socket)
		}
		if err != nil {
			c.handler.Closed(err)
			continue
		}
		c.tls, c.opening, c.open = s.session, s.opening, true
		c.handler.Opened()
		if c.tls != nil {
			c.decrypt(nil) // the handshake may have read past its own end
		}
	}
}

func (c *epollConn) decrypt(ciphertext []byte) {
	plain := plaintextBuffers.Get().(*[maxRecord]byte)
	defer plaintextBuffers.Put(plain)
	c.tls.incoming = ciphertext
	for !c.closed {
		n, err := c.tls.conn.Read(plain[:])
		if n > 0 {
			c.handler.Received(plain[:n])
		}
		if err == syscall.EAGAIN {
			c.encrypt(nil) // a key update asks for an answer
			return
		}
		if err != nil && !c.closed {
			c.sawEOF = err == io.EOF
			c.handler.Closed(err)
		}
	}
}

func (c *epollConn) encrypt(data []byte) {
	if data != nil {
		c.tls.plain = data
	}
	if !c.closed && len(c.unsent) == 0 {
		c.unsent = c.tls.nextRecords()
		c.flush()
	}
}

// nextRecords encrypts a bounded part of what was written, so that a large
// body is not held again by every connection. The previous result must be sent.
func (s *tlsSession) nextRecords() []byte {
	if n := min(len(s.plain), 4*maxRecord); n > 0 {
		// Only a session that Read has found broken can fail here, and Read reports that.
		s.conn.Write(s.plain[:n])
		s.plain = s.plain[n:]
	}
	s.sending, s.outgoing = s.outgoing, s.sending[:0]
	return s.sending
}

func (s *tlsSession) Read(p []byte) (int, error) {
	if !s.onLoop {
		return s.Conn.Read(p)
	}
	if len(s.incoming) == 0 {
		return 0, syscall.EAGAIN
	}
	n := copy(p, s.incoming)
	s.incoming = s.incoming[n:]
	return n, nil
}

func (s *tlsSession) Write(p []byte) (int, error) {
	if !s.onLoop {
		return s.Conn.Write(p)
	}
	s.outgoing = append(s.outgoing, p...)
	return len(p), nil
}
