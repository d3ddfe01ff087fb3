package socket

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"
)

// Network makes connections. The zero value takes the fastest way that the system has.
type Network struct {
	// Portable takes the way of systems without epoll: a goroutine for each connection.
	Portable bool
}

// Dial connects to one address.
func (n Network) Dial(ctx context.Context, to netip.AddrPort, within time.Duration) (*Conn, error) {
	conn, err := (&net.Dialer{Timeout: within}).DialTCP(ctx, "tcp", netip.AddrPort{}, to)
	if err != nil {
		return nil, err
	}
	if n.Portable {
		return pumped(conn), nil
	}
	return adopt(conn)
}

// Listener is for one goroutine to accept from, and any to close.
type Listener struct {
	Address netip.AddrPort
	// Accept fails with net.ErrClosed after Close. Other errors may pass.
	Accept func() (*Conn, error)
	Close  func() error
}

// Listen with shared set lets other sockets, of this user's processes, have the same port.
func (n Network) Listen(address string, shared bool) (*Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	if shared {
		config.Control = sharePort
	}
	opened, err := config.Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, err
	}
	if n.Portable {
		return pumpedListener(opened.(*net.TCPListener)), nil
	}
	return adoptListener(opened.(*net.TCPListener))
}

// IsShortage reports whether err says that this machine, and not a peer, lacks something.
func IsShortage(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno == syscall.EMFILE || errno == syscall.ENFILE || errno == syscall.ENOBUFS || errno == syscall.ENOMEM
}
