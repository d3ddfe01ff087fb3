package hub

import (
	"crypto/tls"
	"io"
	"net"
	"runtime"
	"sync"
	"syscall"

	"github.com/brunt-dev/brunt/internal/wire/poll"
)

// descriptor is a socket whose calls never block.
type descriptor struct {
	socket poll.Socket
	tls    *poll.TLS // nil for plain text
}

// read returns nothing, and no error, if it would have to wait. With TLS, bytes and an error may come together.
func (d descriptor) read(buffer []byte, hungUp bool) (int, error) {
	if d.tls != nil {
		return d.tls.Read(buffer, hungUp)
	}
	switch n, errno := d.socket.Recv(buffer); {
	case errno == syscall.EAGAIN:
		return 0, nil
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	default:
		return n, nil
	}
}

// write returns how many of the bytes have left, and how many the kernel took, which differs with TLS. It is short if
// the kernel is full. An event then follows once there is room, and the next write must begin with the rest.
func (d descriptor) write(bytes []byte) (written, sent int, err error) {
	if d.tls != nil {
		return d.tls.Write(bytes)
	}
	n, errno := d.socket.Send(bytes)
	if errno != 0 && errno != syscall.EAGAIN {
		return 0, 0, errno
	}
	return n, n, nil
}

// closeWrite tells the peer that no more will come.
func (d descriptor) closeWrite() {
	if d.tls != nil {
		d.tls.CloseWrite()
	}
	d.socket.CloseWrite()
}

// unacknowledged is the bytes written that the peer has not confirmed, or zero if that is not known.
func (d descriptor) unacknowledged() int {
	bytes, err := d.socket.Unacknowledged()
	if err != nil {
		return 0
	}
	return bytes
}

// unacknowledgedOf is the same for a connection that Go's runtime has.
func unacknowledgedOf(conn net.Conn) (bytes int) {
	socket, isSocket := conn.(syscall.Conn)
	if !isSocket {
		return 0
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0
	}
	raw.Control(func(fd uintptr) { bytes = descriptor{socket: poll.Socket(fd)}.unacknowledged() })
	return bytes
}

// poller watches sockets, which are dealt out to its shards by their numbers.
type poller[T any] struct {
	shards  []*shard[T]
	running sync.WaitGroup
}

type shard[T any] struct {
	epoll *poll.Epoll
	mu    sync.Mutex
	conns []*Conn[T] // guarded by mu
}

const (
	processorsEach = 4 // how many processors one shard can keep busy
	socketTag      = 1 // on every event but the one that stops a shard
)

// startPoller returns nil if the system has no epoll to give.
func startPoller[T any]() *poller[T] {
	p := new(poller[T])
	for range (runtime.GOMAXPROCS(0) + processorsEach - 1) / processorsEach {
		if epoll, err := poll.New(); err == nil {
			p.shards = append(p.shards, &shard[T]{epoll: epoll})
		}
	}
	if len(p.shards) == 0 {
		return nil
	}
	for _, s := range p.shards {
		p.running.Go(func() {
			if err := s.epoll.Follow(p.dispatch); err != nil {
				panic(err) // nothing would ever be read again
			}
		})
	}
	return p
}

func (p *poller[T]) stop() {
	for _, s := range p.shards {
		s.epoll.Wake()
	}
	p.running.Wait()
}

func (p *poller[T]) place(socket poll.Socket) (s *shard[T], index int) {
	return p.shards[int(socket)%len(p.shards)], int(socket) / len(p.shards)
}

// assign says whose a descriptor is.
func (p *poller[T]) assign(socket poll.Socket, c *Conn[T]) *shard[T] {
	s, index := p.place(socket)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conns = append(s.conns, make([]*Conn[T], max(index+1-len(s.conns), 0))...)
	s.conns[index] = c
	return s
}

func (p *poller[T]) dispatch(events []poll.Event) (more bool) {
	for _, e := range events {
		if e.Tag() != socketTag {
			return false
		}
		s, index := p.place(e.Socket())
		s.mu.Lock()
		c := s.conns[index]
		s.mu.Unlock()
		if c != nil {
			c.notify(e.Readable(), e.Writable() || e.HungUp(), e.HungUp())
		}
	}
	return true
}

// adopt takes conn's socket for c, and closes the runtime's descriptor of it. It leaves conn alone and reports false
// if that is wrapped in anything but TLS, or if there is no descriptor to spare.
func (p *poller[T]) adopt(c *Conn[T], conn net.Conn) bool {
	secured, isTLS := conn.(*tls.Conn)
	if isTLS {
		conn = secured.NetConn()
	}
	if !isBareSocket(conn) || isTLS && !poll.CanTakeTLS(secured) {
		return false
	}
	socket, err := poll.Copy(conn)
	if err != nil {
		return false
	}
	err = p.assign(socket, c).epoll.Add(socket, socketTag)
	if err != nil {
		p.release(descriptor{socket: socket}, false)
		return false
	}
	c.socket.socket = socket
	if isTLS {
		c.socket.tls = poll.TakeTLS(secured, socket)
		c.readable = true // The session may hold a record that came with the handshake's request.
	}
	conn.Close()
	return true
}

// isBareSocket reports whether nothing would be lost by using conn's descriptor directly.
func isBareSocket(conn net.Conn) bool {
	switch conn.(type) {
	case *net.TCPConn, *net.UnixConn:
		return true
	}
	return false
}

// release closes the socket.
func (p *poller[T]) release(d descriptor, reset bool) {
	p.assign(d.socket, nil)
	if d.tls != nil {
		if !reset {
			d.tls.CloseWrite()
		}
		d.tls.Release()
	}
	if reset {
		d.socket.Reset()
	} else {
		d.socket.Close()
	}
}
