package proc

import "net/netip"

// Listener is a listening socket of a local process.
type Listener struct {
	Address    netip.AddrPort
	PID, Group int
}

// Reach is an address to connect to it at.
func (l Listener) Reach() netip.AddrPort {
	if l.Address.Addr().IsUnspecified() {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), l.Address.Port())
	}
	return l.Address
}
