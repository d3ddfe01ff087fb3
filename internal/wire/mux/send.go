package mux

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/wire/http2"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// This file is the writing side of a stream. A head and a small body are held back until Flush or End, so that the last
// frame can carry the end of the stream. gRPC depends on that for a response that is only a head.

// maxHeld is the most of a body that is held back.
const maxHeld = 4 << 10

// WriteRequest is for a client. isSecure says that the connection has TLS.
func (s *Stream) WriteRequest(h *message.Head, isSecure bool) {
	s.method = h.Method
	s.block = appendRequest(s.block[:0], h, isSecure)
}

// WriteResponse is for a server. An interim response must be followed by Flush.
func (s *Stream) WriteResponse(h *message.Head) { s.block = appendResponse(s.block[:0], h) }

// Write adds a piece of the body. It may wait for the peer.
func (s *Stream) Write(piece []byte) error {
	if len(s.held)+len(piece) <= maxHeld {
		s.held = append(s.held, piece...)
		return nil
	}
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if err := s.sendHeld(false); err != nil {
		return err
	}
	return s.sendData(piece, false)
}

// Flush sends what has been held back. It may wait for the peer.
func (s *Stream) Flush() error {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	return s.sendHeld(false)
}

// End sends what has been held back, and any trailer, and ends the message.
func (s *Stream) End(trailer message.Header) error {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if err := s.sendHeld(len(trailer) == 0); err != nil || len(trailer) == 0 {
		return err
	}
	s.block = appendFields(s.block, trailer)
	return s.sendHeld(true)
}

func (s *Stream) sendHeld(ends bool) error {
	block, held := s.block, s.held
	s.block, s.held = block[:0], held[:0]
	if len(block) > 0 {
		err := s.sendBlock(block, ends && len(held) == 0)
		if err != nil || len(held) == 0 {
			return err
		}
	}
	return s.sendData(held, ends)
}

// awaitRoom waits until a frame may be queued. With needsWindow, that frame counts toward flow control.
func (s *Stream) awaitRoom(needsWindow bool) error {
	c := s.conn
	for {
		switch {
		case s.err != nil:
			return s.err
		case s.id == 0 && (c.isPeerLeaving || c.err != nil):
			s.fail(ErrRefused)
			return s.err
		case needsWindow && s.sendWindow <= 0:
		case c.hasRoom() && (!needsWindow || c.sendWindow > 0):
			return nil
		case !s.isBlocked:
			c.blocked, s.isBlocked = append(c.blocked, s), true
		}
		s.changed.Wait()
	}
}

func (s *Stream) sendBlock(block []byte, ends bool) error {
	c := s.conn
	if err := s.awaitRoom(false); err != nil {
		return err
	}
	// A client's stream gets its id only now, because ids must rise in the order of their first frames.
	if s.id == 0 {
		c.lastID = (c.lastID + 1) | 1
		c.start(s, c.lastID, clock())
	}
	if c.mustEmptyTable {
		block, c.mustEmptyTable = slices.Concat([]byte{http2.EmptyTable}, block), false
	}
	c.queue(http2.AppendHeaders(c.buffer(), s.id, block, endFlag(ends)))
	s.hasSentHead = true
	s.noteSent(ends)
	return nil
}

func (s *Stream) sendData(data []byte, ends bool) error {
	c := s.conn
	for len(data) > 0 || ends && !s.hasSentEnd {
		if err := s.awaitRoom(len(data) > 0); err != nil {
			return err
		}
		n := max(min(len(data), s.sendWindow, c.sendWindow, http2.MaxFrame), 0)
		isLast := ends && n == len(data)
		c.queue(http2.Append(c.buffer(), http2.Data, endFlag(isLast), s.id, data[:n]))
		s.sendWindow -= n
		c.sendWindow -= n
		data = data[n:]
		s.noteSent(isLast)
	}
	return s.err
}

func endFlag(ends bool) byte {
	if ends {
		return http2.EndStream
	}
	return 0
}

func (s *Stream) noteSent(ends bool) {
	s.conn.credit.earn()
	s.hasSentEnd = ends
	if ends && s.hasEnded {
		s.conn.forget(s)
	}
}
