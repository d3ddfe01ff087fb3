//go:build !linux

package socket

import (
	"errors"
	"net"
	"syscall"
)

func adopt(conn *net.TCPConn, shard int) (*Conn, error) { return pumped(conn, shard), nil }

func adoptListener(l *net.TCPListener) (*Listener, error) { return pumpedListener(l), nil }

func sharePort(_, _ string, _ syscall.RawConn) error {
	return errors.New("only Linux spreads connections over sockets that share a port")
}

// Descriptors is how many this process may hold, or a guess where that is not known.
func Descriptors() int { return 16_384 }

// Pipe moves bytes between connections within the kernel. Only Linux has one.
type Pipe struct{}

// NewPipe returns nil, so the caller copies the bytes.
func NewPipe(_, _ *Conn) *Pipe { return nil }

// DropIdlePipes does nothing.
func DropIdlePipes() {}

// Release does nothing.
func (*Pipe) Release() {}

// Fill always fails.
func (*Pipe) Fill(*Conn, int64) (int, error) { return 0, errors.ErrUnsupported }

// Drain always fails.
func (*Pipe) Drain(*Conn) (bool, error) { return false, errors.ErrUnsupported }
