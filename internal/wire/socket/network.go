package socket

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Network makes connections. The zero value takes the fastest way that the system has.
type Network struct {
	// Portable takes the way of systems without epoll: a goroutine for each connection.
	Portable bool
}

// descriptorsPerShard keeps the pollers, which hold two descriptors each, to a small share of a low limit.
const descriptorsPerShard = 128

// Shards is how many groups the connections are dealt into, so that each processor can have one to itself.
var Shards = sync.OnceValue(func() int {
	affordable := max(Descriptors()/descriptorsPerShard, 1)
	return min(runtime.GOMAXPROCS(0), affordable)
})

var accepted atomic.Uint32

// nextShard returns the shard for a connection that has been accepted.
func nextShard() int { return int(accepted.Add(1) % uint32(Shards())) }

// Dial connects to one address. The connection joins the given shard.
func (n Network) Dial(ctx context.Context, to netip.AddrPort, within time.Duration, shard int) (*Conn, error) {
	conn, err := (&net.Dialer{Timeout: within}).DialTCP(ctx, "tcp", netip.AddrPort{}, to)
	if err != nil {
		return nil, err
	}
	if n.Portable {
		return pumped(conn, shard), nil
	}
	return adopt(conn, shard)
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
