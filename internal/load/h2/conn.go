package h2

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/net/http2/hpack"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/wire/http1"
	"github.com/brunt-dev/brunt/internal/wire/http2"
)

// The sizes of a SETTINGS ack, a RST_STREAM and a PING.
const ackSize, resetSize, pingSize = 9, 13, 17

var errHeadTooLong = fmt.Errorf("the response's headers are longer than the limit of %d KiB", http1.MaxHead>>10)

type conn struct {
	driver *driver
	link   load.Line // its Conn is nil once the conn has ended
	at     int       // in driver.conns
	frames http2.Reader
	out    []byte
	unread int // see owe

	opened, settled bool // by TCP and TLS; by the server's settings
	draining        bool // it takes no more streams
	mustEmptyTable  bool // before the next block of headers
	listed, dirty   bool // in the driver's lists

	open      map[uint32]*stream
	nextID    uint32
	idleSince time.Duration
	limit     int
	sending   []*stream // streams that wait for a flow-control window
	// Ours to send in, for the conn and for a new stream.
	window, streamWindow int
	unacknowledged       int // bytes received since we last gave them back

	decoder    *hpack.Decoder
	block      []byte // a header block that is arriving in pieces
	blockOf    uint32 // the stream that those are for, or zero
	blockFlags byte
	decoding   *stream // the stream that the decoder's fields are for, or nil
}

func newConn(d *driver) *conn {
	c := &conn{
		driver:       d,
		at:           len(d.conns),
		open:         map[uint32]*stream{},
		nextID:       1,
		limit:        d.Streams,
		window:       http2.DefaultWindow,
		streamWindow: http2.DefaultWindow,
	}
	const tableSize = 4096 // as it is unless we say otherwise
	c.decoder = hpack.NewDecoder(tableSize, func(f hpack.HeaderField) { c.decoding.takeField(f) })
	c.decoder.SetMaxStringLength(http1.MaxHead)
	return c
}

func (c *conn) hasRoom() bool { return c.settled && !c.draining && len(c.open) < c.limit }

func (c *conn) offerRoom() {
	if !c.listed && c.hasRoom() {
		c.listed, c.driver.available = true, append(c.driver.available, c)
	}
}

// touch has out written when the loop next waits.
func (c *conn) touch() {
	if !c.dirty {
		c.dirty, c.driver.dirty = true, append(c.driver.dirty, c)
	}
}

// owe counts bytes that neither a window nor the limit on streams bounds. It reports
// false once too many have been queued with no sign that the server is reading.
func (c *conn) owe(n int) bool {
	if c.link.Conn == nil || c.link.Flushed() {
		c.unread = 0
	}
	c.unread += n
	return c.unread <= load.MaxUnsent
}

func (c *conn) flush() {
	c.dirty = false
	if c.link.Conn != nil && len(c.out) > 0 {
		c.link.Send(c.out)
	}
	c.out = c.out[:0]
	if cap(c.out) > 256<<10 {
		c.out = nil
	}
}

func (c *conn) Opened() {
	d, opening := c.driver, c.link.Opening()
	d.host.CountOpened(nil, opening)
	c.opened = true
	if d.rotation.TLS != nil && opening.Protocol != "h2" {
		c.fail(load.Protocol, "the server does not offer HTTP/2 over TLS")
		return
	}
	settings := binary.BigEndian.AppendUint32([]byte{0, http2.EnablePush, 0, 0, 0, 0, 0, http2.InitialWindowSize},
		uint32(d.StreamWindow))
	c.out = http2.Append([]byte(http2.Preface), http2.Settings, 0, 0, settings)
	if more := d.ConnectionWindow - http2.DefaultWindow; more > 0 {
		c.out = http2.AppendWord(c.out, http2.WindowUpdate, 0, uint32(more))
	}
	c.touch()
}

const notHTTP2 = "the server does not speak HTTP/2 on that port; without TLS it must take it from the first byte (h2c)"

func (c *conn) Received(data []byte) {
	if !c.settled && bytes.HasPrefix(data, []byte("HTTP/")) {
		c.fail(load.Protocol, notHTTP2)
	}
	for len(data) > 0 && c.link.Conn != nil {
		frame, rest, err := c.frames.Next(data)
		data = rest
		if err == nil && frame != nil {
			err = c.take(frame)
		}
		if err != nil && !c.settled {
			c.fail(load.Protocol, notHTTP2)
		} else if err == errHeadTooLong {
			c.fail(load.Protocol, err.Error())
		} else if err != nil {
			c.fail(load.Protocol, "the server broke HTTP/2: "+err.Error())
		}
	}
}

func (c *conn) take(f *http2.Frame) error {
	breaksHeaderBlock := (c.blockOf != 0) != (f.Type == http2.Continuation) || c.blockOf != 0 && f.Stream != c.blockOf
	precedesSettings := !c.settled && f.Type != http2.Settings
	if breaksHeaderBlock || precedesSettings {
		return http2.Error("a frame is out of order")
	}
	switch f.Type {
	case http2.Data:
		c.acknowledge(0, &c.unacknowledged, f.Length, max(c.driver.ConnectionWindow, http2.DefaultWindow))
		if s := c.open[f.Stream]; s != nil {
			s.takeData(f)
		}
	case http2.Headers, http2.Continuation:
		return c.takeHeaders(f)
	case http2.ResetStream:
		if s := c.open[f.Stream]; s != nil {
			s.takeReset(f.Word(0))
		}
	case http2.Settings:
		return c.takeSettings(f)
	case http2.Ping:
		if f.Flags&http2.Ack == 0 && c.owe(pingSize) {
			c.out = http2.Append(c.out, http2.Ping, http2.Ack, 0, f.Payload)
			c.touch()
		}
	case http2.GoAway:
		c.takeGoAway(f.Word(0)&http2.MaxWindow, f.Word(1))
	case http2.WindowUpdate:
		if more := int(f.Word(0) & http2.MaxWindow); f.Stream == 0 {
			c.window += more
		} else if s := c.open[f.Stream]; s != nil {
			s.window += more
		}
		c.sendMore()
	}
	return nil
}

// acknowledge gives bytes back to a window once half of it is used.
func (c *conn) acknowledge(stream uint32, used *int, more, window int) {
	*used += more
	if *used > 0 && *used >= window/2 {
		c.out, *used = http2.AppendWord(c.out, http2.WindowUpdate, stream, uint32(*used)), 0
		c.touch()
	}
}

func (c *conn) takeHeaders(f *http2.Frame) error {
	block := f.Payload
	if f.Type == http2.Headers {
		c.block, c.blockFlags = c.block[:0], f.Flags
	}
	if f.Type == http2.Continuation || f.Flags&http2.EndHeaders == 0 {
		c.block, c.blockOf = append(c.block, block...), f.Stream
		if len(c.block) > http1.MaxHead {
			return errHeadTooLong
		} else if f.Flags&http2.EndHeaders == 0 {
			return nil
		}
		block, c.blockOf = c.block, 0
	}
	// Even a block that nobody wants changes the decoder's table.
	s := c.open[f.Stream]
	c.decoding = s
	c.decoder.SetEmitEnabled(s != nil)
	if _, err := c.decoder.Write(block); errors.Is(err, hpack.ErrStringLength) {
		return errHeadTooLong
	} else if err != nil || c.decoder.Close() != nil {
		return http2.Error("its headers can't be decoded")
	}
	if s != nil {
		c.unread = 0 // a busy connection may never be flushed, but a response shows that it is read
		s.endHeaders(c.blockFlags&http2.EndStream != 0)
	}
	return nil
}

func (c *conn) takeSettings(f *http2.Frame) error {
	if f.Flags&http2.Ack != 0 {
		return nil
	} else if !c.owe(ackSize) {
		return http2.Error("it keeps sending settings, and does not read")
	}
	d := c.driver
	for setting := range slices.Chunk(f.Payload, 6) {
		switch value := binary.BigEndian.Uint32(setting[2:]); binary.BigEndian.Uint16(setting) {
		case http2.HeaderTableSize:
			c.mustEmptyTable = true
		case http2.MaxConcurrentStreams:
			c.limit = int(min(value, uint32(d.Streams)))
		case http2.InitialWindowSize:
			if value > http2.MaxWindow {
				return http2.Error("its window is too large")
			}
			for _, s := range c.open {
				s.window += int(value) - c.streamWindow
			}
			c.streamWindow = int(value)
		}
	}
	if !c.settled {
		c.settled, d.dialling = true, d.dialling-1
	}
	d.expected, c.out = max(c.limit, 1), http2.Append(c.out, http2.Settings, http2.Ack, 0, nil)
	c.touch()
	c.offerRoom()
	c.sendMore()
	return nil
}

// takeGoAway sends elsewhere the streams that the server promises not to have begun.
// If it names an error, another connection would most likely meet the same, so they all fail.
func (c *conn) takeGoAway(last, code uint32) {
	c.draining = true
	if code != http2.NoError {
		c.fail(load.Protocol, "the server ended the HTTP/2 connection with "+http2.ErrorName(code))
		return
	}
	for _, id := range slices.Sorted(maps.Keys(c.open)) {
		if s := c.open[id]; id > last && s != nil {
			s.retry()
		}
	}
	c.endIfDrained()
}

func (c *conn) sendMore() {
	c.sending = slices.DeleteFunc(c.sending, (*stream).send)
}

func (c *conn) endIfDrained() {
	if c.draining && len(c.open) == 0 {
		c.drop()
	}
}

func (c *conn) Closed(err error) {
	if !c.opened && c.link.Retry(c.driver.host, c.driver.rotation, c, err) == nil {
		return
	}
	cause, detail := load.Classify(err)
	if c.opened && !c.settled && cause == load.Reset && c.driver.rotation.TLS == nil {
		detail = "the server closed the connection before HTTP/2 began; it may speak only HTTP/1.1 or TLS on that port"
	}
	c.fail(cause, detail)
}

func (c *conn) fail(cause load.Cause, detail string) {
	c.drop()
	if !c.settled {
		c.driver.dialFailed(cause, detail)
	}
	for _, id := range slices.Sorted(maps.Keys(c.open)) {
		if s := c.open[id]; s != nil {
			s.lose(cause, detail)
		}
	}
}

// drop closes the connection. It may be called again.
func (c *conn) drop() {
	d := c.driver
	if c.at < 0 {
		return
	}
	last := d.conns[len(d.conns)-1]
	d.conns[c.at], last.at = last, c.at
	d.conns, c.at, c.draining = d.conns[:len(d.conns)-1], -1, true
	if !c.settled {
		d.dialling--
	}
	c.link.HangUp()
}
