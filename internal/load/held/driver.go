// Package held is the load driver for streams that take a whole HTTP/1.1
// connection: WebSockets, server-sent events, and plain keep-alive connections
// that are held to count them. An idle one has no buffer.
package held

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
)

// Kind is what a driver's connections carry.
type Kind uint8

const (
	// WebSocket requests with no Stream of their own share a pool of them.
	WebSocket Kind = iota
	// Events is server-sent events.
	Events
	// KeepAlive takes whole HTTP requests for messages, and gives an empty one for each response.
	KeepAlive
)

type driver struct {
	kind     Kind
	host     load.Host
	rotation *transport.Rotation
	conns    []*conn // by Call.Slot; nil where vacant
	vacant   []int
	idle     []*conn // the pool's idle connections
	scratch  []byte
}

// Drivers returns a maker of drivers that connect to endpoint, for load.Config.
func Drivers(kind Kind, endpoint transport.Endpoint) func(load.Host) load.Driver {
	return func(host load.Host) load.Driver {
		return &driver{kind: kind, host: host, rotation: endpoint.Rotation(host.Loop)}
	}
}

func (d *driver) Room() load.Room {
	switch {
	case len(d.idle) > 0:
		return load.Ready
	case len(d.conns)-len(d.vacant) < d.host.Connections:
		return load.MustDial
	}
	return load.Full
}

func (d *driver) Submit(call *load.Call) {
	if last := len(d.idle) - 1; last >= 0 {
		c := d.idle[last]
		d.idle, call.Slot = d.idle[:last], c.slot
		c.stream.Exchange(call)
		return
	}
	c := &conn{driver: d, slot: len(d.conns), stream: call.Request.Stream, opening: &opening{call: call}}
	if c.stream == nil {
		c.stream, c.pooled = new(load.Stream), true
	}
	if last := len(d.vacant) - 1; last >= 0 {
		c.slot, d.vacant = d.vacant[last], d.vacant[:last]
	} else {
		d.conns = append(d.conns, nil)
	}
	d.conns[c.slot], call.Slot = c, c.slot
	if err := c.link.Dial(d.host, d.rotation, c); err != nil {
		c.end(load.Classify(err))
	}
}

func (d *driver) Abort(call *load.Call) (waitingFor string) {
	switch c := d.conns[call.Slot]; {
	case c.opening == nil:
		c.stream.Close()
		return load.NoMessageInTime
	case call.Written == 0:
		c.release()
		return load.NotOpened(d.rotation.Endpoint)
	default:
		c.release()
		return load.NoResponseInTime
	}
}

func (*driver) Flush() {}

func (d *driver) Idle() int { return len(d.idle) }

func (d *driver) Trim(keep int) {
	for len(d.idle) > keep {
		d.idle[len(d.idle)-1].stream.Close()
	}
}

func (d *driver) forget(c *conn) {
	d.conns[c.slot], d.vacant = nil, append(d.vacant, c.slot)
	for i, other := range slices.Backward(d.idle) {
		if other == c {
			d.idle = slices.Delete(d.idle, i, i+1)
			return
		}
	}
}
