package hub

import (
	"math/rand/v2"
	"os"
)

// hear notes a sign of life. Unless that answers a ping it leaves the timer alone, which looks at this when it rings. mu is held.
func (c *Conn[T]) hear() {
	if c.heard = c.hub.wheel.now(); c.pinged && c.phase == open {
		c.pinged = false
		c.awaitSilence()
	}
}

// awaitSilence sets the timer for the next ping. mu is held.
func (c *Conn[T]) awaitSilence() {
	if every := c.hub.options.Heartbeat; every > 0 {
		c.hub.wheel.set(&c.timer, every-rand.N(every/3+1)-c.hub.wheel.since(c.heard))
	}
}

// expire is the connection's timer ringing.
func (c *Conn[T]) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.hub
	if c.readable && !c.backedUp() { // its answer may be among what we have not read
		c.hear()
	}
	switch {
	case h.wheel.isSet(&c.timer): // again, after it rang
	case c.phase != open:
		c.end(os.ErrDeadlineExceeded)
	case c.pinged:
		h.counts.silent.Add(1)
		c.end(ErrSilent)
	case h.wheel.since(c.heard) < h.options.Heartbeat-h.options.Heartbeat/3:
		c.awaitSilence()
	default:
		c.pinged = true
		h.wheel.set(&c.timer, h.options.Timeout)
		if !c.mute {
			c.outbox().ping = true
			c.wakeWriter()
		}
	}
}
