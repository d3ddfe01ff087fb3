// Package h1 is the load driver for HTTP/1.1: one request at a time on each
// connection, and connections opened as they are needed.
package h1

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
)

type driver struct {
	host     load.Host
	rotation *transport.Rotation
	conns    []*conn // by Call.Slot
	idle     []*conn // open; the last is the most recently used
	vacant   []*conn // closed, and free to be dialled again
}

// Drivers returns a maker of drivers that send to endpoint, for load.Config.
func Drivers(endpoint transport.Endpoint) func(load.Host) load.Driver {
	return func(host load.Host) load.Driver { return &driver{host: host, rotation: endpoint.Rotation(host.Loop)} }
}

func (d *driver) Room() load.Room {
	switch {
	case len(d.idle) > 0:
		return load.Ready
	case len(d.vacant) > 0 || len(d.conns) < d.host.Connections:
		return load.MustDial
	}
	return load.Full
}

func (d *driver) Submit(call *load.Call) {
	if len(d.idle) > 0 {
		c := pop(&d.idle)
		c.call, call.Slot, c.reused = call, c.slot, true
		c.begin()
		c.link.Queue(call.Request.Wire)
		return
	}
	if len(d.vacant) == 0 {
		d.conns = append(d.conns, &conn{driver: d, slot: len(d.conns)})
		d.vacant = append(d.vacant, d.conns[len(d.conns)-1])
	}
	c := pop(&d.vacant)
	c.call, call.Slot = call, c.slot
	c.redial()
}

func (d *driver) Abort(call *load.Call) (waitingFor string) {
	c := d.conns[call.Slot]
	switch {
	case !c.open:
		waitingFor = load.NotOpened(d.rotation.Endpoint)
	case !c.parser.Started():
		waitingFor = load.NoResponseInTime
	default:
		waitingFor = load.NoEndInTime
	}
	c.release()
	c.vacate()
	return waitingFor
}

func (*driver) Flush() {}

func (d *driver) Idle() int { return len(d.idle) }

func (d *driver) Trim(keep int) {
	surplus := max(len(d.idle)-keep, 0)
	for _, c := range d.idle[:surplus] {
		c.vacate()
	}
	d.idle = slices.Delete(d.idle, 0, surplus)
}

func pop(conns *[]*conn) *conn {
	last := len(*conns) - 1
	c := (*conns)[last]
	*conns = (*conns)[:last]
	return c
}
