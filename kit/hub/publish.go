package hub

import "github.com/brunt-dev/brunt/internal/wire/wsframe"

// Publish queues a message for each member of a room, and keeps no hold on data. It is encoded
// once, and goes out in one write with whatever else waits for the same peer. All members
// see a room's messages in the same order. The only errors are ErrInvalid and ErrTooLarge.
func (h *Hub[T]) Publish(room string, kind Kind, data []byte) error {
	return h.fanOut(h.rooms.find(room), nil, kind, data)
}

// Broadcast is Publish to every connection.
func (h *Hub[T]) Broadcast(kind Kind, data []byte) error {
	return h.fanOut(&h.everyone, nil, kind, data)
}

// PublishToOthers is the hub's Publish, leaving out this connection.
func (c *Conn[T]) PublishToOthers(room string, kind Kind, data []byte) error {
	return c.hub.fanOut(c.hub.rooms.find(room), c, kind, data)
}

func (h *Hub[T]) fanOut(r *room[T], except *Conn[T], kind Kind, data []byte) error {
	if err := h.check(kind, data); err != nil || r == nil {
		return err
	}
	m := message{op: wsframe.Opcode(kind), data: data, budget: &h.buffered}
	var queued uint64
	r.mu.Lock()
	for _, c := range r.members {
		if c != except && c.deliver(m.frame(c.formOf(m.op, data))) {
			queued++
		}
	}
	r.mu.Unlock()
	m.release()
	h.counts.out.Add(queued)
	h.relieve()
	return nil
}

// deliver leaves the write to a writer, so that later messages can join it.
func (c *Conn[T]) deliver(f *frame) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.enqueue(f)
	if err == nil && !c.out.stalled {
		c.wakeWriter()
	}
	return err == nil
}
