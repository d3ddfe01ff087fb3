package transport

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
)

// Dial connects in the ordinary, blocking way.
func (r Route) Dial(ctx context.Context) (net.Conn, error) {
	dialer := net.Dialer{KeepAlive: -1}
	if r.Socket != "" {
		return dialer.DialContext(ctx, "unix", r.Socket)
	}
	if r.From.IsValid() {
		dialer.LocalAddr, dialer.Control = net.TCPAddrFromAddrPort(netip.AddrPortFrom(r.From, 0)), choosePortLate
	}
	socket, err := dialer.DialContext(ctx, "tcp", r.To.String())
	if err != nil || r.Tunnel.To == "" {
		return socket, err
	}
	if err := r.Tunnel.open(ctx, socket); err != nil {
		socket.Close()
		return nil, err
	}
	return socket, nil
}

// open connects, and if there is a config, shakes hands over what wrap returns.
func open(
	ctx context.Context, route Route, config *tls.Config, wrap func(net.Conn) net.Conn,
) (socket net.Conn, session *tls.Conn, o Opening, err error) {
	began := Now()
	socket, err = route.Dial(ctx)
	if err != nil {
		return nil, nil, o, err
	}
	o.Connect = Now() - began
	if config == nil {
		return socket, nil, o, nil
	}
	session = tls.Client(wrap(socket), config)
	if err := session.HandshakeContext(ctx); err != nil {
		socket.Close()
		return nil, nil, o, &HandshakeError{err}
	}
	state := session.ConnectionState()
	o.Handshake, o.Resumed, o.Protocol = Now()-began-o.Connect, state.DidResume, state.NegotiatedProtocol
	return socket, session, o, nil
}
