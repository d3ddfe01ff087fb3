package socket

import (
	"net"
	"net/netip"
	"sync"
	"time"
)

// pump is a device for any system: a goroutine reads one buffer ahead.
type pump struct {
	conn *net.TCPConn

	mu     sync.Mutex // guards the rest
	taken  sync.Cond
	unread []byte
	err    error
}

func pumped(conn *net.TCPConn, shard int) *Conn {
	remote, _ := conn.RemoteAddr().(*net.TCPAddr)
	c, p := newConn(remote.AddrPort(), shard), &pump{conn: conn}
	c.device, p.taken.L = p, &p.mu
	go p.run(c)
	return c
}

func pumpedListener(l *net.TCPListener) *Listener {
	return &Listener{Address: l.Addr().(*net.TCPAddr).AddrPort(), Close: l.Close, Accept: func() (*Conn, error) {
		conn, err := l.AcceptTCP()
		if err != nil {
			return nil, err
		}
		return pumped(conn, nextShard()), nil
	}}
}

func (p *pump) run(c *Conn) {
	buffer := make([]byte, 16<<10)
	for ended := false; !ended; {
		n, err := p.conn.Read(buffer)
		p.mu.Lock()
		if p.err == nil {
			p.unread, p.err = buffer[:n], err
		}
		p.mu.Unlock()
		c.notify(true, false, err != nil)
		p.mu.Lock()
		for len(p.unread) > 0 && p.err == nil {
			p.taken.Wait()
		}
		ended = err != nil
		p.mu.Unlock()
	}
}

func (p *pump) receive(into []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	switch {
	case n > 0:
		p.taken.Signal()
		return n, nil
	case p.err != nil:
		return 0, p.err
	}
	return 0, ErrWouldBlock
}

func (p *pump) send(data []byte, _ bool) (int, error) { return p.conn.Write(data) }
func (p *pump) flush() error                          { return nil }
func (p *pump) setWriteDeadline(t time.Time)          { p.conn.SetWriteDeadline(t) }
func (p *pump) closeWrite() error                     { return p.conn.CloseWrite() }
func (p *pump) unacknowledged() int                   { return 0 }
func (p *pump) local() netip.AddrPort                 { return p.conn.LocalAddr().(*net.TCPAddr).AddrPort() }

func (p *pump) close(reset bool) {
	if reset {
		p.conn.SetLinger(0)
	}
	p.conn.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unread, p.err = nil, net.ErrClosed
	p.taken.Signal()
}
