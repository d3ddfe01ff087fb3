package mux

import (
	"time"

	"github.com/brunt-dev/brunt/internal/wire/http2"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// This file takes the header blocks that arrive, and gives each to its stream. Conn.mu is held.

const (
	// A block may be in maxFragments frames, and have maxBlock bytes before it is decoded.
	maxFragments = 128
	maxBlock     = 2 * message.MaxHead
	// maxInterim bounds the interim responses of a stream that have not been read.
	maxInterim = 32
)

// partialBlock is a header block that is still to be continued. Its id is zero if there is none.
type partialBlock struct {
	id        uint32
	ends      bool // its stream
	fragments int
	bytes     []byte
}

var errLongBlock = &violation{http2.EnhanceYourCalm, "a header block is too long, or in too many frames"}

func (c *Conn) takeBlockFragment(f *http2.Frame) error {
	isLast := f.Flags&http2.EndHeaders != 0
	if f.Type == http2.Headers {
		ends := f.Flags&http2.EndStream != 0
		if isLast {
			return c.takeBlock(f.Stream, f.Payload, ends)
		}
		c.block, c.waitingSince = partialBlock{id: f.Stream, ends: ends}, c.now
	}
	c.credit.spend(1)
	c.block.fragments++
	if c.block.fragments > maxFragments || len(c.block.bytes)+len(f.Payload) > maxBlock {
		return errLongBlock
	}
	c.block.bytes = append(c.block.bytes, f.Payload...)
	if !isLast {
		return nil
	}
	whole := c.block
	c.block = partialBlock{}
	return c.takeBlock(whole.id, whole.bytes, whole.ends)
}

func (c *Conn) takeBlock(id uint32, block []byte, ends bool) error {
	// Even a block that nobody wants changes the table.
	list, err := c.scratch.decoder.decode(&c.table, block, c.options.MaxHead)
	if err != nil {
		return &violation{http2.CompressionError, err.Error()}
	}
	switch s := c.open(id); {
	case s == nil && c.wasOpened(id):
		c.credit.spend(1)
	case s == nil && c.isServer() && id%2 == 1:
		c.takeRequest(id, list, ends)
	case s == nil:
		return protocolError("a head is for a stream that may not be opened")
	case s.hasEnded:
		c.reject(s, http2.StreamClosed, errOutOfOrder)
	case s.hasHead:
		c.takeTrailer(s, list, ends)
	default:
		c.takeResponse(s, list, ends)
	}
	return nil
}

func (c *Conn) takeRequest(id uint32, list *fieldList, ends bool) {
	c.lastID = id
	if c.isRetiring {
		// The client knows from the GOAWAY that this stream is not served.
		c.credit.spend(1)
		return
	}
	if c.inUse >= c.options.MaxStreams {
		c.credit.spend(1)
		c.answer(http2.ResetStream, id, http2.RefusedStream)
		return
	}
	s := c.newStream()
	c.start(s, id, c.now)
	s.IsWebSocket, s.HeadError = parseRequest(&s.Head, list, ends)
	if s.HeadError == nil {
		s.bodyLeft = s.Head.Length
	}
	s.hasHead, s.hasEnded = true, ends
	c.scratch.opened = append(c.scratch.opened, s)
}

// start makes a stream open.
func (c *Conn) start(s *Stream, id uint32, now time.Duration) {
	s.id, s.began, s.isOpen = id, now, true
	s.sendWindow, s.receiveWindow = c.firstSendWindow, c.options.StreamWindow
	c.streams = append(c.streams, s)
}

var errBadInterim = http2.Error("an interim response ends its stream, or is one of too many")

func (c *Conn) takeResponse(s *Stream, list *fieldList, ends bool) {
	h := &s.Head
	if err := parseResponse(h, list); err != nil {
		c.reject(s, http2.ProtocolError, err)
		return
	}
	defer s.changed.Broadcast()
	if h.Status < 200 {
		if ends || len(s.interim) == maxInterim {
			c.reject(s, http2.ProtocolError, errBadInterim)
			return
		}
		s.interim = append(s.interim, *h)
		*h = message.Head{}
		return
	}
	s.bodyLeft = h.Length
	if h.Bodiless(s.method) {
		s.bodyLeft = 0
	}
	if !s.fitsLength(0, ends) {
		c.reject(s, http2.ProtocolError, errWrongLength)
		return
	}
	s.hasHead = true
	if ends {
		s.endInput()
	}
}

func (c *Conn) takeTrailer(s *Stream, list *fieldList, ends bool) {
	trailer, err := parseTrailer(s.trailer[:0], list)
	switch {
	case err != nil:
		c.reject(s, http2.ProtocolError, err)
	case !ends:
		c.reject(s, http2.ProtocolError, errOutOfOrder)
	case !s.fitsLength(0, true):
		c.reject(s, http2.ProtocolError, errWrongLength)
	default:
		s.trailer = trailer
		s.endInput()
	}
}
