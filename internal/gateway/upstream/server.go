package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

const longestDial = 3 * time.Second

// ErrUnreached is within the error of a call of which nothing was sent.
var ErrUnreached = errors.New("no connection")

// Server is one address of an upstream.
type Server struct {
	Name string // its scheme and address
	*health

	upstream   *Upstream
	origin     config.Server
	address    netip.AddrPort
	hash       uint64
	tls        *tls.Config // or nil
	pool       pool
	transports []transport // one for each shard
	speaksH2   atomic.Bool
	stop       context.CancelFunc
}

// newServer takes what stood for that address before a reload, or nil.
func (u *Upstream) newServer(
	ctx context.Context, origin config.Server, ip netip.Addr, before *Server, joins bool,
) *Server {
	s := &Server{upstream: u, origin: origin, address: netip.AddrPortFrom(ip, origin.Port), health: new(health)}
	s.pool.shards = make([]poolShard, socket.Shards())
	s.transports = make([]transport, socket.Shards())
	s.Name = origin.Scheme + "://" + s.address.String()
	s.hash = xxhash.Sum64String(s.Name)
	if before != nil {
		s.health = before.health
	} else if joins {
		s.startSlowly()
	}
	if origin.Scheme == "https" {
		s.tls = clientTLS(u.TLS, origin.Host)
	}
	s.speaksH2.Store(origin.Scheme == "h2c")
	ctx, s.stop = context.WithCancel(ctx)
	if u.Health.Path != "" {
		go s.checkHealth(ctx)
	} else {
		s.down.Store(false)
	}
	context.AfterFunc(ctx, func() {
		s.pool.close()
		for i := range s.transports {
			s.transports[i].close()
		}
	})
	return s
}

// Authority is the server's host and port, as they are configured.
func (s *Server) Authority() string { return s.origin.Authority() }

// succeeds reports whether s is earlier, or what a reload made of it, so that its connections are still good.
func (s *Server) succeeds(earlier *Server) bool {
	return s.health == earlier.health && s.upstream.TLS == earlier.upstream.TLS
}

func clientTLS(c config.ClientTLS, host string) *tls.Config {
	t := &tls.Config{
		ServerName:         cmp.Or(c.ServerName, host),
		InsecureSkipVerify: c.Insecure,
		ClientSessionCache: tls.NewLRUClientSessionCache(1),
	}
	if c.CA != "" {
		t.RootCAs = x509.NewCertPool()
		t.RootCAs.AppendCertsFromPEM([]byte(c.CA))
	}
	if pair, err := tls.X509KeyPair([]byte(c.Cert), []byte(c.Key)); err == nil {
		t.Certificates = []tls.Certificate{pair}
	}
	return t
}

// dial leaves time within the timeout for another server.
func (s *Server) dial(ctx context.Context, offerH2 bool, shard int) (*link, error) {
	u := s.upstream
	conn, err := u.deps.Network.Dial(ctx, s.address, min(longestDial, u.Timeout/2), shard)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreached, err)
	} else if s.tls == nil {
		return &link{socket: conn, stream: conn}, nil
	}
	settings := s.tls.Clone()
	settings.NextProtos = []string{"http/1.1"}
	if offerH2 {
		settings.NextProtos = []string{"h2", "http/1.1"}
	}
	secured := tls.Client(conn, settings)
	ctx, cancel := context.WithTimeout(ctx, u.Timeout)
	defer cancel()
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, fmt.Errorf("%w: %w", ErrUnreached, err)
	}
	if offerH2 {
		s.speaksH2.Store(secured.ConnectionState().NegotiatedProtocol == "h2")
	}
	return &link{socket: conn, stream: secured}, nil
}

// DropIdle gives back the descriptors that are not in use.
func (s *Server) DropIdle() { s.trim(0) }

// trim closes the connections that have been idle for so long.
func (s *Server) trim(age time.Duration) {
	s.pool.trim(age)
	for i := range s.transports {
		s.transports[i].trim(age)
	}
}
