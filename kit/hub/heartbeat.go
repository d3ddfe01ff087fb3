package hub

import (
	"math"
	"math/rand/v2"
	"os"
)

// hear notes a sign of life. Unless that answers a ping it leaves the timer alone, which looks at this when it rings.
// mu is held.
func (c *Conn[T]) hear() {
	c.heard = c.hub.wheel.now()
	if c.pinged && c.phase == open {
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

// minBacklog is the least that the kernel must hold for a peer to count as behind. Less may be merely on its way.
const minBacklog = 4 << 10

// noteSent counts bytes that the kernel has taken. mu is held.
func (c *Conn[T]) noteSent(bytes int) {
	c.sent = uint32(min(uint64(c.sent)+uint64(bytes), math.MaxUint32))
}

// isCatchingUp looks at the kernel's queue, and reports whether the peer has taken some of the backlog that was there
// at the last look. Such a peer is alive, and a ping may not have reached it yet. mu is held.
func (c *Conn[T]) isCatchingUp() bool {
	if c.phase != open || c.sent < minBacklog {
		return false
	}
	held := uint32(c.unacknowledged())
	progressed := c.behind && held < c.sent
	c.sent = held
	c.behind = held >= minBacklog
	return progressed
}

// unacknowledged is the bytes that the kernel holds for the peer, or zero if that is not known. mu is held.
func (c *Conn[T]) unacknowledged() int {
	if c.pump != nil {
		return unacknowledgedOf(c.pump.beneath())
	}
	return c.socket.unacknowledged()
}

// expire is the connection's timer ringing.
func (c *Conn[T]) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.hub
	mayHaveAnswered := c.readable && !c.backedUp() // in what we have not read
	catchingUp := c.isCatchingUp()
	if mayHaveAnswered || catchingUp {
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
		if !c.writeFailed {
			c.outbox().ping = true
			c.wakeWriter()
		}
	}
}
