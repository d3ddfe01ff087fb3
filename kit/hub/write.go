package hub

import "time"

// This file moves an outbox to the socket. Except in writeQueued, the connection's lock is held.

// grace is how long a blocking write may take before the peer is blamed for it.
const grace = 50 * time.Millisecond

func (c *Conn[T]) outbox() *outbox {
	if c.out == nil {
		c.out = newOutbox(&c.hub.buffered)
	}
	return c.out
}

func (c *Conn[T]) dropOutbox() {
	if c.out != nil {
		c.out.recycle()
		c.out = nil
	}
}

// push queues bytes whatever the limit.
func (c *Conn[T]) push(bytes []byte) {
	f := c.hub.buffered.newFrame(bytes)
	c.outbox().push(f)
	c.hub.buffered.release(f)
}

// writeNow sends bytes when nothing is queued, and keeps a copy of what can't go at once.
func (c *Conn[T]) writeNow(bytes []byte) {
	if c.pump != nil {
		c.outbox().leave(bytes)
		c.wakeWriter()
		return
	}
	n, sent, err := c.socket.write(bytes)
	c.noteSent(sent)
	if err != nil {
		c.stopWriting()
	} else if n < len(bytes) {
		c.outbox().leave(bytes[n:])
		c.out.stalled = true
	}
}

// flushSoon writes here and now if that cannot block.
func (c *Conn[T]) flushSoon() {
	if c.pump == nil {
		c.flush()
	} else {
		c.wakeWriter()
	}
}

func (c *Conn[T]) wakeWriter() {
	if !c.writing {
		c.writing = true
		c.hub.writers.add(c)
	}
}

func (c *Conn[T]) writeQueued() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pump == nil {
		c.flush()
	} else {
		c.flushBlocking()
	}
	c.writing = false
}

// flush writes until the outbox is empty or the kernel is full.
func (c *Conn[T]) flush() {
	scratch := borrow()
	defer buffers.Put(scratch)
	for c.out != nil {
		batch := c.out.next(scratch[:])
		if len(batch) == 0 {
			c.dropOutbox()
			break
		}
		n, sent, err := c.socket.write(batch)
		c.noteSent(sent)
		if err != nil {
			c.stopWriting()
			break
		} else if c.out.stalled && sent > 0 { // only a living peer makes room
			c.hear()
		}
		c.out.leave(batch[n:])
		c.out.stalled = n < len(batch)
		if c.out.stalled {
			return
		}
	}
	c.written()
}

// flushBlocking is flush for the portable path. It lets go of the lock during each write.
func (c *Conn[T]) flushBlocking() {
	if c.out != nil {
		c.out.began = time.Now()
	}
	for c.out != nil {
		scratch := borrow()
		c.out.leave(c.out.next(scratch[:]))
		buffers.Put(scratch)
		if c.out.rest == nil {
			c.dropOutbox()
			break
		}
		batch, began := c.out.rest[:min(len(c.out.rest), 2*bufferSize)], time.Now()
		c.mu.Unlock()
		n, err := c.pump.conn.Write(batch)
		c.mu.Lock()
		c.noteSent(n)
		if err != nil || c.out == nil {
			c.stopWriting()
			break
		} else if time.Since(began) > grace { // it had to make room
			c.hear()
		}
		c.out.leave(c.out.rest[len(batch):])
	}
	c.written()
}

// backedUp reports whether writing waits for the peer.
func (c *Conn[T]) backedUp() bool {
	return c.out != nil && (c.out.stalled || !c.out.began.IsZero() && time.Since(c.out.began) > c.hub.options.Timeout)
}

// stopWriting follows a failed write. What the peer sent before it went is still read, and its end then closes the
// connection.
func (c *Conn[T]) stopWriting() {
	c.dropOutbox()
	c.writeFailed, c.hungUp, c.readable = true, true, true
	c.wake()
}

// catchUp gives the peer all that it will take now. On the portable path that means waiting for a
// writer to begin, and if the connection is at stake, for the rest of that writer's grace.
func (c *Conn[T]) catchUp(full bool) {
	if c.pump == nil {
		c.flush()
		return
	}
	atStake := full && !c.hub.options.DropOldest
	for o := c.out; o != nil && (o.began.IsZero() || atStake && time.Since(o.began) < grace); o = c.out {
		c.mu.Unlock()
		time.Sleep(grace / 250)
		c.mu.Lock()
		if c.out.size() <= bufferSize && c.out.size() < c.hub.options.MaxQueue/2 {
			return
		}
	}
}
