package socket

import "time"

// A Conn has one alarm, which is moved only to an earlier time. One that rings too
// soon is set again. So a deadline that keeps being put off costs no timer work.

func (c *Conn) SetDeadline(t time.Time) error {
	c.SetReadDeadline(t)
	return c.SetWriteDeadline(t)
}

func (c *Conn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setDeadline(&c.reading, t)
	return nil
}

// SetWriteDeadline bounds the waits for room. A write that needs none succeeds after it.
func (c *Conn) SetWriteDeadline(t time.Time) error {
	c.device.setWriteDeadline(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setDeadline(&c.writing, t)
	return nil
}

func (c *Conn) setDeadline(d *direction, t time.Time) {
	if t.IsZero() {
		d.deadline, d.expired = 0, false
	} else if at := max(t.Sub(epoch), 1); at != d.deadline {
		d.deadline, d.expired = at, false
		c.ringBy(at)
	}
}

func (c *Conn) ringBy(at time.Duration) {
	if c.closed || c.alarmAt != 0 && c.alarmAt <= at {
		return
	}
	c.alarmAt = at
	if c.alarm == nil {
		c.alarm = time.AfterFunc(at-time.Since(epoch), c.ring)
	} else {
		c.alarm.Reset(at - time.Since(epoch))
	}
}

func (c *Conn) ring() {
	c.mu.Lock()
	c.alarmAt = 0
	for _, d := range [...]*direction{&c.reading, &c.writing} {
		if d.deadline > time.Since(epoch) {
			c.ringBy(d.deadline)
		} else {
			d.expired = d.deadline != 0
		}
	}
	c.announce()
}
