package socket

import (
	"cmp"
	"io"
	"math"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brunt-dev/brunt/internal/wire/poll"
)

// raw is a device that makes its own system calls.
type raw struct {
	poller *poller
	inbox  *inbox // or nil; guarded by the Conn's lock

	// mu is held during each system call but a receive, so that none is made on a number that has been reused.
	mu         sync.Mutex
	unsent     []byte      // the bytes of a deferred write
	socket     poll.Socket // -1 once closed
	isInOutbox bool

	isStalled atomic.Bool // the poller is to send the unsent bytes once there is room
}

// polled closes s if it fails.
func polled(s poll.Socket, remote netip.AddrPort, shard int) (*Conn, error) {
	all, err := pollers()
	if err != nil {
		s.Close()
		return nil, err
	}
	r := &raw{poller: all[shard], socket: s}
	c := newConn(remote, shard)
	c.device = r
	if err := r.poller.add(s, c); err != nil {
		c.Close()
		return nil, os.NewSyscallError("epoll_ctl", err)
	}
	return c, nil
}

func adopt(conn *net.TCPConn, shard int) (*Conn, error) {
	remote, _ := conn.RemoteAddr().(*net.TCPAddr)
	s, err := poll.Detach(conn)
	if err != nil {
		return nil, err
	}
	return polled(s, remote.AddrPort(), shard)
}

// keepAliveSeconds of silence begin TCP's own probes, which find a peer that has vanished.
const keepAliveSeconds = 60

func adoptListener(l *net.TCPListener) (*Listener, error) {
	address := l.Addr().(*net.TCPAddr).AddrPort()
	s, err := poll.Detach(l)
	if err != nil {
		return nil, err
	}
	unix.SetsockoptInt(int(s), unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	unix.SetsockoptInt(int(s), unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1)
	unix.SetsockoptInt(int(s), unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, keepAliveSeconds)
	listening, err := polled(s, netip.AddrPort{}, 0)
	if err != nil {
		return nil, err
	}
	return &Listener{
		Address: address,
		Close:   listening.Close,
		Accept:  func() (*Conn, error) { return accept(listening) },
	}, nil
}

func accept(listening *Conn) (*Conn, error) {
	r := listening.device.(*raw)
	for known := true; ; known = false {
		listening.mu.Lock()
		err := listening.await(&listening.reading, known, false)
		listening.mu.Unlock()
		if err != nil {
			return nil, err
		}
		r.mu.Lock()
		s, from, err := r.socket.Accept()
		r.mu.Unlock()
		switch err {
		case nil:
			return polled(s, from, nextShard())
		case unix.EBADF:
			return nil, net.ErrClosed
		case unix.EAGAIN:
		default:
			return nil, os.NewSyscallError("accept", err)
		}
	}
}

func (r *raw) receive(p []byte) (int, error) {
	if r.inbox != nil {
		return r.receiveFromInbox(p)
	}
	n, errno := r.socket.Recv(p)
	if n == 0 && errno == 0 {
		return 0, io.EOF
	}
	return n, asError("read", errno)
}

func (r *raw) send(p []byte, mayDefer bool) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.flushLocked(); err != nil {
		return 0, err
	}
	if mayDefer && r.socket >= 0 && r.poller.outbox.add(r, p) {
		return len(p), nil
	}
	n, errno := r.socket.Send(p)
	return n, asError("write", errno)
}

func asError(call string, errno syscall.Errno) error {
	switch errno {
	case 0:
		return nil
	case unix.EAGAIN:
		return ErrWouldBlock
	case unix.EBADF:
		return net.ErrClosed
	}
	return &net.OpError{Op: call, Net: "tcp", Err: errno}
}

func (r *raw) setWriteDeadline(time.Time) {}

func (r *raw) closeWrite() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return unix.Shutdown(int(r.socket), unix.SHUT_WR)
}

func (r *raw) unacknowledged() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	n, _ := r.socket.Unacknowledged()
	return n + len(r.unsent)
}

func (r *raw) local() netip.AddrPort {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.socket.Local()
}

func (r *raw) close(reset bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flushLocked()
	r.unsent = nil
	r.poller.remove(r.socket)
	if reset {
		r.socket.Reset()
	} else {
		r.socket.Close()
	}
	r.socket = -1
}

func sharePort(_, _ string, conn syscall.RawConn) (err error) {
	closed := conn.Control(func(fd uintptr) {
		err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)
	})
	return cmp.Or(closed, err)
}

// Descriptors is how many this process may hold.
func Descriptors() int {
	var limit unix.Rlimit
	unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur, math.MaxInt32))
}
