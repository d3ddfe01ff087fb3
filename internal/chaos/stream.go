package chaos

import (
	"bytes"
	"io"
	"net"
	"sync"
	"time"
)

// What a fault holds back is bounded for each stream and for the proxy. Past
// either, the sender has to wait, as it would for a full network.
const (
	maxQueued      = 4 << 20
	maxQueuedInAll = 256 << 20
	pieceCost      = 64 // bytes, besides its data
	firstBuffer    = 4 << 10
	largestBuffer  = 128 << 10
)

// stream is one direction of a link. Its pump writes what it reads at once, unless
// a fault is in the way. Then a queue forms, and until that is empty only its drain writes.
type stream struct {
	link      *link
	direction Direction
	from, to  net.Conn
	room      chan struct{} // the drain has taken something

	mu       sync.Mutex
	queue    []piece // guarded by mu, as are the rest
	queued   int
	draining bool
}

// piece is some bytes, or the stream's end.
type piece struct {
	data []byte
	end  error
	due  time.Time
}

func (s *stream) init(l *link, d Direction) {
	s.link, s.direction, s.room = l, d, make(chan struct{}, 1)
}

func (s *stream) pump() {
	l, buffer := s.link, make([]byte, firstBuffer)
	for {
		n, err := s.from.Read(buffer)
		now := l.state.Load()
		if n > 0 {
			if s.direction == Replies {
				l.answered.Store(true)
			} else if !l.admits(buffer[:n], &now.Fault) {
				return
			}
			if !s.pass(piece{data: buffer[:n]}, now) {
				return
			}
		}
		if err != nil {
			// Whoever gives up before the far side has heard of them leaves nothing behind.
			cannotForward := l.stalled.Load() || !l.isConnected()
			if s.direction == Requests && s.blocked(now) && cannotForward {
				l.close(false)
			} else if l.ctx.Err() == nil {
				s.pass(piece{end: err}, now)
			}
			return
		}
		if n == len(buffer) && n < largestBuffer {
			buffer = make([]byte, 2*n)
		}
	}
}

func (s *stream) blocked(now *state) bool {
	return now.Partition&s.direction != 0 || s.direction == Requests && now.TLSStalls > 0 && s.link.stalled.Load()
}

// pass reports false if the link is closed.
func (s *stream) pass(p piece, now *state) bool {
	l, delayed := s.link, s.direction == Replies && now.Delay+now.Jitter > 0
	hindered := delayed || now.Bandwidth > 0 || s.blocked(now)
	s.mu.Lock()
	direct := !hindered && !s.draining && l.isConnected()
	s.mu.Unlock()
	if direct {
		return s.deliver(p)
	}
	for e, acts := range [...]bool{
		delaying:     delayed,
		throttling:   now.Bandwidth > 0,
		partitioning: now.Partition&s.direction != 0,
	} {
		if acts && p.end == nil {
			l.struck[e].Add(1)
		}
	}
	p.data = bytes.Clone(p.data)
	if delayed {
		p.due = time.Now().Add(now.Delay + time.Duration(float64(now.Jitter)*(2*l.dice[delaying].roll()-1)))
	}
	for !s.enqueue(p) {
		select {
		case <-s.room:
		case <-l.ctx.Done():
			return false
		}
	}
	return true
}

func (s *stream) enqueue(p piece) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queued >= maxQueued || s.queued > 0 && s.link.queued.Load() >= maxQueuedInAll {
		return false
	}
	s.queue, s.queued = append(s.queue, p), s.queued+len(p.data)+pieceCost
	s.link.queued.Add(int64(len(p.data) + pieceCost))
	if !s.draining {
		s.draining = true
		s.link.running.Go(s.drain)
	}
	return true
}

func (s *stream) dequeue() (p piece, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draining = len(s.queue) > 0
	if !s.draining {
		s.queue = nil
		return p, false
	}
	p, s.queue[0] = s.queue[0], piece{}
	s.queue, s.queued = s.queue[1:], s.queued-len(p.data)-pieceCost
	s.link.queued.Add(-int64(len(p.data) + pieceCost))
	select {
	case s.room <- struct{}{}:
	default:
	}
	return p, true
}

func (s *stream) drain() {
	l := s.link
	select {
	case <-l.connected:
	case <-l.ctx.Done():
	}
	broken := false
	for p, found := s.dequeue(); found; p, found = s.dequeue() {
		sleep(time.Until(p.due), l.ctx.Done(), nil)
		for more := true; more && !broken && s.awaitUnblocked(); more = len(p.data) > 0 {
			n, now := len(p.data), l.state.Load()
			if now.Bandwidth > 0 {
				n = min(n, int(now.Bandwidth*pacerSlack.Seconds()))
				if !sleep(now.pacers[s.direction].book(n, now.Bandwidth), l.ctx.Done(), now.over) && n > 0 {
					continue
				}
			}
			broken = !s.deliver(piece{data: p.data[:n], end: p.end})
			p.data = p.data[n:]
		}
	}
}

// awaitUnblocked reports false if the link was closed first.
func (s *stream) awaitUnblocked() bool {
	l := s.link
	for now := l.state.Load(); s.blocked(now) && l.ctx.Err() == nil; now = l.state.Load() {
		select {
		case <-now.over:
		case <-l.ctx.Done():
		}
	}
	return l.ctx.Err() == nil
}

// deliver passes an end on as it came: a close as a close, and a reset as a reset.
func (s *stream) deliver(p piece) bool {
	l := s.link
	switch tcp, isTCP := s.to.(*net.TCPConn); {
	case p.end == nil:
		if _, err := s.to.Write(p.data); err == nil {
			return true
		}
		// A server that has gone may have said why, and the other stream must pass that on first.
		if s.direction == Replies || l.end(Requests) {
			l.close(true)
		}
	case p.end != io.EOF:
		l.close(true)
	case !isTCP || tcp.CloseWrite() != nil || l.end(s.direction):
		l.close(false)
	}
	return false
}

// sleep reports false if either channel cut it short.
func sleep(d time.Duration, closed, over <-chan struct{}) bool {
	if d <= 0 {
		return true
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-closed:
	case <-over:
	}
	return false
}

// pacerSlack is how much time one write may take of a capped link, and how much a late timer may make up.
const pacerSlack = 10 * time.Millisecond

// pacer shares a bandwidth, first come first served.
type pacer struct {
	mu   sync.Mutex
	free time.Time // guarded by mu
}

// book returns how long until n more bytes have passed.
func (p *pacer) book(n int, bandwidth float64) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if earliest := now.Add(-pacerSlack); p.free.Before(earliest) {
		p.free = earliest
	}
	p.free = p.free.Add(time.Duration(float64(n) / bandwidth * 1e9))
	return p.free.Sub(now)
}
