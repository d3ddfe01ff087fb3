//go:build !linux

package transport

import "syscall"

// NewNative returns the fastest Poller for this system.
func NewNative() (Poller, error) { return NewPortable() }

var choosePortLate func(network, address string, c syscall.RawConn) error
