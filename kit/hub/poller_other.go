//go:build !linux

package hub

import (
	"errors"
	"net"
)

// Other systems have no poller, so nothing here but startPoller and unacknowledgedOf is called.

type descriptor struct{}

func (descriptor) read([]byte, bool) (int, error) { return 0, errors.ErrUnsupported }
func (descriptor) write([]byte) (int, int, error) { return 0, 0, errors.ErrUnsupported }
func (descriptor) closeWrite()                    {}
func (descriptor) unacknowledged() int            { return 0 }

func unacknowledgedOf(net.Conn) int { return 0 }

type poller[T any] struct{}

func startPoller[T any]() *poller[T] { return nil }

func (*poller[T]) adopt(*Conn[T], net.Conn) bool { return false }
func (*poller[T]) release(descriptor, bool)      {}
func (*poller[T]) stop()                         {}
