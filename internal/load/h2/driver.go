// Package h2 is the load driver for HTTP/2 and gRPC. It puts many streams on each connection, and opens connections as
// they are needed.
//
// A connection writes once in each turn of its event loop, for all of its streams. Request headers never use the peer's
// dynamic table, so a request that was rendered once is right on any connection. A stream that the server says it never
// began is sent again.
package h2

import (
	"cmp"
	"slices"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
)

// Options is what we ask of each connection. A zero field takes its default.
type Options struct {
	Streams int // at once, unless the server allows fewer
	// The flow-control windows for responses, in bytes.
	StreamWindow, ConnectionWindow int
}

// The defaults of Options.
const (
	DefaultStreams          = 100
	DefaultStreamWindow     = 4 << 20
	DefaultConnectionWindow = 1 << 30
)

type driver struct {
	Options
	host     load.Host
	rotation *transport.Rotation

	conns     []*conn // all, whatever their state
	available []*conn // connections that may have room for a stream; the last is filled first
	dirty     []*conn // with something to write
	dialling  int     // conns that have no settings from the server yet
	expected  int     // the streams that a new conn is likely to take

	streams []*stream // by Call.Slot
	spare   []*stream
	queue   []*stream // streams that have no conn yet; an aborted one has no call
	queued  int
}

// Drivers returns a maker of drivers that send to endpoint, for load.Config.
// Without TLS, they speak HTTP/2 from the first byte.
func Drivers(endpoint transport.Endpoint, o Options) func(load.Host) load.Driver {
	o = Options{
		cmp.Or(o.Streams, DefaultStreams), cmp.Or(o.StreamWindow, DefaultStreamWindow),
		cmp.Or(o.ConnectionWindow, DefaultConnectionWindow),
	}
	return func(host load.Host) load.Driver {
		return &driver{Options: o, host: host, rotation: endpoint.Rotation(host.Loop), expected: o.Streams}
	}
}

func (d *driver) Room() load.Room {
	switch {
	case d.queued == 0 && d.withRoom() != nil, d.queued < d.dialling*d.expected:
		return load.Ready
	case len(d.conns) < d.host.Connections:
		return load.MustDial
	case d.expected < d.Streams:
		d.host.NoteStreamLimit(uint32(d.expected))
	}
	return load.Full
}

func (d *driver) withRoom() *conn {
	for last := len(d.available) - 1; last >= 0; last-- {
		c := d.available[last]
		if c.hasRoom() {
			return c
		}
		c.listed, d.available = false, d.available[:last]
	}
	return nil
}

func (d *driver) Submit(call *load.Call) {
	if len(d.spare) == 0 {
		d.streams = append(d.streams, &stream{slot: len(d.streams)})
		d.spare = append(d.spare, d.streams[len(d.streams)-1])
	}
	s := d.spare[len(d.spare)-1]
	d.spare = d.spare[:len(d.spare)-1]
	s.call = call
	s.tries = 0
	call.Slot = s.slot
	if c := d.withRoom(); c != nil && d.queued == 0 {
		c.begin(s)
		return
	}
	d.enqueue(s)
	d.place()
}

func (d *driver) enqueue(s *stream) { d.queue, d.queued = append(d.queue, s), d.queued+1 }

// dequeue needs one to be queued.
func (d *driver) dequeue() *stream {
	d.reclaim()
	s := d.queue[0]
	d.queue, d.queued = d.queue[1:], d.queued-1
	return s
}

// reclaim frees the aborted streams at the front of the queue, where the oldest are.
func (d *driver) reclaim() {
	for len(d.queue) > 0 && d.queue[0].call == nil {
		d.spare, d.queue = append(d.spare, d.queue[0]), d.queue[1:]
	}
}

// place gives queued calls the streams that there are, and dials for the rest.
func (d *driver) place() {
	for d.queued > 0 {
		if c := d.withRoom(); c != nil {
			c.begin(d.dequeue())
		} else if d.queued > d.dialling*d.expected && len(d.conns) < d.host.Connections {
			d.dial()
		} else {
			return
		}
	}
}

func (d *driver) dial() {
	c := newConn(d)
	d.conns, d.dialling = append(d.conns, c), d.dialling+1
	if err := c.link.Dial(d.host, d.rotation, c); err != nil {
		c.fail(load.Classify(err))
	}
}

// dialFailed fails the calls that would have had the connection.
func (d *driver) dialFailed(cause load.Cause, detail string) {
	for range min(d.queued-d.dialling*d.expected, d.expected) {
		s := d.dequeue()
		s.call.Fail(cause, detail)
		d.complete(s)
	}
}

// complete hands back the call of a stream that no conn or queue has.
func (d *driver) complete(s *stream) {
	call := s.call
	s.call, call.Done = nil, transport.Now()
	d.spare = append(d.spare, s)
	d.host.Complete(call)
}

func (d *driver) Flush() {
	d.place()
	for _, c := range d.dirty {
		c.flush()
	}
	d.dirty = d.dirty[:0]
}

func (d *driver) Abort(call *load.Call) (waitingFor string) {
	s := d.streams[call.Slot]
	switch {
	case s.conn == nil:
		s.call, d.queued = nil, d.queued-1
		d.reclaim()
		if d.queued > 0 || d.dialling == 0 {
			return "no connection had a stream free in time"
		}
		// Nobody waits for them now, and they may never open.
		for _, c := range slices.Clone(d.conns) {
			if !c.settled {
				c.drop()
			}
		}
		return load.NotOpened(d.rotation.Endpoint)
	case s.call == nil:
		call.Request.Stream.Close()
		return load.NoMessageInTime
	}
	waitingFor = load.NoResponseInTime
	if s.call.Status != 0 {
		waitingFor = load.NoEndInTime
	}
	s.Close()
	return waitingFor
}

func (d *driver) Idle() (n int) {
	for _, c := range d.conns {
		if len(c.open) == 0 {
			n++
		}
	}
	return n
}

func (d *driver) Trim(keep int) {
	for _, c := range slices.Backward(slices.Clone(d.conns)) {
		if len(c.open) > 0 {
			continue
		}
		keep--
		if keep < 0 {
			c.drop()
		}
	}
}
