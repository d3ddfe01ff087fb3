package mux

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/wire/http2"
)

// This file handles each kind of frame that arrives, other than those of heads. Conn.mu is held.

func (c *Conn) takeFrame(f *http2.Frame) error {
	continuesBlock := f.Type == http2.Continuation
	if (c.block.id != 0) != continuesBlock || continuesBlock && f.Stream != c.block.id {
		return protocolError("a header block is interrupted, or has no start")
	}
	if !c.hasSettings && (f.Type != http2.Settings || f.Flags&http2.Ack != 0) {
		return protocolError("the first frame is not SETTINGS")
	}
	needsStream := f.Type == http2.Data || f.Type == http2.ResetStream || f.Type == http2.WindowUpdate && f.Stream != 0
	if needsStream && !c.wasOpened(f.Stream) {
		return protocolError("a frame is for a stream that was never opened")
	}
	switch f.Type {
	case http2.Headers, http2.Continuation:
		return c.takeBlockFragment(f)
	case http2.Data:
		return c.takeData(f)
	case http2.ResetStream:
		c.takeReset(f)
		return nil
	}
	c.credit.spend(1)
	switch f.Type {
	case http2.Settings:
		return c.takeSettings(f)
	case http2.WindowUpdate:
		return c.takeWindowUpdate(f)
	case http2.GoAway:
		c.takeGoAway(f)
	case http2.Ping:
		if f.Flags&http2.Ack == 0 {
			c.answers++
			c.queue(http2.Append(c.buffer(), http2.Ping, http2.Ack, 0, f.Payload))
		}
	}
	return nil
}

// wasOpened goes by the ids, which only clients choose: they are odd, and they rise.
func (c *Conn) wasOpened(id uint32) bool { return id%2 == 1 && id <= c.lastID }

// reject resets a stream on which the peer broke the protocol.
func (c *Conn) reject(s *Stream, code uint32, err error) {
	c.credit.spend(resetCost)
	c.answer(http2.ResetStream, s.id, code)
	c.lose(s, err)
}

var (
	errOverWindow  = http2.Error("the peer sent more than its window allows")
	errOutOfOrder  = http2.Error("a frame comes before its message's head, or after its end")
	errWrongLength = http2.Error("the body is not as long as Content-Length says")
)

func (c *Conn) takeData(f *http2.Frame) error {
	// tinyFrame is a size at which a frame for a closed stream is more likely a flood than an upload that was under
	// way.
	const tinyFrame = 64
	c.receiveWindow -= f.Length
	if c.receiveWindow < 0 {
		return &violation{http2.FlowControlError, errOverWindow.Error()}
	}
	s, ends := c.open(f.Stream), f.Flags&http2.EndStream != 0
	isEmpty := len(f.Payload) == 0 && !ends
	if isEmpty || s == nil && f.Length < tinyFrame {
		c.credit.spend(1)
	}
	kept := 0
	switch {
	case s == nil:
	case !s.hasHead || s.hasEnded:
		c.reject(s, http2.StreamClosed, errOutOfOrder)
	case f.Length > s.receiveWindow:
		c.reject(s, http2.FlowControlError, errOverWindow)
	case !s.fitsLength(len(f.Payload), ends):
		c.reject(s, http2.ProtocolError, errWrongLength)
	default:
		kept = s.takeData(f, ends)
	}
	if !c.isServer() {
		kept = 0
	}
	c.giveBack(f.Length - kept)
	return nil
}

// giveBack returns bytes to the connection's window, once there are enough of them or the window runs low.
func (c *Conn) giveBack(n int) {
	const enough = 512 << 10
	c.consumed += n
	if c.consumed >= enough || c.consumed > c.receiveWindow {
		c.answer(http2.WindowUpdate, 0, uint32(c.consumed))
		c.receiveWindow += c.consumed
		c.consumed = 0
	}
}

func (c *Conn) takeReset(f *http2.Frame) {
	s := c.open(f.Stream)
	if s == nil {
		c.credit.spend(1)
		return
	}
	// A later reset is free, since every client of a backend that hangs gives up on each of its requests.
	if !s.hasSentHead && c.now-s.began < rapidReset {
		c.credit.spend(resetCost)
	}
	code := f.Word(0)
	if code == http2.RefusedStream && !s.hasHead {
		c.lose(s, ErrRefused)
		return
	}
	c.lose(s, resetError(code))
}

// resetError is the code with which a peer reset a stream.
type resetError uint32

func (e resetError) Error() string {
	return fmt.Sprint("the stream was reset with ", http2.ErrorName(uint32(e)))
}

func (c *Conn) takeWindowUpdate(f *http2.Frame) error {
	added := int(f.Word(0) & http2.MaxWindow)
	if added == 0 {
		return protocolError("a WINDOW_UPDATE adds nothing")
	}
	if f.Stream == 0 {
		if c.sendWindow > http2.MaxWindow-added {
			return errWindowTooLarge
		}
		c.sendWindow += added
		c.wakeBlocked()
		return nil
	}
	switch s := c.open(f.Stream); {
	case s == nil:
	case s.sendWindow > http2.MaxWindow-added:
		c.reject(s, http2.FlowControlError, errWindowTooLarge)
	default:
		s.sendWindow += added
		s.changed.Broadcast()
	}
	return nil
}

var errWindowTooLarge = &violation{http2.FlowControlError, "a window is too large"}

func (c *Conn) takeSettings(f *http2.Frame) error {
	const settingSize, maxFrameSize = 6, 1<<24 - 1
	if f.Flags&http2.Ack != 0 {
		return nil
	}
	window := c.firstSendWindow
	for setting := range slices.Chunk(f.Payload, settingSize) {
		c.credit.spend(1)
		id, value := binary.BigEndian.Uint16(setting), binary.BigEndian.Uint32(setting[2:])
		switch {
		case id == http2.HeaderTableSize:
			c.mustEmptyTable = c.mustEmptyTable || value < defaultTableSize
		case id == http2.MaxConcurrentStreams:
			c.peerMaxStreams = int(min(value, uint32(c.options.MaxStreams)))
		case id == http2.InitialWindowSize && value > http2.MaxWindow:
			return errWindowTooLarge
		case id == http2.InitialWindowSize:
			window = int(value)
		case id == http2.EnablePush &&
			value > 1, id == http2.MaxFrameSize && (value < http2.MaxFrame || value > maxFrameSize):
			return protocolError("a setting is out of its range")
		}
	}
	if err := c.resizeSendWindows(window); err != nil {
		return err
	}
	c.answers++
	c.queue(http2.Append(c.buffer(), http2.Settings, http2.Ack, 0, nil))
	c.hasSettings = true
	c.changed.Broadcast()
	return nil
}

func (c *Conn) resizeSendWindows(first int) error {
	added := first - c.firstSendWindow
	if added == 0 {
		return nil
	}
	c.firstSendWindow = first
	c.credit.spend(len(c.streams) / resetCost)
	for _, s := range c.streams {
		if added > 0 && s.sendWindow > http2.MaxWindow-added {
			return errWindowTooLarge
		}
		s.sendWindow += added
		s.changed.Broadcast()
	}
	return nil
}

// takeGoAway lets the streams go on that the peer has begun to serve.
func (c *Conn) takeGoAway(f *http2.Frame) {
	c.isPeerLeaving = true
	c.retire()
	if c.isServer() {
		return
	}
	lastServed := f.Word(0) & http2.MaxWindow
	for len(c.streams) > 0 && c.streams[len(c.streams)-1].id > lastServed {
		c.lose(c.streams[len(c.streams)-1], ErrRefused)
	}
}
