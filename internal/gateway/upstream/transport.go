package upstream

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

// ErrUnprocessed is a request that an HTTP/2 server turned away, and says that it did nothing with.
var ErrUnprocessed = errors.New("the server refused the stream")

// transport is a server's HTTP/2 connections.
type transport struct {
	http.Transport
	replies atomic.Uint64

	// These are for a pinned one.
	holders atomic.Int64 // its pin, and the leases that have a call on it
	close   func()       // closes its connections
}

// hold keeps a pinned transport open until a matching release.
func (t *transport) hold() *transport {
	t.holders.Add(1)
	return t
}

func (t *transport) release() {
	if t.holders.Add(-1) == 0 {
		t.close()
	}
}

func (s *Server) newTransport() *transport {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		l, err := s.dial(ctx, true)
		if err != nil {
			return nil, err
		}
		return l.stream, nil
	}
	t := &transport{Transport: http.Transport{DialContext: dial, DialTLSContext: dial, Protocols: new(http.Protocols), DisableCompression: true, IdleConnTimeout: idleFor,
		MaxResponseHeaderBytes: message.MaxHead, HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 1 << 20}}}
	t.Protocols.SetHTTP2(s.tls != nil)
	t.Protocols.SetUnencryptedHTTP2(s.tls == nil)
	return t
}

// sharedTransport returns the one that all clients use, or with fresh set, one that is good for a single call.
func (s *Server) sharedTransport(fresh bool) *transport {
	if !fresh {
		return s.transport.Load()
	}
	t := s.newTransport()
	t.DisableKeepAlives = true
	return t
}

// newPinnedTransport returns one whose connection lasts until it is closed, however long it is idle.
func (s *Server) newPinnedTransport() *transport {
	open, closeAll := context.WithCancel(context.Background())
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		l, err := s.dial(ctx, true)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(open, func() { l.socket.Close() })
		return l.stream, nil
	}
	t := s.newTransport()
	t.DialContext, t.DialTLSContext = dial, dial
	t.IdleConnTimeout, t.close = 0, closeAll
	return t
}

// suspect takes a transport that has had no reply for so long. Its connection may have died
// unseen, so later calls get another. Pings would tell, but gRPC servers punish those.
func (s *Server) suspect(t *transport, silent time.Duration) {
	if silent >= min(time.Second, s.upstream.Timeout/2) && s.transport.Load() == t && s.transport.CompareAndSwap(t, s.newTransport()) {
		t.CloseIdleConnections()
	}
}

// explain goes by the text of a round trip's error, as net/http has no types for these. If that changes, fewer are sent again.
func explain(err error, reused bool) error {
	switch text := err.Error(); {
	case errors.Is(err, ErrUnreached), errors.Is(err, context.Canceled):
	case strings.Contains(text, "REFUSED_STREAM"), strings.Contains(text, "graceful shutdown GOAWAY"):
		return ErrUnprocessed
	case reused && !strings.Contains(text, "stream error"):
		return ErrStale
	}
	return err
}
