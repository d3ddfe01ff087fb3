package transport

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"slices"
	"time"
)

const resolveTimeout = 10 * time.Second

// Endpoint is where connections go. It is resolved once, so that a run never
// waits on DNS, and is read-only from then on.
type Endpoint struct {
	Addresses []netip.AddrPort
	TLS       *tls.Config // nil for plain TCP
	Err       error       // why there are no addresses
}

// Resolve looks host up. A failure is kept in Err, to be each request's result.
func Resolve(ctx context.Context, host string, port uint16, config *tls.Config) Endpoint {
	if ip, err := netip.ParseAddr(host); err == nil {
		return Endpoint{Addresses: []netip.AddrPort{netip.AddrPortFrom(ip.Unmap(), port)}, TLS: config}
	}
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	e := Endpoint{TLS: config, Err: err}
	for _, ip := range ips {
		if address := netip.AddrPortFrom(ip.Unmap(), port); !slices.Contains(e.Addresses, address) {
			e.Addresses = append(e.Addresses, address)
		}
	}
	return e
}

// Local reports whether the endpoint is on this machine.
func (e Endpoint) Local() bool {
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(e.Addresses, func(a netip.AddrPort) bool {
		return a.Addr().IsLoopback() || a.Addr().IsUnspecified() || slices.ContainsFunc(own, func(o net.Addr) bool {
			network, ok := o.(*net.IPNet)
			return ok && network.IP.Equal(a.Addr().AsSlice())
		})
	})
}

// Rotation deals one loop's connections out over an endpoint's addresses. It
// passes over one that lately refused, as localhost's IPv6 address often does.
type Rotation struct {
	addresses []netip.AddrPort
	skipUntil []time.Duration
	next      int
}

// Rotation returns a rotation that begins at the first-th address.
func (e Endpoint) Rotation(first int) *Rotation {
	return &Rotation{addresses: e.Addresses, skipUntil: make([]time.Duration, len(e.Addresses)), next: first}
}

// Next is the address for a new connection.
func (r *Rotation) Next() netip.AddrPort {
	now := Now()
	for range r.addresses {
		if r.skipUntil[r.next%len(r.addresses)] <= now {
			break
		}
		r.next++
	}
	r.next++
	return r.addresses[(r.next-1)%len(r.addresses)]
}

// Refused passes over address for the next few seconds.
func (r *Rotation) Refused(address netip.AddrPort) {
	r.skipUntil[slices.Index(r.addresses, address)] = Now() + 5*time.Second
}
