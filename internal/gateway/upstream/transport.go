package upstream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/message"
	"github.com/brunt-dev/brunt/internal/wire/mux"
)

// transport is some HTTP/2 connections to one server. The zero value is ready, and safe for concurrent use.
type transport struct {
	// holders counts a pinned transport's pin, and the leases that have a call on it.
	holders atomic.Int64

	mu      sync.Mutex // guards the rest
	conns   []*mux.Conn
	dialing *dialing // nil unless a call is making a connection
	closed  bool
}

// dialing lets the calls that find no room share one new connection.
type dialing struct {
	done chan struct{}
	err  error // set before done is closed; nil also if the call that dialed gave up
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

// reserve returns a stream. If a new connection turns out to speak HTTP/1.1, it returns that instead.
func (t *transport) reserve(scope Scope, s *Server, shard int) (*mux.Stream, *link, error) {
	for {
		stream, pending, isOwn := t.findRoom()
		if stream != nil {
			return stream, nil, nil
		}
		ctx := scope.Context()
		if isOwn {
			stream, l, err := t.dial(ctx, s, shard)
			t.endDialing(pending, ctx, err)
			return stream, l, err
		}
		select {
		case <-pending.done:
		case <-ctx.Done():
			return nil, nil, fmt.Errorf("%w: %w", ErrUnreached, ctx.Err())
		}
		if pending.err != nil {
			return nil, nil, pending.err
		}
	}
}

// findRoom returns a stream, or else the dialing that is under way. isOwn says that the caller must do that.
func (t *transport) findRoom() (stream *mux.Stream, pending *dialing, isOwn bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// The newest is the likeliest to have room, and the others can then grow idle.
	for _, conn := range slices.Backward(t.conns) {
		if stream := conn.Reserve(); stream != nil {
			return stream, nil, false
		}
	}
	if t.dialing != nil {
		return nil, t.dialing, false
	}
	t.dialing = &dialing{done: make(chan struct{})}
	return nil, t.dialing, true
}

func (t *transport) endDialing(pending *dialing, ctx context.Context, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if ctx.Err() == nil {
		pending.err = err
	}
	t.dialing = nil
	close(pending.done)
}

// dial is reserve on a new connection.
func (t *transport) dial(ctx context.Context, s *Server, shard int) (*mux.Stream, *link, error) {
	l, err := s.dial(ctx, true, shard)
	if err != nil || !s.speaksHTTP2On(l) {
		return nil, l, err
	}
	stream, err := t.adopt(ctx, s, l)
	return stream, nil, err
}

func (s *Server) speaksHTTP2On(l *link) bool {
	if secured, isTLS := l.stream.(*tls.Conn); isTLS {
		return secured.ConnectionState().NegotiatedProtocol == "h2"
	}
	return s.origin.Scheme == "h2c"
}

var errNoStreams = errors.New("the server allows no stream on a new connection")

// adopt starts HTTP/2 on a new connection, and returns its first stream.
func (t *transport) adopt(ctx context.Context, s *Server, l *link) (*mux.Stream, error) {
	timeout := s.upstream.Timeout
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { l.socket.Close() })
	options := &mux.Options{MaxStreams: 4096, MaxHead: message.MaxHead, StreamWindow: 256 << 10, WriteTimeout: timeout}
	conn, err := mux.NewClient(l.socket, l.stream, options)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreached, err)
	}
	stream := conn.Reserve()
	if stream == nil {
		conn.Retire()
		return nil, fmt.Errorf("%w: %w", ErrUnreached, errNoStreams)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		conn.Retire()
	} else {
		t.conns = append(t.conns, conn)
	}
	return stream, nil
}

// trim closes the connections that have been idle for so long.
func (t *transport) trim(age time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.conns = slices.DeleteFunc(t.conns, func(conn *mux.Conn) bool { return conn.RetireIfIdle(age) })
}

// close lets the calls that are under way finish. A later one gets a connection that lasts only as long as it does.
func (t *transport) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, conn := range t.conns {
		conn.Retire()
	}
	t.conns, t.closed = nil, true
}
