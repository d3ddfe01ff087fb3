package hub

import (
	"crypto/tls"
	"net"
	"time"
)

// pump is the portable path: a goroutine waits in conn's Read, and hands each piece to a dispatch.
type pump struct {
	conn  net.Conn
	taken chan struct{} // closed with the connection

	// The connection's lock guards these.
	piece []byte
	err   error
}

// startPump begins with the bytes that were read already. mu is held.
func (c *Conn[T]) startPump(conn net.Conn, early []byte) {
	conn.SetDeadline(time.Time{})
	c.pump = &pump{conn: conn, taken: make(chan struct{}, 1)}
	go func() {
		if !c.handOver(early, nil) {
			return
		}
		// It waits with a small buffer, and borrows a large one only when that was filled.
		small := make([]byte, 512)
		for {
			n, err := conn.Read(small)
			if !c.handOver(small[:n], err) || n == len(small) && !c.pumpMore() {
				return
			}
		}
	}()
}

func (c *Conn[T]) pumpMore() bool {
	large := borrow()
	for {
		n, err := c.pump.conn.Read(large[:])
		if !c.handOver(large[:n], err) {
			return false // a dispatch may have yet to take it, so it isn't put back
		} else if n < len(large) {
			buffers.Put(large)
			return true
		}
	}
}

// handOver waits until a dispatch has taken the piece, and reports whether to read on.
func (c *Conn[T]) handOver(piece []byte, err error) (more bool) {
	if len(piece) == 0 && err == nil {
		return true
	}
	c.mu.Lock()
	c.pump.piece, c.pump.err = piece, err
	c.readable, c.hungUp = true, err != nil
	c.wake()
	c.mu.Unlock()
	if err == nil {
		_, more = <-c.pump.taken
	}
	return more
}

// take is a read that never blocks.
func (p *pump) take(buffer []byte) (int, error) {
	if len(p.piece) == 0 {
		return 0, p.err
	}
	n := copy(buffer, p.piece)
	p.piece = p.piece[n:]
	if len(p.piece) == 0 {
		p.piece = nil
		p.taken <- struct{}{}
	}
	return n, nil
}

// beneath is conn without its TLS.
func (p *pump) beneath() net.Conn {
	if secure, ok := p.conn.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return p.conn
}

// closeWrite may block.
func (p *pump) closeWrite() {
	for _, layer := range []net.Conn{p.conn, p.beneath()} {
		if half, ok := layer.(interface{ CloseWrite() error }); ok {
			half.CloseWrite()
		}
	}
}

// close doesn't wait, though TLS has a last record to write.
func (p *pump) close(reset bool) {
	close(p.taken)
	conn := p.conn
	if reset {
		conn = p.beneath()
		if tcp, ok := conn.(*net.TCPConn); ok {
			tcp.SetLinger(0)
		}
	}
	go conn.Close()
}
