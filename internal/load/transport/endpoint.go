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
	Socket    string       // a Unix socket's path; Addresses is then only a name for it
	Sources   []netip.Addr // to connect from, in turn
	Tunnel    Tunnel       // if the addresses are a proxy's
	TLS       *tls.Config  // nil for plain TCP
	Err       error        // why there are no addresses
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
	if e.Socket != "" {
		return true
	}
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(e.Addresses, func(a netip.AddrPort) bool {
		return a.Addr().IsLoopback() || a.Addr().IsUnspecified() || slices.ContainsFunc(own, func(o net.Addr) bool {
			network, ok := o.(*net.IPNet)
			return ok && network.IP.Equal(a.Addr().AsSlice())
		})
	})
}

// Routes is one for each address, from wherever the system likes.
func (e Endpoint) Routes() (routes []Route) {
	for _, address := range e.Addresses {
		routes = append(routes, Route{To: address, Socket: e.Socket, Tunnel: e.Tunnel})
	}
	return routes
}

// Rotation deals one loop's connections out over an endpoint's addresses. It
// passes over one that lately refused, as localhost's IPv6 address often does.
type Rotation struct {
	Endpoint
	skipUntil []time.Duration
	next      int
}

// Rotation returns a rotation that begins at the first-th address.
func (e Endpoint) Rotation(first int) *Rotation {
	return &Rotation{Endpoint: e, skipUntil: make([]time.Duration, len(e.Addresses)), next: first}
}

// Next is the route for a new connection.
func (r *Rotation) Next() Route {
	now, n := Now(), len(r.Addresses)
	for range n {
		if r.skipUntil[r.next%n] <= now {
			break
		}
		r.next++
	}
	route := Route{To: r.Addresses[r.next%n], Socket: r.Socket, Tunnel: r.Tunnel}
	for i := range r.Sources {
		if from := r.Sources[(r.next/n+i)%len(r.Sources)]; from.Is4() == route.To.Addr().Is4() {
			route.From = from
			break
		}
	}
	r.next++
	return route
}

// Refused passes over the route's address for the next few seconds.
func (r *Rotation) Refused(route Route) {
	r.skipUntil[slices.Index(r.Addresses, route.To)] = Now() + 5*time.Second
}
