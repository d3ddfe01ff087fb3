package transport

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
)

func dialTCP(ctx context.Context, to netip.AddrPort) (*net.TCPConn, error) {
	dialer := net.Dialer{KeepAlive: -1}
	return dialer.DialTCP(ctx, "tcp", netip.AddrPort{}, to)
}

// handshake closes conn if it fails.
func handshake(ctx context.Context, conn net.Conn, config *tls.Config) (*tls.Conn, error) {
	session := tls.Client(conn, config)
	if err := session.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, &HandshakeError{err}
	}
	return session, nil
}
