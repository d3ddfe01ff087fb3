//go:build !linux

package transport

// NewNative returns the fastest Poller for this system.
func NewNative() (Poller, error) { return NewPortable() }
