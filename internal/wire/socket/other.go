//go:build !linux

package socket

import (
	"errors"
	"net"
	"syscall"
)

func adopt(conn *net.TCPConn) (*Conn, error) { return pumped(conn), nil }

func adoptListener(l *net.TCPListener) (*Listener, error) { return pumpedListener(l), nil }

func sharePort(_, _ string, _ syscall.RawConn) error {
	return errors.New("only Linux spreads connections over sockets that share a port")
}

// Descriptors is how many this process may hold, or a guess where that is not known.
func Descriptors() int { return 16_384 }
